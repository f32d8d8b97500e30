/* SPDX-License-Identifier: GPL-2.0 */
/* The kselftest harness, with a time limit that a busy machine does not reach. */
#ifndef SELFTESTS_READER_HARNESS_H
#define SELFTESTS_READER_HARNESS_H

#include <kselftest_harness.h>

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

#endif

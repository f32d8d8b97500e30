/* SPDX-License-Identifier: GPL-2.0 */
/* What every kselftest of the module starts with. */
#ifndef SELFTESTS_TEST_H
#define SELFTESTS_TEST_H

#include <kselftest_harness.h>

#include "lib/events.h"
#include "lib/sampler.h"
#include "lib/subject.h"

/* Enough for the debug kernel, emulated. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 120

/* A test that finds the module as module_prepare() leaves it. */
#define MODULE_TEST(name)                                                                   \
	static void name##_body(struct __test_metadata *_metadata __attribute__((unused))); \
	TEST(name)                                                                          \
	{                                                                                   \
		module_prepare();                                                           \
		name##_body(_metadata);                                                     \
	}                                                                                   \
	static void name##_body(struct __test_metadata *_metadata __attribute__((unused)))

/* For a call that sets errno. */
#define EXPECT_ERROR(error, call) EXPECT_EQ(error, error_of(call))

#endif

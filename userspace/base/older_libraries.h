/* SPDX-License-Identifier: GPL-2.0 */
/* What the headers of Debian 11 lack. */
#ifndef BASE_OLDER_LIBRARIES_H
#define BASE_OLDER_LIBRARIES_H

#include <linux/perf_event.h>
#include <malloc.h>

/* These came with Linux 5.13. The last is in an enum. */
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_ATTR_SIZE_VER7 128
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#endif

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_TYPES_H
#define BASE_TYPES_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Of a build-id, in bytes: in a file or in a recording. */
#define BUILD_ID_MAX 64

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

/* For qsort(), in ascending order. */
static inline int compare_numbers(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Where a program's functions are in its file, which is how user frames name them. */
#ifndef SELFTESTS_PROGRAM_H
#define SELFTESTS_PROGRAM_H

#include <linux/stackwell.h>

#include "lib/system.h"

struct function {
	u64 start;
	u64 end;
};

struct function find_function(const char *path, const char *name);

static inline bool frame_is_in_file(u64 frame)
{
	return frame & STACKWELL_FRAME_IN_FILE && frame < STACKWELL_MARKER_MIN;
}

static inline bool function_has(const struct function *function, u64 frame)
{
	u64 offset = STACKWELL_FRAME_OFFSET(frame);

	return frame_is_in_file(frame) && offset >= function->start && offset < function->end;
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include "recording/model.h"

#include "base/text.h"

const char *end_reason_name(unsigned int end)
{
	static const char *const names[] = {
		[STACKWELL_END_ABSENT] = "absent",
		[STACKWELL_END_WHOLE] = "whole",
		[STACKWELL_END_MAX_STACK] = "truncated: max_stack",
		[STACKWELL_END_MAX_CONTEXTS] = "truncated: max_contexts",
		[STACKWELL_END_BUDGET] = "truncated: budget",
		[STACKWELL_END_UNREADABLE] = "broken: unreadable memory",
		[STACKWELL_END_BAD_FRAME] = "broken: bad frame",
		[STACKWELL_END_BAD_ADDRESS] = "broken: bad return address",
		[STACKWELL_END_NO_UNWIND_INFO] = "broken: no unwind information",
		[STACKWELL_END_UNSUPPORTED_RULE] = "broken: unsupported rule",
		[STACKWELL_END_UNKNOWN_REGISTER] = "broken: unknown register",
		[STACKWELL_END_TABLE_NOT_READY] = "broken: table not ready",
		[STACKWELL_END_TASK_MOVED] = "broken: thread ran on",
		[STACKWELL_END_RETURN_PROBE] = "broken: return probe",
		[STACKWELL_END_TIME_LIMIT] = "truncated: time limit",
		[STACKWELL_END_KERNEL_LIMIT] = "truncated: kernel limit",
		[STACKWELL_END_UNDER_LOCK] = "truncated: under a lock",
		[STACKWELL_END_NO_ROOM] = "truncated: no room for a wait",
		[STACKWELL_END_MAPPINGS_BUSY] = "broken: mappings changing",
		[STACKWELL_END_TOO_MANY_MAPPINGS] = "broken: too many mappings",
		[STACKWELL_END_UNKNOWN_BOUNDS] = "broken: stack of unknown size",
		[STACKWELL_END_READER_LATE] = "broken: recorder too late",
		[STACKWELL_END_FILE_UNREADABLE] = "broken: file unreadable",
		[STACKWELL_END_RUNTIME_CHANGING] = "broken: runtime frames changing",
		[STACKWELL_END_RUNTIME_NOT_READY] = "broken: runtime not ready",
		[STACKWELL_END_RING_FULL] = "truncated: ring full",
		[STACKWELL_END_ON_HEAP] = "truncated: older frames on the heap",
		[STACKWELL_END_FRAMES_MISSING] = "broken: frames missing",
	};

	_Static_assert(ARRAY_SIZE(names) == STACKWELL_END_COUNT, "an end reason has no name");
	return end < ARRAY_SIZE(names) ? names[end] : "broken: unknown reason";
}

const char *language_name(enum language language)
{
	static const char *const names[LANGUAGE_COUNT] = {
		[LANGUAGE_NONE] = "native",
		[LANGUAGE_PYTHON] = "Python",
		[LANGUAGE_RUBY] = "Ruby",
		[LANGUAGE_JAVA] = "Java",
		[LANGUAGE_JAVASCRIPT] = "JavaScript",
	};

	return names[language];
}

const char *short_file_name(const char *path)
{
	return *path == '(' || *path == '<' || starts_with(path, "node:") ? path : basename(path);
}

const char *loss_name(unsigned int loss)
{
	static const char *const names[] = {
		[STACKWELL_LOST_RING_FULL] = "ring full",
		[STACKWELL_LOST_BUDGET] = "CPU budget",
		[STACKWELL_LOST_NESTED] = "nested too deeply",
		[STACKWELL_LOST_WAIT_TABLE] = "too many waits at once",
		[STACKWELL_LOST_NO_CPU] = "CPU added or going offline",
		[STACKWELL_LOST_THREAD_GONE] = "thread gone at the end",
		[STACKWELL_LOST_DISK_FULL] = "disk full",
	};

	_Static_assert(ARRAY_SIZE(names) == STACKWELL_LOST_COUNT, "a loss has no name");
	return loss < ARRAY_SIZE(names) ? names[loss] : "unknown cause";
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a recording holds. Objects, locations, nodes and threads are numbered from 1 within an
 * epoch, and 0 means none. Times are CLOCK_MONOTONIC nanoseconds.
 */
#ifndef RECORDING_MODEL_H
#define RECORDING_MODEL_H

#include <linux/stackwell.h>
#include <string.h>

#include "base/types.h"

/* What a recording was made for. */
enum purpose {
	PURPOSE_CPU,
	PURPOSE_OFF_CPU,
	PURPOSE_LOCK,
};

struct recording_event {
	const char *name;
	bool in_nanoseconds; /* a clock: weights are CPU time */
};

struct recording_property {
	const char *key; /* "host", "kernel", "architecture", "command", "max_stack", ... */
	const char *value;
};

struct recording_info {
	enum purpose purpose;
	u64 start_time;
	u64 start_realtime; /* the same moment, in nanoseconds since 1970 */
	const struct recording_event *events;
	u32 nr_events;
	const struct recording_property *properties;
	u32 nr_properties;
};

enum object_kind {
	OBJECT_UNKNOWN, /* offsets are addresses that no mapping was found for */
	OBJECT_FILE, /* offsets are file offsets */
	OBJECT_VDSO,
	OBJECT_KERNEL, /* offsets are addresses; one object each for image, module and BPF */
	OBJECT_JIT, /* offsets are addresses; one object for each run of a program */
};

enum language {
	LANGUAGE_NONE,
	LANGUAGE_PYTHON,
	LANGUAGE_RUBY,
	LANGUAGE_JAVA, /* or any other that a JVM runs */
	LANGUAGE_JAVASCRIPT,
	LANGUAGE_COUNT
};

/* The source file of methods that have none. */
#define C_METHODS_PATH "[built-in]"

struct object {
	enum object_kind kind;
	const char *path;
	u8 build_id[BUILD_ID_MAX];
	u32 build_id_size;
	u64 base; /* KERNEL: where it was loaded. JIT: unique to the run, in all epochs. */
	bool has_names; /* a symbol table or a map was found */
	bool is_interpreter; /* its frames are those that ran a program's */
	u8 language; /* of a source file. An offset has a function above its 32 bits of line. */
	bool is_inlined; /* its frames were compiled into their callers */
	bool is_guessed; /* and that is known only of an instruction nearby */
	bool is_gap; /* its one location stands where frames are missing */
};

/* What to do so that a recording of Java needs no guess. */
#define ADVICE_ON_JAVA_GUESSES \
	"java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints makes them exact"

struct location {
	u32 object;
	bool is_return; /* then it is named by the byte before @offset */
	u64 offset;
};

/* The function around a location. */
struct function_name {
	const char *name; /* not demangled; NULL where only the bounds are known */
	u64 start; /* in the terms of location.offset */
	bool is_locking; /* in the kernel's lock or scheduler text */
};

/* A stack is a node. Its frames are the locations on the way to the root. */
struct node {
	u32 parent; /* a lower number, or 0 */
	u32 location;
};

struct thread {
	u32 pid;
	u32 tid;
	char comm[17];
	const char *name; /* that its runtime knows it by, or NULL */
	const char *cgroup; /* its path in cgroup v2, or NULL */
};

/* A LOCK's detail: the flags of the contention_begin tracepoint. */
#define CONTENTION_SPIN (1U << 0)
#define CONTENTION_READ (1U << 1)
#define CONTENTION_WRITE (1U << 2)
#define CONTENTION_RT (1U << 3)
#define CONTENTION_PERCPU (1U << 4)
#define CONTENTION_MUTEX (1U << 5)

enum waker_kind {
	WAKER_NONE, /* none was asked for, or the wait has none */
	WAKER_THREAD,
	WAKER_INTERRUPT,
	WAKER_UNSEEN,
};

/* What ended a wait. */
struct waker {
	u32 thread;
	u32 kernel_stack;
	u32 user_stack;
	u8 kernel_end;
	u8 user_end;
	u8 kind;
};

/* The time comes first, for sort_by_address(). */
struct sample {
	u64 time; /* for a wait, its start */
	u64 weight; /* the period, or the nanoseconds of a wait */
	u64 address; /* LOCK, FUTEX: the lock */
	u32 lock_location; /* LOCK, FUTEX: where the lock is a global, a location that names it */
	u32 thread;
	u32 cpu;
	u32 detail; /* as in struct stackwell_sample */
	u32 kernel_stack; /* called from user_stack */
	u32 user_stack;
	u16 flags; /* STACKWELL_SAMPLE_GUEST, _ACQUIRED, _UNFINISHED, _THROTTLED */
	u8 kind; /* enum stackwell_kind */
	u8 kernel_end; /* enum stackwell_end */
	u8 user_end;
	struct waker waker;
	const char *fields; /* NULL; or each "NAME=VALUE" with its NUL, and then an empty one */
};

static inline const char *next_field(const char *field)
{
	return field + strlen(field) + 1;
}

/* @wait, with the thread and the stacks of its waker in place of its own. */
static inline struct sample sample_of_waker(struct sample wait)
{
	wait.thread = wait.waker.thread;
	wait.kernel_stack = wait.waker.kernel_stack;
	wait.user_stack = wait.waker.user_stack;
	wait.kernel_end = wait.waker.kernel_end;
	wait.user_end = wait.waker.user_end;
	wait.waker = (struct waker){ 0 };
	return wait;
}

/* From @first to @last, both included. */
struct time_span {
	u64 first;
	u64 last;
};

/* Counts since the previous report of losses, not since the start. */
struct losses {
	u64 lost[STACKWELL_LOST_COUNT];
	u64 throttled;
	u64 unpaired_waits;
};

/* "whole", "truncated: max_stack", "broken: bad frame", ...; in brackets it is a frame's name. */
const char *end_reason_name(unsigned int end);
const char *loss_name(unsigned int loss);
const char *language_name(enum language language);
/* Without its folder. "(eval at /srv/shop.rb:3)", "<string>" and "node:fs/promises" stay whole. */
const char *short_file_name(const char *path);

#endif

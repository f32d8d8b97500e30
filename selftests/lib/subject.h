/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A child process for a test to sample, which can be held at points of its own choosing. It dies
 * with its parent. Start subjects before samplers, or they inherit the device and keep it open.
 */
#ifndef SELFTESTS_SUBJECT_H
#define SELFTESTS_SUBJECT_H

#include <sys/types.h>

#include "lib/system.h"

struct subject {
	pid_t pid;
	int channel;
};

/* Returns at once. The child exits when @body returns. */
void subject_fork(struct subject *subject, void (*body)(void *), void *argument);
/* Returns the number with which the child has called subject_report() or subject_pause(). */
int64_t subject_await(const struct subject *subject);
void subject_resume(const struct subject *subject);
/* Resumes the child, and waits for its next report. */
int64_t subject_step(const struct subject *subject);
/* Waits until the child has called exec. */
void subject_await_exec(const struct subject *subject);
/* Requires that the child exits with status 0. */
void subject_join(struct subject *subject);
/* Requires that the child was still alive. */
void subject_kill(struct subject *subject);
/* Forks and joins. */
void run_in_child(void (*body)(void *), void *argument);

/* For the child. */
void subject_report(int64_t number);
void subject_pause(int64_t number);

/* Bodies. */
void spin_for_ever(void *unused);
void read_zeros_for_ever(void *unused);
/* Pauses, ticks TICKS times, and so on for ever. */
void tick_on_demand(void *unused);

#define TICKS 5

#endif

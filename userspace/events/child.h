/* SPDX-License-Identifier: GPL-2.0 */
/* A command that is forked, held until the measuring is set up, and then run. */
#ifndef EVENTS_CHILD_H
#define EVENTS_CHILD_H

#include "events/target.h"

struct child {
	pid_t pid;
	int pidfd; /* readable once it has exited */
	char *path; /* the program, as found on PATH */
	int socket; /* lets it go, and brings back the errno of a failed exec */
	bool has_started;
	int status; /* as a shell would give it: 126, 127, and 128 + a signal too */
};

/* These return 0 or -1. Either way, child_finish() must follow. */
int child_prepare(struct child *child, const struct target *target);
int child_release(struct child *child);
/*
 * Reaps it, after a SIGTERM if it still runs. Returns child->status, which is 0 if that signal
 * ended it. May be called again.
 */
int child_finish(struct child *child);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This run's probes in tracefs. They are in the group stackwell_N, and the run holds a lock on byte
 * N of dynamic_events. So a group whose byte is free has been left by a run that was killed.
 */
#ifndef EVENTS_DYNAMIC_EVENTS_H
#define EVENTS_DYNAMIC_EVENTS_H

/* Removes what killed runs have left, if the caller may. Reports nothing. */
void dynamic_events_sweep(void);
/*
 * Returns "GROUP/EVENT" for a new probe, to be freed, or NULL after reporting a failure. It is
 * removed at exit, by when its perf events have to be closed. @title lasts, and is for messages.
 */
char *dynamic_events_reserve(const char *title);
/* Adds one place to it. @line is as the kernel takes it. Returns 0 or -1. */
int dynamic_events_define(const char *title, const char *line);

#endif

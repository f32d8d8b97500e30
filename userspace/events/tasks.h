/* SPDX-License-Identifier: GPL-2.0 */
/* The running processes and threads that a target stands for, as /proc has them now. */
#ifndef EVENTS_TASKS_H
#define EVENTS_TASKS_H

#include "events/target.h"

/* Adds the processes that -u or --descendants means, but for the caller and those of @target. */
void tasks_find_processes(const struct target *target, id_list *pids);
/* Says so if -p leaves out children that run already. */
void tasks_note_children(const struct target *target);
void tasks_add_threads(int pid, id_list *tids);

#endif

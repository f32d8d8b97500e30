/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EVENTS_BUSY_PROCESSES_H
#define EVENTS_BUSY_PROCESSES_H

#include "base/parse.h"

/* Watches all processes for a moment, and adds the few that ran most, the busiest first. */
void find_busy_processes(id_list *pids);

#endif

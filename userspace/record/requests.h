/* SPDX-License-Identifier: GPL-2.0 */
/* What signals, or another thread, ask of the process's one recorder. */
#ifndef RECORD_REQUESTS_H
#define RECORD_REQUESTS_H

#include "base/types.h"

enum request {
	REQUEST_STOP = 1 << 0,
	REQUEST_SWITCH = 1 << 1,
};

/*
 * Returns a descriptor that is readable while a request waits, or -1. From then on SIGINT, SIGTERM
 * and SIGHUP ask for a stop, and SIGUSR2 for a switch, if that request is among @by_signal.
 */
int requests_open(unsigned int by_signal);
void requests_post(enum request request);
/* Returns those that came since the last call. */
unsigned int requests_take(void);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "record/requests.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/message.h"

/* Never closed: a signal may come at any time. */
static int doorbell = -1;
static unsigned int pending;

void requests_post(enum request request)
{
	int saved_errno = errno;

	__atomic_or_fetch(&pending, request, __ATOMIC_SEQ_CST);
	eventfd_write(doorbell, 1);
	errno = saved_errno;
}

unsigned int requests_take(void)
{
	eventfd_t count;

	eventfd_read(doorbell, &count);
	return __atomic_exchange_n(&pending, 0, __ATOMIC_SEQ_CST);
}

static void on_signal(int number)
{
	requests_post(number == SIGUSR2 ? REQUEST_SWITCH : REQUEST_STOP);
}

static void catch_signal(int number)
{
	sigaction(number, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
		  NULL);
}

int requests_open(unsigned int by_signal)
{
	struct sigaction hangup;

	doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (doorbell < 0)
		return fail("cannot wait for signals: %m");
	if (by_signal & REQUEST_SWITCH)
		catch_signal(SIGUSR2);
	if (by_signal & REQUEST_STOP) {
		catch_signal(SIGINT);
		catch_signal(SIGTERM);
		/* Under nohup SIGHUP is ignored, and must stay so. */
		if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
			catch_signal(SIGHUP);
	}
	return doorbell;
}

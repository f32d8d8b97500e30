// SPDX-License-Identifier: GPL-2.0
#include "record/live.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "base/message.h"
#include "record/recorder.h"
#include "record/requests.h"

#define PIPE_BYTES (1 << 20)

static struct record_file file;
static pthread_t thread;

static void *record(void *unused)
{
	recorder_run();
	return unused;
}

/* Signals are for the view's thread. */
static int start_thread(void)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&thread, NULL, record, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return errno ? fail("cannot start a thread: %m") : 0;
}

int live_start(struct sampling_options *options)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return fail("cannot make a pipe: %m");
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	file.fd = ends[1];
	if (!recorder_start(options, &file) && !start_thread())
		return ends[0];
	recorder_finish();
	return -1;
}

int live_finish(void)
{
	requests_post(REQUEST_STOP);
	pthread_join(thread, NULL);
	return recorder_finish();
}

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

struct live {
	struct record_file file;
	struct recorder *recorder;
	pthread_t thread;
	bool has_thread;
};

static void *record(void *recorder)
{
	recorder_run(recorder);
	return NULL;
}

/* Signals are for the view's thread. */
static bool start_thread(struct live *live)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&live->thread, NULL, record, live->recorder);
	if (errno)
		fail("cannot start a thread: %m");
	live->has_thread = !errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return live->has_thread;
}

struct live *live_start(struct sampling_options *options, int *fd)
{
	struct live *live;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC)) {
		fail("cannot make a pipe: %m");
		return NULL;
	}
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	live = xcalloc(1, sizeof(*live));
	live->file.fd = ends[1];
	live->recorder = recorder_create(options, &live->file);
	if (!recorder_start(live->recorder) && start_thread(live)) {
		*fd = ends[0];
		return live;
	}
	live_finish(live);
	close(ends[0]);
	return NULL;
}

int live_finish(struct live *live)
{
	int status;

	if (live->has_thread) {
		requests_post(REQUEST_STOP);
		pthread_join(live->thread, NULL);
	}
	status = recorder_finish(live->recorder);
	record_file_close(&live->file, true);
	free(live);
	return status;
}

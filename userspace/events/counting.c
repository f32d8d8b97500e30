// SPDX-License-Identifier: GPL-2.0
#include "events/counting.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/message.h"

#define EXIT_CHECK_NS (50 * NSEC_PER_MSEC)
#define LONGEST_POLL_NS (3600 * NSEC_PER_SEC)

static int signals = -1;
/* What the process was started with, and each command is to have. */
static struct rlimit own_files;

static int catch_signals(void)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	signals = signalfd(signals, &caught, SFD_CLOEXEC);
	return signals < 0 ? fail("cannot catch signals: %m") : 0;
}

int counting_prepare(struct counting *counting)
{
	counting_close(counting);
	free(counting->child.path);
	counting->child = (struct child){ .pidfd = -1, .socket = -1 };
	counting->started_at = counting->stopped_at = 0;
	if (own_files.rlim_max)
		setrlimit(RLIMIT_NOFILE, &own_files);
	return counting->target->command ? child_prepare(&counting->child, counting->target) : 0;
}

/* Raises the limit of open files first: each event takes one on each thread or CPU. */
static int open_counters(struct counting *counting)
{
	const struct target *target = counting->target;
	AUTO_FREE id_list cpus = { 0 };

	if (!getrlimit(RLIMIT_NOFILE, &own_files))
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ own_files.rlim_max, own_files.rlim_max });
	if (counting->is_per_cpu)
		cpus_in_state("online", &cpus);
	else
		id_list_add(&cpus, EVERY_CPU);
	for (size_t i = 0; i < counting->events->list.count; i++) {
		struct event *event = &counting->events->list.items[i];

		for (const int *cpu = cpus.items; cpu < cpus.items + cpus.count; cpu++) {
			if (*cpu != EVERY_CPU && !target_has_cpu(target, *cpu))
				continue;
			if (counter_open(vector_push(&counting->counters), event, target,
					 counting->child.pid, *cpu))
				return -1;
			if (event->timer)
				break;
		}
	}
	return 0;
}

static void enable(struct counting *counting)
{
	counting->started_at = counting->read_at = now_ns();
	for (size_t i = 0; i < counting->counters.count; i++) {
		if (!counting->counters.items[i].starts_at_exec)
			counter_control(&counting->counters.items[i], PERF_EVENT_IOC_ENABLE);
	}
}

int counting_start(struct counting *counting)
{
	const struct target *target = counting->target;

	if (catch_signals() || open_counters(counting))
		return -1;
	if (!target->delay_ns)
		enable(counting);
	if (target->command && child_release(&counting->child))
		return -1;
	if (target->delay_ns) {
		counting_wait(counting, now_ns() + target->delay_ns);
		enable(counting);
	}
	return 0;
}

bool counting_wait(struct counting *counting, u64 until)
{
	const struct target *target = counting->target;
	struct pollfd ends[] = { { .fd = signals, .events = POLLIN },
				 { .fd = counting->child.pidfd, .events = POLLIN } };
	u64 end = target->duration_ns && counting->started_at ?
			  counting->started_at + target->duration_ns :
			  ~0ULL;
	u64 longest = target->pids.count || target->tids.count ? EXIT_CHECK_NS : LONGEST_POLL_NS;

	for (u64 now = now_ns(); now < end && !target_has_exited(target);) {
		u64 wait = MIN(MAX(MIN(end, until), now) - now, longest);
		struct timespec timeout = { wait / NSEC_PER_SEC, wait % NSEC_PER_SEC };

		if (ppoll(ends, ARRAY_SIZE(ends), &timeout, NULL) > 0)
			break;
		now = now_ns();
		if (now >= until && now < end)
			return true;
	}
	counting->was_interrupted = ends[0].revents;
	return false;
}

static u64 timeval_ns(struct timeval time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_usec * NSEC_PER_USEC;
}

int counting_stop(struct counting *counting)
{
	struct rusage before, after;
	int status;

	for (size_t i = 0; i < counting->counters.count; i++)
		counter_control(&counting->counters.items[i], PERF_EVENT_IOC_DISABLE);
	counting->stopped_at = now_ns();
	getrusage(RUSAGE_CHILDREN, &before);
	status = child_finish(&counting->child);
	getrusage(RUSAGE_CHILDREN, &after);
	counting->times_ns[TIMER_USER] = timeval_ns(after.ru_utime) - timeval_ns(before.ru_utime);
	counting->times_ns[TIMER_SYSTEM] = timeval_ns(after.ru_stime) - timeval_ns(before.ru_stime);
	return status;
}

int counting_read(struct counting *counting)
{
	u64 now = counting->stopped_at ?: now_ns();
	/* The command's times are of all its life, so no later interval may have them. */
	bool has_usage = counting->target->command && counting->stopped_at &&
			 counting->read_at == counting->started_at;

	counting->times_ns[TIMER_DURATION] = now - counting->read_at;
	counting->read_at = now;
	for (size_t i = 0; i < counting->counters.count; i++) {
		struct counter *counter = &counting->counters.items[i];
		enum event_timer timer = counter->event->timer;
		u64 ns = counting->times_ns[timer];

		if (!timer && counter_read(counter))
			return -1;
		if (timer == TIMER_DURATION || (timer && has_usage))
			counter->latest = (struct reading){ ns, ns, ns };
		else if (timer)
			counter->latest = (struct reading){ .enabled_ns = 1 };
	}
	return 0;
}

void counting_close(struct counting *counting)
{
	while (counting->counters.count) {
		struct counter *counter = &counting->counters.items[--counting->counters.count];

		counter_close(counter);
		free(counter->fds.items);
		free(counter->unit);
	}
}

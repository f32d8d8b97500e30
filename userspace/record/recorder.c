// SPDX-License-Identifier: GPL-2.0
#include "record/recorder.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/message.h"
#include "events/busy_processes.h"
#include "events/child.h"
#include "record/drain.h"
#include "record/preamble.h"
#include "record/requests.h"

/* What a kill or a power cut can cost, and how late a live view is. */
#define FLUSH_NS (500 * NSEC_PER_MSEC)
#define LIVE_FLUSH_NS (200 * NSEC_PER_MSEC)
#define SWEEP_NS NSEC_PER_SEC
/* For compiling tables: before the start, and between two drains. */
#define PRELOAD_NS NSEC_PER_SEC
#define COMPILE_SLICE_NS (5 * NSEC_PER_MSEC)
/* From the last work on a file until it is let go, and its mount is free. */
#define RELEASE_NS (100 * NSEC_PER_MSEC)
#define STOP_GRACE_NS (250 * NSEC_PER_MSEC)
#define URGENT_NICE (-10)
#define NEVER (~0ULL)

struct recorder {
	const struct sampling_options *options;
	struct record_file *file;
	struct sampler sampler;
	struct child child;
	struct preamble preamble;
	struct namer *namer;
	struct drain *drain;
	struct writer *writer;
	int requests;

	u64 started_at;
	u64 stop_at;
	u64 flush_at;
	u64 sweep_at;
	u64 release_at;
	u64 renew_at;
	u64 files_done_at; /* those of all earlier samples have been read */
	u64 switch_at;
	u64 finished_bytes; /* in earlier pieces */
	u64 busy_ns;
	int usual_nice;
	bool is_urgent;
	bool has_run;
	bool has_stopped;
	bool has_failed;
};

struct recorder *recorder_create(const struct sampling_options *options, struct record_file *file)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->options = options;
	recorder->file = file;
	recorder->sampler.fd = -1;
	recorder->child = (struct child){ .pidfd = -1, .socket = -1 };
	return recorder;
}

static bool is_live(const struct recorder *recorder)
{
	return !recorder->file->path;
}

static int begin_piece(struct recorder *recorder)
{
	struct recording_info info = preamble_info(&recorder->preamble);
	struct record_file *file = recorder->file;

	if (record_file_open(file))
		return -1;
	recorder->writer = writer_create(file->fd, file->path ?: "the view", &info);
	if (!recorder->writer)
		return -1;
	namer_next_epoch(recorder->namer);
	stacks_next_epoch(&recorder->drain->stacks, recorder->writer);
	recorder->switch_at = file->switch_ns ? info.start_time + file->switch_ns : NEVER;
	return 0;
}

static int end_piece(struct recorder *recorder, u64 end_time)
{
	struct writer *writer = recorder->writer;

	recorder->writer = NULL;
	namer_flush(recorder->namer, writer, true);
	writer_flush(writer);
	recorder->finished_bytes += writer_bytes_written(writer);
	record_summary_hide_progress(&recorder->drain->summary);
	if (writer_finish(writer, end_time))
		return -1;
	return record_file_close(recorder->file, recorder->options->quiet);
}

static void queue_tables_of(struct drain *drain, const id_list *ids)
{
	for (size_t i = 0; i < ids->count; i++) {
		const struct space *space = spaces_snapshot(&drain->spaces, ids->items[i]);
		struct origin origin = { .pid = ids->items[i] };

		if (!space)
			continue;
		origin.space = space->id;
		/* Only a 32-bit process, of whichever kind, has its stack down there. */
		origin.isa = space->stack_start >> 32 ? STACKWELL_ISA_NONE : STACKWELL_ISA_I386;
		tables_queue_space(&drain->tables, space, &origin);
	}
}

static void preload_tables(struct recorder *recorder)
{
	const struct target *target = &recorder->options->target;
	struct drain *drain = recorder->drain;
	id_list busy = { 0 };

	/* Once it has begun, the recorder of a busy machine gets too little time to catch up. */
	if (recorder->sampler.config.scope == STACKWELL_SCOPE_CPUS)
		find_busy_processes(&busy);
	tables_queue_program(&drain->tables, target_is_command(target) ? recorder->child.path : "");
	queue_tables_of(drain, &target->pids);
	queue_tables_of(drain, &target->tids);
	queue_tables_of(drain, &busy);
	tables_work(&drain->tables, PRELOAD_NS);
	vector_free(&busy);
}

/* After the command is forked, which is to inherit none of this. */
static int prepare_process(struct recorder *recorder)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* Left alone, glibc raises this, and keeps the room that reading a large file took. */
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	recorder->requests = requests_open();
	/* A view that has the terminal to itself has its own handlers too. */
	if (!is_live(recorder) || !recorder->options->quiet)
		requests_catch_stop_signals();
	if (record_file_switches(recorder->file))
		requests_catch_switch_signal();
	return recorder->requests < 0 ? -1 : 0;
}

static bool expects_kernel_frames(const struct recorder *recorder)
{
	const struct event_list *events = &recorder->options->events;
	u32 flags = recorder->sampler.config.flags;
	bool expects = flags & (STACKWELL_OFF_CPU | STACKWELL_KERNEL_LOCKS);

	for (size_t i = 0; i < events->list.count; i++)
		expects |= !(events->list.items[i].spec.flags & STACKWELL_EVENT_EXCLUDE_KERNEL);
	return expects && !(flags & STACKWELL_NO_KERNEL_FRAMES);
}

static int start(struct recorder *recorder)
{
	const struct sampling_options *options = recorder->options;
	struct namer_options names = { .kallsyms = options->kallsyms, .vmlinux = options->vmlinux };
	const struct target *target = &options->target;
	struct sampler *sampler = &recorder->sampler;

	if ((target->command && child_prepare(&recorder->child, target)) || sampler_open(sampler) ||
	    sampler_set_up(sampler, options, recorder->child.pid) || prepare_process(recorder))
		return -1;
	names.kernel = expects_kernel_frames(recorder);
	recorder->namer = namer_create(&names);
	recorder->drain = drain_create(sampler, recorder->namer);
	preamble_init(&recorder->preamble, options, sampler);
	preload_tables(recorder);
	if (begin_piece(recorder) || sampler_start(sampler) ||
	    (target->command && child_release(&recorder->child)))
		return -1;
	recorder->started_at = now_ns();
	recorder->stop_at =
		target->duration_ns ? recorder->started_at + target->duration_ns : NEVER;
	recorder->flush_at = recorder->started_at + LIVE_FLUSH_NS;
	recorder->release_at = NEVER;
	recorder->sweep_at = recorder->started_at + SWEEP_NS;
	return 0;
}

int recorder_start(struct recorder *recorder)
{
	recorder->has_failed = start(recorder);
	return recorder->has_failed ? -1 : 0;
}

static int record_losses(struct recorder *recorder)
{
	struct stackwell_stats *before = &recorder->drain->summary.stats, stats;
	struct losses losses;

	if (sampler_read_stats(&recorder->sampler, &stats))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(losses.lost); i++)
		losses.lost[i] = stats.lost[i] - before->lost[i];
	losses.throttled = stats.throttled - before->throttled;
	losses.unpaired_waits = stats.unpaired_waits - before->unpaired_waits;
	writer_losses(recorder->writer, &losses);
	*before = stats;
	return 0;
}

static int flush(struct recorder *recorder)
{
	u64 now = now_ns(), limit = recorder->file->switch_bytes;
	struct writer *writer = recorder->writer;

	recorder->flush_at = now + (is_live(recorder) ? LIVE_FLUSH_NS : FLUSH_NS);
	if (record_losses(recorder))
		return -1;
	namer_flush(recorder->namer, writer, false);
	if (writer_flush(writer))
		return -1;
	if (now >= recorder->switch_at || (limit && writer_bytes_written(writer) >= limit))
		return end_piece(recorder, now) ?: begin_piece(recorder);
	if (!writer_epoch_is_full(writer, now))
		return 0;
	namer_next_epoch(recorder->namer);
	stacks_next_epoch(&recorder->drain->stacks, writer);
	return writer_next_epoch(writer, now);
}

/* On a busy CPU, a deep program would otherwise outrun the compiling of its tables. */
static void adjust_priority(struct recorder *recorder)
{
	struct drain *drain = recorder->drain;
	bool is_urgent;

	if (!drain->tables.queue.count && !drain_is_behind(drain))
		drain->has_deep_copies = false;
	is_urgent = (drain->has_deep_copies || drain_is_behind(drain)) && !recorder->has_stopped;
	if (is_urgent == recorder->is_urgent)
		return;
	recorder->is_urgent = is_urgent;
	if (is_urgent)
		recorder->usual_nice = getpriority(PRIO_PROCESS, 0);
	setpriority(PRIO_PROCESS, 0, recorder->usual_nice + (is_urgent ? URGENT_NICE : 0));
}

/* Left alone, the module would let go after a second, however far behind the recorder is. */
static void renew_files(struct recorder *recorder, u64 now)
{
	recorder->renew_at = now + RELEASE_NS;
	sampler_release_files(&recorder->sampler, recorder->files_done_at);
}

static int drain_ring(struct recorder *recorder, size_t index)
{
	u64 head = ring_head(&recorder->sampler.rings.items[index]);
	struct drain *drain = recorder->drain;
	int more;

	do {
		u64 began = now_ns(), ended;

		more = drain_records(drain, index, head);
		if (more < 0)
			return -1;
		ended = now_ns();
		if (ended >= recorder->renew_at)
			renew_files(recorder, ended);
		adjust_priority(recorder);
		if ((writer_wants_flush(recorder->writer) ||
		     writer_epoch_is_full(recorder->writer, 0) ||
		     (more && ended > recorder->flush_at + FLUSH_NS / 2)) &&
		    flush(recorder))
			return -1;
		/* Copies keep coming until the tables are there, so those get half of the time. */
		if (drain_is_behind(drain) && !recorder->has_stopped)
			tables_work(&drain->tables, MIN(ended - began, COMPILE_SLICE_NS));
	} while (more);
	return 0;
}

static int drain_all(struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->sampler.rings.count; i++) {
		if (drain_ring(recorder, i))
			return -1;
	}
	return 0;
}

/*
 * Ctrl-C reaches the command too. Its threads are given time to wake and be walked by the module,
 * for they would be gone before we could walk them.
 */
static u64 time_to_stop(const struct recorder *recorder)
{
	bool has_waits = recorder->sampler.config.flags &
			 (STACKWELL_OFF_CPU | STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES);

	return has_waits && target_is_command(&recorder->options->target) ?
		       now_ns() + STOP_GRACE_NS :
		       0;
}

/* Returns whether the recording is to go on. */
static bool wait_for_work(struct recorder *recorder)
{
	struct pollfd fds[] = {
		{ .fd = recorder->requests, .events = POLLIN },
		{ .fd = recorder->child.pidfd, .events = POLLIN },
		{ .fd = recorder->sampler.fd, .events = POLLIN },
	};
	u64 due = MIN(MIN(recorder->flush_at, recorder->switch_at),
		      MIN(recorder->stop_at, recorder->release_at));
	bool has_work = recorder->drain->tables.queue.count || drain_is_behind(recorder->drain);
	u64 now = now_ns(), ns = has_work ? 0 : due - MIN(due, now);
	struct timespec timeout = { (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
	unsigned int requests;

	ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
	if (fds[2].revents || has_work)
		recorder->release_at = MIN(recorder->release_at, now_ns() + RELEASE_NS);
	requests = fds[0].revents ? requests_take() : 0;
	if (requests & REQUEST_SWITCH)
		recorder->switch_at = 0;
	if (requests & REQUEST_STOP)
		recorder->stop_at = MIN(recorder->stop_at, time_to_stop(recorder));
	return !fds[1].revents && now_ns() < recorder->stop_at;
}

/* Every sample that came before @drained_from has been dealt with. */
static void release_files(struct recorder *recorder, u64 drained_from)
{
	struct drain *drain = recorder->drain;
	bool any_is_open = code_files_close_idle(&drain->files);

	if (!drain->tables.queue.count && !drain_is_behind(drain))
		recorder->files_done_at = drained_from - RELEASE_NS / 2;
	renew_files(recorder, now_ns());
	recorder->release_at = any_is_open ? now_ns() + RELEASE_NS : NEVER;
}

static int do_chores(struct recorder *recorder, u64 drained_from)
{
	u64 now = now_ns();

	if (now >= MIN(recorder->release_at, recorder->flush_at))
		release_files(recorder, drained_from);
	if (now >= recorder->sweep_at) {
		recorder->sweep_at = now + SWEEP_NS - LIVE_FLUSH_NS / 2;
		drain_sweep(recorder->drain);
		sampler_sweep(&recorder->sampler);
	}
	if (now >= MIN(recorder->flush_at, recorder->switch_at)) {
		if (flush(recorder))
			return -1;
		if (target_has_exited(&recorder->options->target))
			recorder->stop_at = 0;
		if (!is_live(recorder) && !recorder->options->quiet)
			record_summary_show_progress(
				&recorder->drain->summary, now - recorder->started_at,
				recorder->finished_bytes + writer_bytes_written(recorder->writer));
	}
	if (recorder->drain->tables.queue.count)
		tables_work(&recorder->drain->tables, COMPILE_SLICE_NS);
	return 0;
}

/* Blocked threads are walked before the command is ended; its last map is read after that. */
static int run(struct recorder *recorder)
{
	u64 stopped_at;
	int more;

	while (wait_for_work(recorder)) {
		u64 began = now_ns();

		if (drain_all(recorder) || do_chores(recorder, began))
			return -1;
	}
	stopped_at = now_ns();
	recorder->has_stopped = true;
	do {
		more = sampler_stop(&recorder->sampler);
		if (more < 0 || drain_all(recorder))
			return -1;
	} while (more);
	if (record_losses(recorder))
		return -1;
	namer_flush(recorder->namer, recorder->writer, false);
	if (writer_flush(recorder->writer))
		return -1;
	child_finish(&recorder->child);
	return end_piece(recorder, stopped_at);
}

void recorder_run(struct recorder *recorder)
{
	u64 before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	recorder->has_run = true;
	/* Whoever closes the pipe has seen enough. */
	recorder->has_failed = run(recorder) && errno != EPIPE;
	record_summary_hide_progress(&recorder->drain->summary);
	if (recorder->writer)
		end_piece(recorder, now_ns());
	record_file_close(recorder->file, recorder->options->quiet);
	recorder->busy_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
}

static void print_summary(struct recorder *recorder)
{
	const struct record_file *file = recorder->file;
	struct record_summary *summary = &recorder->drain->summary;

	summary->tables_are_full = recorder->drain->tables.is_full;
	summary->has_split_events =
		recorder->options->sampled.count > recorder->options->events.list.count;
	record_summary_print(summary, &recorder->sampler,
			     record_file_switches(file) ? "all pieces" : file->path,
			     recorder->finished_bytes);
	namer_print_hints(recorder->namer);
	if (recorder->options->verbose)
		record_summary_print_costs(summary, recorder->busy_ns);
}

int recorder_finish(struct recorder *recorder)
{
	bool has_failed = recorder->has_failed;
	int status;

	if (recorder->writer)
		writer_finish(recorder->writer, now_ns());
	status = child_finish(&recorder->child);
	if (recorder->has_run && !has_failed && !recorder->options->quiet)
		print_summary(recorder);
	drain_destroy(recorder->drain);
	namer_destroy(recorder->namer);
	preamble_deinit(&recorder->preamble);
	sampler_close(&recorder->sampler);
	free(recorder);
	return has_failed && !status ? EXIT_FAILURE : status;
}

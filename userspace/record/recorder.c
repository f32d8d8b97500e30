// SPDX-License-Identifier: GPL-2.0
#include "record/recorder.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/message.h"
#include "events/busy_processes.h"
#include "events/child.h"
#include "record/haste.h"
#include "record/delivery.h"
#include "record/requests.h"

/* What a kill or a power cut can cost, and how late a live view is. */
#define FLUSH_NS (500 * NSEC_PER_MSEC)
#define LIVE_FLUSH_NS (200 * NSEC_PER_MSEC)
#define SWEEP_NS NSEC_PER_SEC
/*
 * The module forgets a file after so many sweeps without a sample in it. Where samples are rare
 * that says little, and reading the file again would cost more than they do; so then it sweeps less
 * often.
 */
#define SAMPLES_PER_SWEEP 500
#define LONGEST_SWEEP_NS (10 * NSEC_PER_SEC)
/* For compiling tables before the start. */
#define PRELOAD_NS NSEC_PER_SEC
/* For a target whose generated code has no names in a copied stack. */
#define RUNTIME_PRELOAD_NS (10 * NSEC_PER_SEC)
/* From the last work on a file until it is let go, and its mount is free. */
#define RELEASE_NS (100 * NSEC_PER_MSEC)
#define STOP_GRACE_NS (250 * NSEC_PER_MSEC)
/* A command is looked at after each doubling of its age, between these two. */
#define FIRST_LOOK_NS NSEC_PER_MSEC
#define LAST_LOOK_NS (128 * NSEC_PER_MSEC)

static struct {
	const struct sampling_options *options;
	struct record_file *file;
	struct sampler sampler;
	struct child child;
	struct delivery delivery;
	struct catalog catalog;
	struct sink sink;
	struct record_summary summary;
	struct drain *drain;
	int requests;
	poll_list polled;

	u64 started_at;
	u64 stop_at;
	u64 flush_at;
	u64 sweep_at;
	u64 module_sweep_at; /* at the latest */
	u64 samples_swept;
	u64 release_at;
	u64 renew_at;
	u64 files_done_at; /* those of all earlier samples have been read */
	u64 look_at;
	u64 busy_ns;
	bool has_run;
	bool has_failed;
} recorder = { .sampler.fd = -1, .child = { .pidfd = -1, .socket = -1 } };

static bool is_live(void)
{
	return !recorder.file->path;
}

static u64 patience_for_tables(void)
{
	bool is_attached = recorder.sampler.config.scope != STACKWELL_SCOPE_CPUS;

	return is_attached && catalog_may_name_code(&recorder.catalog) ? RUNTIME_PRELOAD_NS :
									 PRELOAD_NS;
}

static void preload_tables(void)
{
	const struct target *target = &recorder.options->target;
	struct catalog *catalog = &recorder.catalog;
	AUTO_FREE id_list tasks = { 0 };
	u64 began;

	for (size_t i = 0; i < target->pids.count && !target->owner; i++)
		*vector_push(&tasks) = target->pids.items[i];
	for (size_t i = 0; i < target->tids.count; i++)
		*vector_push(&tasks) = target->tids.items[i];
	/* Once it has begun, the recorder of a busy machine gets too little time to catch up. */
	if (recorder.sampler.config.scope == STACKWELL_SCOPE_CPUS || target->owner)
		find_busy_processes(&tasks);
	catalog_queue_c_library(catalog);
	if (recorder.child.path && recorder.sampler.config.flags & STACKWELL_RUNTIMES)
		catalog_seek_interpreter_in(catalog, recorder.child.path);
	for (size_t i = 0; i < tasks.count; i++)
		catalog_queue_thread(catalog, tasks.items[i]);
	began = now_ns();
	while (files_are_loading(&catalog->files) && now_ns() - began < patience_for_tables()) {
		files_wait(&catalog->files);
		files_collect(&catalog->files, false);
	}
}

/* After the command is forked, which is to inherit none of this. */
static int prepare_process(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	/* Left alone, glibc raises this, and keeps the room that reading a large file took. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* A view that has the terminal to itself has its own handlers too. */
	recorder.requests =
		requests_open((is_live() && recorder.options->quiet ? 0 : REQUEST_STOP) |
			      (record_file_switches(recorder.file) ? REQUEST_SWITCH : 0));
	return recorder.requests < 0 ? -1 : 0;
}

static bool expects_kernel_frames(void)
{
	const struct event_list *events = &recorder.options->events;
	u32 flags = recorder.sampler.config.flags;
	bool expects = flags & (STACKWELL_OFF_CPU | STACKWELL_KERNEL_LOCKS);

	for (size_t i = 0; i < events->list.count; i++)
		expects |= !(events->list.items[i].spec.flags & STACKWELL_EVENT_EXCLUDE_KERNEL);
	return expects && !(flags & STACKWELL_NO_KERNEL_FRAMES);
}

/* At once, so that nobody records for an hour before learning that names are missing. */
static void explain_refusals(void)
{
	if (recorder.catalog.nr_explained == recorder.catalog.refused.count ||
	    recorder.options->quiet)
		return;
	record_summary_hide_progress(&recorder.summary);
	catalog_explain_new_refusals(&recorder.catalog);
}

static struct timespec time_until(u64 due)
{
	u64 now = now_ns(), left = due - MIN(due, now);

	return (struct timespec){ (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
}

/* The command's exit or a request to stop cuts it short, and is still there for the first wait. */
static void pass_delay(u64 until)
{
	struct pollfd ends[] = { { .fd = recorder.requests, .events = POLLIN },
				 { .fd = recorder.child.pidfd, .events = POLLIN } };

	while (now_ns() < until && !ends[1].revents) {
		struct timespec timeout = time_until(until);

		ppoll(ends, ARRAY_SIZE(ends), &timeout, NULL);
		if (requests_take() & REQUEST_STOP) {
			requests_post(REQUEST_STOP);
			return;
		}
	}
}

/* Either way, a file that cannot be made keeps the command from running. */
static int start_sampler_and_command(const struct target *target)
{
	if (!target->delay_ns)
		return delivery_begin(&recorder.delivery) || sampler_start(&recorder.sampler) ||
				       (target->command && child_release(&recorder.child)) ?
			       -1 :
			       0;
	if (record_file_open(recorder.file) || (target->command && child_release(&recorder.child)))
		return -1;
	pass_delay(now_ns() + target->delay_ns);
	return delivery_begin(&recorder.delivery) ?: sampler_start(&recorder.sampler);
}

static int start(void)
{
	const struct sampling_options *options = recorder.options;
	const struct target *target = &options->target;
	struct sampler *sampler = &recorder.sampler;

	if ((target->command && child_prepare(&recorder.child, target)) || sampler_open(sampler) ||
	    sampler_set_up(sampler, options, recorder.child.pid) || prepare_process())
		return -1;
	catalog_init(&recorder.catalog, sampler);
	files_start_workers(&recorder.catalog.files);
	sink_init(&recorder.sink, kernel_names_create(options->kallsyms, options->vmlinux),
		  &recorder.catalog.images);
	/* Now, so as not to hold up a drain. */
	if (expects_kernel_frames())
		kernel_names_load(recorder.sink.kernel);
	recorder.drain =
		drain_create(sampler, &recorder.catalog, &recorder.sink, &recorder.summary);
	recorder.delivery =
		(struct delivery){ recorder.file,  sampler,	      &recorder.sink,
				   recorder.drain, &recorder.summary, .quiet = options->quiet };
	preamble_init(&recorder.delivery.preamble, options, sampler,
		      kernel_names_hidden_digest(recorder.sink.kernel));
	preload_tables();
	catalog_note_refusals(&recorder.catalog);
	explain_refusals();
	if (start_sampler_and_command(target))
		return -1;
	recorder.started_at = now_ns();
	recorder.stop_at = target->duration_ns ? recorder.started_at + target->duration_ns : NEVER;
	recorder.flush_at = recorder.started_at + LIVE_FLUSH_NS;
	recorder.look_at =
		target_is_command(target) && !options->no_runtimes ? recorder.started_at : NEVER;
	recorder.release_at = NEVER;
	recorder.sweep_at = recorder.started_at + SWEEP_NS;
	return 0;
}

int recorder_start(const struct sampling_options *options, struct record_file *file)
{
	recorder.options = options;
	recorder.file = file;
	recorder.has_failed = start();
	return recorder.has_failed ? -1 : 0;
}

static void stop_at_max_size(void)
{
	u64 limit = recorder.file->max_bytes;

	if (!limit || !recorder.stop_at ||
	    recorder.sink.finished_bytes + sink_bytes_written(&recorder.sink) < limit)
		return;
	recorder.stop_at = 0;
	record_summary_hide_progress(&recorder.summary);
	if (!recorder.options->quiet)
		note("the recording has reached --max-size, and ends");
}

static int flush(void)
{
	u64 now = now_ns();

	recorder.flush_at = now + (is_live() ? LIVE_FLUSH_NS : FLUSH_NS);
	if (delivery_flush(&recorder.delivery, now))
		return -1;
	stop_at_max_size();
	return 0;
}

/* Left alone, the module would let go after a second, however far behind the recorder is. */
static void renew_files(u64 now)
{
	recorder.renew_at = now + RELEASE_NS;
	sampler_release_files(&recorder.sampler, recorder.files_done_at);
}

static int drain_rings(void)
{
	int more;

	drain_begin(recorder.drain);
	while ((more = drain_continue(recorder.drain)) >= 0) {
		u64 now = now_ns();

		if (now >= recorder.renew_at)
			renew_files(now);
		if ((sink_wants_flush(&recorder.sink) ||
		     (more && now > recorder.flush_at + FLUSH_NS / 2)) &&
		    flush())
			return -1;
		if (!more)
			return 0;
	}
	return -1;
}

/*
 * Ctrl-C reaches the command too. Its threads are given time to wake and be walked by the module,
 * for they would be gone before we could walk them.
 */
static u64 time_to_stop(void)
{
	bool has_waits = recorder.sampler.config.flags &
			 (STACKWELL_OFF_CPU | STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES);

	return has_waits && target_is_command(&recorder.options->target) ?
		       now_ns() + STOP_GRACE_NS :
		       0;
}

/* Returns whether the recording is to go on. */
static bool wait_for_work(void)
{
	enum {
		REQUESTS,
		CHILD,
		DEVICE,
		IMAGES,
		NR_OWN
	};
	const int own[NR_OWN] = { recorder.requests, recorder.child.pidfd,
				  drain_is_full(recorder.drain) ? -1 : recorder.sampler.fd,
				  images_collect(&recorder.catalog.images) };
	poll_list *fds = &recorder.polled;
	u64 now = now_ns(), due;
	struct timespec timeout;
	unsigned int requests;

	if (recorder.catalog.files.active.count)
		recorder.release_at = MIN(recorder.release_at, now + RELEASE_NS);
	due = MIN(MIN(recorder.flush_at, recorder.delivery.switch_at),
		  MIN(recorder.stop_at, recorder.release_at));
	timeout = time_until(MIN(due, recorder.look_at));
	for (fds->count = 0; fds->count < NR_OWN;) {
		struct pollfd fd = { .fd = own[fds->count], .events = POLLIN };

		*vector_push(fds) = fd;
	}
	files_watch(&recorder.catalog.files, fds);
	ppoll(fds->items, fds->count, &timeout, NULL);

	if (fds->items[DEVICE].revents)
		recorder.release_at = MIN(recorder.release_at, now_ns() + RELEASE_NS);
	requests = fds->items[REQUESTS].revents ? requests_take() : 0;
	if (requests & REQUEST_SWITCH)
		recorder.delivery.switch_at = 0;
	if (requests & REQUEST_STOP)
		recorder.stop_at = MIN(recorder.stop_at, time_to_stop());
	return !fds->items[CHILD].revents && now_ns() < recorder.stop_at;
}

/* Unless some are waiting, every sample that came before @drained_from has been dealt with. */
static void release_files(u64 drained_from)
{
	bool samples_wait = drain_has_waiting(recorder.drain);
	struct files *files = &recorder.catalog.files;
	bool any_is_open = files_close_idle(files);

	if (!files->queue.count && !samples_wait)
		recorder.files_done_at = drained_from - RELEASE_NS / 2;
	renew_files(now_ns());
	recorder.release_at = any_is_open ? now_ns() + RELEASE_NS : NEVER;
}

/* A script's first sample may be all that it gets, so its recipe must not wait for that. */
static void look_for_interpreter(u64 now)
{
	u64 age = now - recorder.started_at;
	bool is_over = catalog_seek_interpreter(&recorder.catalog, recorder.child.pid) ||
		       age >= LAST_LOOK_NS;

	recorder.look_at = is_over ? NEVER : now + MAX(age, FIRST_LOOK_NS);
}

static void sweep_module(u64 now)
{
	if (recorder.summary.samples - recorder.samples_swept < SAMPLES_PER_SWEEP &&
	    now < recorder.module_sweep_at)
		return;
	recorder.samples_swept = recorder.summary.samples;
	recorder.module_sweep_at = now + LONGEST_SWEEP_NS;
	sampler_sweep(&recorder.sampler);
}

static int do_chores(u64 drained_from)
{
	const struct sink *sink = &recorder.sink;
	u64 now = now_ns();

	if (now >= recorder.look_at)
		look_for_interpreter(now);
	explain_refusals();
	if (now >= MIN(recorder.release_at, recorder.flush_at))
		release_files(drained_from);
	if (now >= recorder.sweep_at && !drain_is_full(recorder.drain)) {
		recorder.sweep_at = now + SWEEP_NS - LIVE_FLUSH_NS / 2;
		catalog_sweep(&recorder.catalog);
		sweep_module(now);
		haste_sweep();
	}
	if (now < MIN(recorder.flush_at, recorder.delivery.switch_at))
		return 0;
	if (flush())
		return -1;
	if (target_has_exited(&recorder.options->target))
		recorder.stop_at = 0;
	if (!is_live() && !recorder.options->quiet)
		record_summary_show_progress(&recorder.summary, now - recorder.started_at,
					     sink->finished_bytes + sink_bytes_written(sink));
	return 0;
}

static int drain_to_the_end(void)
{
	while (!drain_rings()) {
		if (!drain_has_waiting(recorder.drain))
			return 0;
		files_wait(&recorder.catalog.files);
	}
	return -1;
}

/* Blocked threads are walked before the command is ended; its last map is read after that. */
static int run(void)
{
	u64 stopped_at;
	int more;

	while (wait_for_work()) {
		u64 began = now_ns();

		if (drain_rings() || do_chores(began))
			return -1;
	}
	stopped_at = now_ns();
	do {
		more = sampler_stop(&recorder.sampler);
		if (more < 0 || drain_to_the_end())
			return -1;
	} while (more);
	if (delivery_write(&recorder.delivery))
		return -1;
	child_finish(&recorder.child);
	return delivery_end(&recorder.delivery, stopped_at);
}

static u64 busy_ns(void)
{
	return own_cpu_ns() + recorder.catalog.files.busy_ns;
}

void recorder_run(void)
{
	u64 before = busy_ns();

	recorder.has_run = true;
	/* Whoever closes the pipe has seen enough. */
	recorder.has_failed = run() && errno != EPIPE;
	record_summary_hide_progress(&recorder.summary);
	if (recorder.file->fd >= 0)
		delivery_end(&recorder.delivery, now_ns());
	recorder.busy_ns = busy_ns() - before;
}

static void print_summary(void)
{
	const struct record_file *file = recorder.file;
	struct record_summary *summary = &recorder.summary;

	summary->has_guessed_java = recorder.sink.has_guessed_java;
	summary->tables_are_full = recorder.catalog.files.tables_are_full;
	summary->has_split_events =
		recorder.options->sampled.count > recorder.options->events.list.count;
	record_summary_print(summary, &recorder.sampler,
			     record_file_switches(file) ? "all pieces" : file->path,
			     recorder.sink.finished_bytes);
	record_summary_print_nameless(&recorder.sink.nameless);
	catalog_explain_interpreters(&recorder.catalog);
	images_print_hints(&recorder.catalog.images);
	if (recorder.options->verbose)
		record_summary_print_costs(summary, recorder.busy_ns);
}

int recorder_finish(void)
{
	int status;

	if (recorder.sink.writer)
		sink_close(&recorder.sink, now_ns());
	status = child_finish(&recorder.child);
	if (recorder.has_run && !recorder.has_failed && !recorder.options->quiet)
		print_summary();
	catalog_end_workers(&recorder.catalog);
	sampler_close(&recorder.sampler);
	return recorder.has_failed && !status ? EXIT_FAILURE : status;
}

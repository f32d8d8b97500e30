// SPDX-License-Identifier: GPL-2.0
#include "record/job_queue.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/message.h"

#define MAX_WORKERS 16
/* As many as one interpreted program keeps busy. */
#define USUAL_WORKERS 5
#define PRESSED_PATIENCE_NS (200 * NSEC_PER_MSEC)
#define MAX_MESSAGES 1000

static void give_up(struct job_queue *queue, int error)
{
	queue->jobs.count = queue->nr_sent = 0;
	queue->file->error = error;
	queue->is_out_of_reach = true;
}

static struct worker *find_worker(struct files *files)
{
	struct worker *worker;

	if (files->spare_workers.count)
		return files->spare_workers.items[--files->spare_workers.count];
	worker = files->nr_workers < MAX_WORKERS ? worker_create(files->sampler) : NULL;
	files->nr_workers += worker != NULL;
	return worker;
}

void files_start_workers(struct files *files)
{
	for (struct worker *worker;
	     files->nr_workers < USUAL_WORKERS && (worker = worker_create(files->sampler));
	     files->nr_workers++)
		*vector_push(&files->spare_workers) = worker;
}

static void send_jobs(struct files *files, struct job_queue *queue)
{
	if (!queue->jobs.count)
		return;
	queue->worker = queue->worker ?: find_worker(files);
	if (!queue->worker && !files->nr_workers)
		give_up(queue, errno);
	while (queue->worker && queue->nr_sent < MIN(queue->jobs.count, MAX_SENT_JOBS))
		worker_send(queue->worker, &queue->jobs.items[queue->nr_sent++], NULL);
	files->lacks_workers |= queue->jobs.count && !queue->worker;
}

void job_queue_add(struct files *files, struct job_queue *queue, enum job_kind kind, u32 index,
		   const struct origin *origin)
{
	const struct code_file *file = queue->file;

	*vector_push(&queue->jobs) =
		(struct job){ kind,	    file->module_id,  index, is_for_excerpts(file),
			      file->elf_at, .origin = *origin };
	if (kind == JOB_JIT_TABLES) {
		queue->jobs.items[queue->jobs.count - 1].search.jitdump = file->jitdump->mapping;
		queue->jobs.items[queue->jobs.count - 1].unwinding = file->jitdump->progress;
		file->jitdump->asked_at = now_ns();
	}
	if (!queue->is_active)
		*vector_push(&files->active) = queue;
	queue->is_active = true;
	send_jobs(files, queue);
}

void job_queue_ask(struct files *files, struct job_queue *queue, enum job_kind kind, u32 index,
		   const struct origin *origin)
{
	for (size_t i = 0; i < queue->jobs.count; i++) {
		if (queue->jobs.items[i].kind == kind && queue->jobs.items[i].index == index)
			return;
	}
	queue->is_in_use = true;
	if (!queue->is_out_of_reach)
		job_queue_add(files, queue, kind, index, origin);
}

/* The jobs that no sample waits for are given only to a queue that has no others. */
const struct job_queue *if_awaited(const struct job_queue *queue)
{
	enum job_kind last;

	if (!queue->jobs.count || queue->is_out_of_reach)
		return NULL;
	last = queue->jobs.items[queue->jobs.count - 1].kind;
	return last != JOB_NEXT_TABLE && last != JOB_CLOSE ? queue : NULL;
}

void job_queue_close_if_idle(struct files *files, struct job_queue *queue)
{
	if (queue->worker && !queue->jobs.count)
		job_queue_add(files, queue, JOB_CLOSE, 0, &(struct origin){ 0 });
}

/* Where a file can never be opened, its tables say for good that nothing is known. */
static bool may_open_later(int error)
{
	return error == EMFILE || error == ENFILE || error == ENOMEM || error == EINTR ||
	       error == EAGAIN;
}

static void set_stalled(struct files *files, struct job_queue *queue, bool is_stalled)
{
	if (queue->is_stalled != is_stalled)
		files->nr_workers += is_stalled ? -1 : 1;
	queue->is_stalled = is_stalled;
}

void job_queue_set_in_reach(struct files *files, struct job_queue *queue)
{
	if (queue->is_stalled)
		return;
	files->recoveries += queue->is_out_of_reach;
	queue->is_out_of_reach = false;
}

static void take_result(struct files *files, struct job_queue *queue, struct job_result *result)
{
	enum job_kind kind = queue->jobs.items[0].kind;
	u64 image = queue->jobs.items[0].origin.image;
	size_t nr_said = files->said.strings.count;
	struct code_file *file = queue->file;

	vector_shift(&queue->jobs);
	queue->nr_sent--;
	files->busy_ns += result->busy_ns;
	set_stalled(files, queue, false);
	if (result->messages.count && nr_said < MAX_MESSAGES &&
	    intern(&files->said, result->messages.items, result->messages.count) > nr_said)
		fwrite(result->messages.items, 1, result->messages.count, stderr);
	file->error = kind == JOB_CLOSE && file->error != ETIMEDOUT ? file->error : result->error;
	if (may_open_later(result->error)) {
		queue->is_out_of_reach = true;
		return;
	}
	job_queue_set_in_reach(files, queue);
	files_take_result(files, file, kind, image, result);
}

static void collect_results(struct files *files, struct job_queue *queue, u64 patience_ns)
{
	struct job_result result;
	int status = 0;

	while (queue->nr_sent && (status = worker_receive(queue->worker, &result)) > 0) {
		bool has_closed = !job_leaves_file_open(queue->jobs.items[0].kind);

		take_result(files, queue, &result);
		job_result_free(&result);
		if (has_closed && !queue->jobs.count) {
			*vector_push(&files->spare_workers) = queue->worker;
			queue->worker = NULL;
		}
	}
	if (status < 0) {
		set_stalled(files, queue, false);
		worker_destroy(queue->worker);
		queue->worker = NULL;
		files->nr_workers--;
		give_up(queue, EIO);
	} else if (queue->nr_sent && !queue->is_stalled &&
		   worker_blocked_ns(queue->worker) >= patience_ns) {
		set_stalled(files, queue, true);
		queue->is_out_of_reach = true;
		if (queue->file->error != ETIMEDOUT)
			warning("the file system of %s does not answer; until it does, that file's code may lack names and callers",
				queue->file->path);
		queue->file->error = ETIMEDOUT;
	}
}

bool files_collect(struct files *files, bool is_pressed)
{
	u64 patience_ns =
		is_pressed || files->lacks_workers ? PRESSED_PATIENCE_NS : WORKER_PATIENCE_NS;
	bool has_news = false;
	size_t kept = 0;

	files->lacks_workers = false;
	for (size_t i = 0; i < files->active.count; i++) {
		struct job_queue *queue = files->active.items[i];
		bool was_awaited = if_awaited(queue);

		collect_results(files, queue, patience_ns);
		has_news |= was_awaited && !if_awaited(queue);
	}
	for (size_t i = 0; i < files->active.count; i++) {
		struct job_queue *queue = files->active.items[i];
		bool was_awaited = if_awaited(queue);

		send_jobs(files, queue);
		has_news |= was_awaited && !if_awaited(queue);
		queue->is_active = queue->jobs.count || queue->worker;
		if (queue->is_active)
			files->active.items[kept++] = queue;
	}
	files->active.count = kept;
	for (size_t i = 0; files->lacks_workers && i < kept; i++)
		job_queue_close_if_idle(files, files->active.items[i]);
	files_work_on_queue(files);
	return has_news;
}

bool files_are_loading(const struct files *files)
{
	for (size_t i = 0; i < files->active.count; i++) {
		if (if_awaited(files->active.items[i]))
			return true;
	}
	return files->queue.count;
}

void files_watch(const struct files *files, poll_list *fds)
{
	for (size_t i = 0; i < files->active.count; i++) {
		const struct job_queue *queue = files->active.items[i];

		if (queue->nr_sent)
			*vector_push(fds) = (struct pollfd){ queue->worker->socket, POLLIN, 0 };
	}
}

void files_wait(const struct files *files)
{
	AUTO_FREE poll_list fds = { 0 };

	files_watch(files, &fds);
	poll(fds.items, fds.count, WORKER_POLL_MS);
}

bool files_close_idle(struct files *files)
{
	for (size_t i = 0; i < files->active.count; i++) {
		struct job_queue *queue = files->active.items[i];

		if (!queue->is_in_use)
			job_queue_close_if_idle(files, queue);
		queue->is_in_use = false;
	}
	return files->active.count;
}

void files_end_workers(struct files *files)
{
	for (size_t i = 0; i < files->active.count; i++) {
		if (files->active.items[i]->worker)
			worker_destroy(files->active.items[i]->worker);
	}
	for (size_t i = 0; i < files->spare_workers.count; i++)
		worker_destroy(files->spare_workers.items[i]);
}

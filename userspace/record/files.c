// SPDX-License-Identifier: GPL-2.0
#include "record/files.h"

#include <errno.h>
#include <stdio.h>

#include "base/message.h"

#define MAX_WORKERS 16
/* How long a worker may be blocked before samples go on without its file. */
#define PATIENCE_NS NSEC_PER_SEC
#define PRESSED_PATIENCE_NS (200 * NSEC_PER_MSEC)
#define WAIT_MS 50
#define SWEEPS_PER_CHECK 10
#define UNUSED_CHECKS_TO_FORGET 3
#define MAX_MESSAGES 1000
#define NO_MORE_TABLES (~0U)

#define vector_shift(v) memmove((v)->items, (v)->items + 1, --(v)->count * sizeof((v)->items[0]))

struct code_file *files_get(struct files *files, u32 id)
{
	u32 number = map_get(&files->by_id, id, 0);
	struct file_description found;
	struct code_file *file;

	if (number) {
		files->list.items[number - 1]->unused_checks = 0;
		return files->list.items[number - 1];
	}
	if (sampler_describe_file(files->sampler, id, false, &found))
		return NULL;
	file = xmalloc(sizeof(*file));
	*file = (struct code_file){ .id = id,
				    .path = xstrdup(found.path),
				    .is_vdso = found.is_vdso };
	*vector_push(&files->list) = file;
	*map_slot(&files->by_id, id, 0) = files->list.count;
	return file;
}

static void give_up(struct code_file *file, int error)
{
	file->jobs.count = file->nr_sent = 0;
	file->error = error;
	file->is_out_of_reach = true;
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

static void send_jobs(struct files *files, struct code_file *file)
{
	if (!file->jobs.count)
		return;
	file->worker = file->worker ?: find_worker(files);
	if (!file->worker && !files->nr_workers)
		give_up(file, errno);
	while (file->worker && file->nr_sent < MIN(file->jobs.count, MAX_SENT_JOBS))
		worker_send(file->worker, &file->jobs.items[file->nr_sent++]);
	files->lacks_workers |= file->jobs.count && !file->worker;
}

static void add_job(struct files *files, struct code_file *file, enum job_kind kind, u32 index,
		    const struct origin *origin)
{
	*vector_push(&file->jobs) = (struct file_job){ kind, file->id, index, *origin };
	if (!file->is_active)
		*vector_push(&files->active) = file;
	file->is_active = true;
	send_jobs(files, file);
}

static void ask(struct files *files, struct code_file *file, enum job_kind kind, u32 index,
		const struct origin *origin)
{
	for (size_t i = 0; i < file->jobs.count; i++) {
		if (file->jobs.items[i].kind == kind && file->jobs.items[i].index == index)
			return;
	}
	file->is_in_use = true;
	if (!file->is_out_of_reach)
		add_job(files, file, kind, index, origin);
}

/* The jobs that no sample waits for are given only to a file that has no others. */
bool file_is_awaited(const struct code_file *file)
{
	const struct file_job *last;

	if (!file->jobs.count || file->is_out_of_reach)
		return false;
	last = &file->jobs.items[file->jobs.count - 1];
	return last->kind != JOB_NEXT_TABLE && last->kind != JOB_CLOSE;
}

static void close_if_idle(struct files *files, struct code_file *file)
{
	if (file->worker && !file->jobs.count)
		add_job(files, file, JOB_CLOSE, 0, &(struct origin){ 0 });
}

const struct file_names *files_names(struct files *files, struct code_file *file,
				     const struct origin *origin)
{
	if (!file->shared)
		ask(files, file, JOB_NAMES, 0, origin);
	return file->shared ? &file->shared->names : NULL;
}

const struct symbol_table *files_variables(struct files *files, struct code_file *file,
					   const struct origin *origin)
{
	if (!file->has_variables)
		ask(files, file, JOB_VARIABLES, 0, origin);
	return file->has_variables ? &file->variables : NULL;
}

static const struct table *known_table(const struct code_file *file, u32 index)
{
	return index < file->tables.count ? file->tables.items[index] : NULL;
}

const struct table *files_table(struct files *files, struct code_file *file, u32 index,
				const struct origin *origin)
{
	if (!known_table(file, index))
		ask(files, file, JOB_TABLE, index, origin);
	return known_table(file, index);
}

static bool module_wants_tables(const struct files *files)
{
	return !(files->sampler->config.flags & STACKWELL_FRAME_POINTERS);
}

static void work_on_queue(struct files *files)
{
	for (; files->queue.count; vector_shift(&files->queue)) {
		struct code_file *file = files->queue.items[0];

		while (known_table(file, file->next_table))
			file->next_table++;
		if (!files->tables_are_full && !file->is_out_of_reach &&
		    file->next_table != NO_MORE_TABLES) {
			if (!file->jobs.count)
				add_job(files, file, JOB_NEXT_TABLE, file->next_table,
					&file->queued_from);
			return;
		}
		if (!file->is_in_use)
			close_if_idle(files, file);
		file->was_queued = !file->is_out_of_reach;
	}
}

void files_queue(struct files *files, u32 id, const struct origin *origin)
{
	struct code_file *file = module_wants_tables(files) ? files_get(files, id) : NULL;

	if (!file || file->was_queued)
		return;
	*vector_push(&files->queue) = file;
	file->queued_from = *origin;
	file->was_queued = true;
	work_on_queue(files);
}

static void take_table(struct files *files, struct code_file *file, struct job_result *result)
{
	struct table *table = (struct table *)result->table.items;

	if (!result->table.count || known_table(file, result->index))
		return;
	while (file->tables.count <= result->index)
		*vector_push(&file->tables) = NULL;
	file->tables.items[result->index] = table;
	result->table.items = NULL;
	files->nr_tables++;
	if (!module_wants_tables(files) ||
	    !sampler_load_table(files->sampler, file->id, result->index, table) ||
	    files->tables_are_full || (errno != EDQUOT && errno != ENOMEM))
		return;
	files->tables_are_full = true;
	warning("no room for the unwind tables of %s, so stacks through it are copied, and deep ones cut; %s",
		file->path, errno == EDQUOT ? "raise --table-memory" : "kernel memory has run out");
}

static struct shared_names *take_names(const struct files *files, struct file_names *names)
{
	struct shared_names *shared;

	for (size_t i = 0; i < files->list.count; i++) {
		shared = files->list.items[i]->shared;
		if (shared && file_names_equal(&shared->names, names)) {
			shared->users++;
			return shared;
		}
	}
	shared = xmalloc(sizeof(*shared));
	*shared = (struct shared_names){ *names, 1 };
	*names = (struct file_names){ 0 };
	return shared;
}

/* Where a file can never be opened, its tables say for good that nothing is known. */
static bool may_open_later(int error)
{
	return error == EMFILE || error == ENFILE || error == ENOMEM || error == EINTR ||
	       error == EAGAIN;
}

static void set_stalled(struct files *files, struct code_file *file, bool is_stalled)
{
	if (file->is_stalled != is_stalled)
		files->nr_workers += is_stalled ? -1 : 1;
	file->is_stalled = is_stalled;
}

static void set_in_reach(struct files *files, struct code_file *file)
{
	files->recoveries += file->is_out_of_reach;
	file->is_out_of_reach = false;
}

static void take_result(struct files *files, struct code_file *file, struct job_result *result)
{
	enum job_kind kind = file->jobs.items[0].kind;
	size_t nr_said = files->said.strings.count;

	vector_shift(&file->jobs);
	file->nr_sent--;
	files->busy_ns += result->busy_ns;
	set_stalled(files, file, false);
	if (result->messages.count && nr_said < MAX_MESSAGES &&
	    intern(&files->said, result->messages.items, result->messages.count) > nr_said)
		fwrite(result->messages.items, 1, result->messages.count, stderr);
	file->error = kind == JOB_CLOSE && file->error != ETIMEDOUT ? file->error : result->error;
	if (may_open_later(file->error)) {
		file->is_out_of_reach = true;
		return;
	}
	set_in_reach(files, file);
	if (kind == JOB_NAMES) {
		file->shared = take_names(files, &result->names);
	} else if (kind == JOB_VARIABLES) {
		file->variables = result->names.symbols;
		file->has_variables = true;
		result->names.symbols = (struct symbol_table){ 0 };
	} else if (kind == JOB_NEXT_TABLE) {
		file->next_table = result->table.count ? result->index : NO_MORE_TABLES;
	}
	take_table(files, file, result);
}

static void collect_results(struct files *files, struct code_file *file, u64 patience_ns)
{
	struct job_result result;
	int status = 0;

	while (file->nr_sent && (status = worker_receive(file->worker, &result)) > 0) {
		bool has_closed = file->jobs.items[0].kind == JOB_CLOSE;

		take_result(files, file, &result);
		job_result_free(&result);
		if (has_closed && !file->jobs.count) {
			*vector_push(&files->spare_workers) = file->worker;
			file->worker = NULL;
		}
	}
	if (status < 0) {
		set_stalled(files, file, false);
		worker_destroy(file->worker);
		file->worker = NULL;
		files->nr_workers--;
		give_up(file, EIO);
	} else if (file->nr_sent && !file->is_stalled &&
		   worker_blocked_ns(file->worker) >= patience_ns) {
		set_stalled(files, file, true);
		file->is_out_of_reach = true;
		file->error = ETIMEDOUT;
		warning("the file system of %s does not answer; until it does, that file's code may lack names and callers",
			file->path);
	}
}

bool files_collect(struct files *files, bool is_pressed)
{
	u64 patience_ns = is_pressed || files->lacks_workers ? PRESSED_PATIENCE_NS : PATIENCE_NS;
	bool has_news = false;
	size_t kept = 0;

	files->lacks_workers = false;
	for (size_t i = 0; i < files->active.count; i++) {
		struct code_file *file = files->active.items[i];
		bool was_awaited = file_is_awaited(file);

		collect_results(files, file, patience_ns);
		has_news |= was_awaited && !file_is_awaited(file);
	}
	for (size_t i = 0; i < files->active.count; i++) {
		struct code_file *file = files->active.items[i];
		bool was_awaited = file_is_awaited(file);

		send_jobs(files, file);
		has_news |= was_awaited && !file_is_awaited(file);
		file->is_active = file->jobs.count || file->worker;
		if (file->is_active)
			files->active.items[kept++] = file;
	}
	files->active.count = kept;
	for (size_t i = 0; files->lacks_workers && i < kept; i++)
		close_if_idle(files, files->active.items[i]);
	work_on_queue(files);
	return has_news;
}

void files_watch(const struct files *files, poll_list *fds)
{
	for (size_t i = 0; i < files->active.count; i++) {
		const struct code_file *file = files->active.items[i];

		if (file->nr_sent)
			*vector_push(fds) = (struct pollfd){ file->worker->socket, POLLIN, 0 };
	}
}

void files_wait(const struct files *files)
{
	poll_list fds = { 0 };

	files_watch(files, &fds);
	poll(fds.items, fds.count, WAIT_MS);
	vector_free(&fds);
}

bool files_close_idle(struct files *files, bool samples_wait)
{
	for (size_t i = 0; i < files->active.count; i++) {
		struct code_file *file = files->active.items[i];

		if (!file->is_in_use && (file->shared || !samples_wait))
			close_if_idle(files, file);
		file->is_in_use = false;
	}
	return files->active.count;
}

static void destroy_file(struct code_file *file)
{
	if (file->worker)
		worker_destroy(file->worker);
	if (file->shared && !--file->shared->users) {
		file_names_free(&file->shared->names);
		free(file->shared);
	}
	symbol_table_free(&file->variables);
	for (size_t i = 0; i < file->tables.count; i++)
		free(file->tables.items[i]);
	vector_free(&file->tables);
	vector_free(&file->jobs);
	free(file->path);
	free(file);
}

/* Samples that the module took before it forgot a file may still be on their way. */
static void forget_unknown_files(struct files *files)
{
	size_t kept = 0;

	map_clear(&files->by_id);
	for (size_t i = 0; i < files->list.count; i++) {
		struct code_file *file = files->list.items[i];

		file->unused_checks =
			sampler_knows_file(files->sampler, file->id) ? 0 : file->unused_checks + 1;
		if (file->unused_checks > UNUSED_CHECKS_TO_FORGET && !file->is_active &&
		    !files->queue.count) {
			destroy_file(file);
			continue;
		}
		files->list.items[kept++] = file;
		*map_slot(&files->by_id, file->id, 0) = kept;
	}
	files->list.count = kept;
}

void files_sweep(struct files *files)
{
	for (size_t i = 0; i < files->list.count; i++) {
		if (!files->list.items[i]->is_stalled)
			set_in_reach(files, files->list.items[i]);
	}
	if (++files->sweeps % SWEEPS_PER_CHECK == 0)
		forget_unknown_files(files);
}

void files_free(struct files *files)
{
	for (size_t i = 0; i < files->list.count; i++)
		destroy_file(files->list.items[i]);
	for (size_t i = 0; i < files->spare_workers.count; i++)
		worker_destroy(files->spare_workers.items[i]);
	vector_free(&files->list);
	map_free(&files->by_id);
	vector_free(&files->active);
	vector_free(&files->queue);
	vector_free(&files->spare_workers);
	intern_set_free(&files->said);
}

// SPDX-License-Identifier: GPL-2.0
#include "record/files.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/message.h"

#define MAX_WORKERS 16
#define PRESSED_PATIENCE_NS (200 * NSEC_PER_MSEC)
#define SWEEPS_PER_CHECK 10
#define UNUSED_CHECKS_TO_FORGET 3
#define MAX_MESSAGES 1000
#define NO_MORE_TABLES (~0U)

#define vector_shift(v) memmove((v)->items, (v)->items + 1, --(v)->count * sizeof((v)->items[0]))

/* Takes over @path. */
static struct code_file *add_file(struct files *files, u32 id, u32 module_id, char *path)
{
	struct code_file *file = xmalloc(sizeof(*file));

	*file = (struct code_file){
		.id = id, .module_id = module_id, .for_names.file = file, .for_tables.file = file
	};
	file->path = path;
	*vector_push(&files->list) = file;
	*map_slot(&files->by_id, id, 0) = files->list.count;
	return file;
}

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
	file = add_file(files, id, id, xstrdup(found.path));
	file->is_vdso = found.is_vdso;
	return file;
}

static bool is_for_excerpts(const struct code_file *file)
{
	return file->id != file->module_id && !file->jitdump;
}

struct code_file *files_of_excerpt(struct files *files, const struct code_file *file,
				   const struct excerpt *excerpt)
{
	AUTO_FREE char *outer = NULL;
	struct code_file *inner;

	for (size_t i = files->list.count; i--;) {
		inner = files->list.items[i];
		if (inner->module_id == file->id && is_for_excerpts(inner) &&
		    inner->elf_at == excerpt->elf_at)
			return files_get(files, inner->id);
	}
	outer = name_when_mapped(file->path);
	inner = add_file(files, STACKWELL_MAX_FILE_ID + ++files->nr_own_ids, file->id,
			 xasprintf("%s%s", outer, excerpt->name));
	inner->elf_at = excerpt->elf_at;
	return inner;
}

struct code_file *files_of_jitdump(struct files *files, u32 *id,
				   const struct stackwell_mapping *mapping)
{
	struct code_file *file = *id ? files_get(files, *id) : NULL;

	if (file)
		return file;
	*id = STACKWELL_MAX_FILE_ID + ++files->nr_own_ids;
	file = add_file(files, *id, mapping->file, xstrdup("a jitdump"));
	file->jitdump = xcalloc(1, sizeof(*file->jitdump));
	file->jitdump->mapping = *mapping;
	return file;
}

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

static void add_job(struct files *files, struct job_queue *queue, enum job_kind kind, u32 index,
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

static void ask(struct files *files, struct job_queue *queue, enum job_kind kind, u32 index,
		const struct origin *origin)
{
	for (size_t i = 0; i < queue->jobs.count; i++) {
		if (queue->jobs.items[i].kind == kind && queue->jobs.items[i].index == index)
			return;
	}
	queue->is_in_use = true;
	if (!queue->is_out_of_reach)
		add_job(files, queue, kind, index, origin);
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

static void close_if_idle(struct files *files, struct job_queue *queue)
{
	if (queue->worker && !queue->jobs.count)
		add_job(files, queue, JOB_CLOSE, 0, &(struct origin){ 0 });
}

const struct file_names *files_names(struct files *files, struct code_file *file,
				     const struct origin *origin)
{
	if (!file->shared)
		ask(files, &file->for_names, JOB_NAMES, 0, origin);
	return file->shared ? &file->shared->names : NULL;
}

const struct symbol_table *files_variables(struct files *files, struct code_file *file,
					   const struct origin *origin)
{
	if (!file->has_variables)
		ask(files, &file->for_names, JOB_VARIABLES, 0, origin);
	return file->has_variables ? &file->variables : NULL;
}

const struct jit_tables *files_jit_tables(struct files *files, struct code_file *file,
					  const struct origin *origin)
{
	if (file->jitdump->read_at > origin->time)
		return &file->jitdump->tables;
	ask(files, &file->for_tables, JOB_JIT_TABLES, 0, origin);
	return NULL;
}

static bool has_part(const struct code_file *file, u32 index)
{
	return index < file->parts.count && file->parts.items[index].table;
}

const struct file_part *files_part(struct files *files, struct code_file *file, u32 index,
				   const struct origin *origin)
{
	if (has_part(file, index))
		return &file->parts.items[index];
	ask(files, &file->for_tables, JOB_TABLE, index, origin);
	/* They are needed next, and by then the file may be gone. */
	files_names(files, file, origin);
	return NULL;
}

const u8 *files_code(struct files *files, struct code_file *file, u32 index,
		     const struct origin *origin)
{
	if (index < file->parts.count && file->parts.items[index].code)
		return file->parts.items[index].code;
	ask(files, &file->for_tables, JOB_CODE, index, origin);
	return NULL;
}

static struct file_part *add_part(struct code_file *file, u32 index)
{
	while (file->parts.count <= index)
		*vector_push(&file->parts) = (struct file_part){ 0 };
	return &file->parts.items[index];
}

static bool module_wants_tables(const struct files *files)
{
	return !(files->sampler->config.flags & STACKWELL_FRAME_POINTERS);
}

static void work_on_queue(struct files *files)
{
	for (; files->queue.count; vector_shift(&files->queue)) {
		struct code_file *file = files->queue.items[0];
		struct job_queue *queue = &file->for_tables;

		while (has_part(file, file->next_table))
			file->next_table++;
		if (!files->tables_are_full && !queue->is_out_of_reach &&
		    file->next_table != NO_MORE_TABLES) {
			if (!queue->jobs.count)
				add_job(files, queue, JOB_NEXT_TABLE, file->next_table,
					&file->queued_from);
			return;
		}
		if (!queue->is_in_use)
			close_if_idle(files, queue);
		file->was_queued = !queue->is_out_of_reach;
	}
}

void files_queue(struct files *files, u32 id, const struct origin *origin)
{
	struct code_file *file = files_get(files, id);

	if (file && files->sampler->config.flags & STACKWELL_RUNTIMES &&
	    interpreter_is_likely(file->path))
		files_names(files, file, origin);
	if (!file || file->was_queued || !module_wants_tables(files))
		return;
	*vector_push(&files->queue) = file;
	file->queued_from = *origin;
	file->was_queued = true;
	work_on_queue(files);
}

static void take_table(struct files *files, struct code_file *file, struct job_result *result)
{
	struct table *table = (struct table *)result->bytes.items;

	if (!result->bytes.count || has_part(file, result->index))
		return;
	add_part(file, result->index)->table = table;
	file->parts.items[result->index].functions = result->names.symbols;
	file->parts.items[result->index].excerpts = result->excerpts;
	result->excerpts = (struct excerpts){ 0 };
	result->bytes.items = NULL;
	result->names.symbols = (struct symbol_table){ 0 };
	files->nr_tables++;
	if (!module_wants_tables(files) || is_for_excerpts(file) ||
	    !sampler_load_table(files->sampler, file->id, result->index, table) ||
	    files->tables_are_full || (errno != EDQUOT && errno != ENOMEM))
		return;
	files->tables_are_full = true;
	warning("no room for the unwind tables of %s, so stacks through it are copied, and deep ones cut; %s",
		file->path, errno == EDQUOT ? "raise --table-memory" : "kernel memory has run out");
}

static void take_recipe(struct files *files, struct code_file *file, struct job_result *result)
{
	struct recipe *recipe = (struct recipe *)result->bytes.items;

	file->interpreter = result->interpreter;
	if (!result->bytes.count || runtimes_of_file(&files->runtimes, file->id))
		return;
	file->interpreter.refusal = REFUSAL_NO_ROOM;
	if (!runtimes_add(&files->runtimes, file->id, &result->interpreter, recipe))
		return;
	result->bytes.items = NULL;
	if (!sampler_load_recipe(files->sampler, file->id, recipe) || errno == ENOENT) {
		file->interpreter.refusal = REFUSAL_NONE;
		/* A copy of a stack lacks what such a recipe reads, so no table may be missing. */
		if (recipe->flags & STACKWELL_RECIPE_NAMES_CODE)
			files_queue(files, file->id, &(struct origin){ 0 });
		return;
	}
	if (errno == EPERM)
		file->interpreter.refusal = REFUSAL_PRIVILEGE;
	runtimes_remove(&files->runtimes, file->id);
}

/* The module has room for only some requests, so each reading repeats this one. */
static void take_jit_tables(const struct files *files, struct jitdump_rules *jitdump, u64 image,
			    const struct job_result *result)
{
	jitdump->progress = result->unwinding;
	jitdump->read_at = jitdump->asked_at;
	jit_tables_add(&jitdump->tables, &result->bytes);
	if (jitdump->progress.is_needed && module_wants_tables(files))
		sampler_ask_for_copies(files->sampler, image);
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

static void set_stalled(struct files *files, struct job_queue *queue, bool is_stalled)
{
	if (queue->is_stalled != is_stalled)
		files->nr_workers += is_stalled ? -1 : 1;
	queue->is_stalled = is_stalled;
}

static void set_in_reach(struct files *files, struct job_queue *queue)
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
	set_in_reach(files, queue);
	if (kind == JOB_NAMES) {
		file->shared = take_names(files, &result->names);
		take_recipe(files, file, result);
		return;
	}
	if (kind == JOB_JIT_TABLES) {
		take_jit_tables(files, file->jitdump, image, result);
		return;
	}
	if (kind == JOB_CODE) {
		add_part(file, result->index)->code = result->bytes.items;
		result->bytes = (struct buffer){ 0 };
	} else if (kind == JOB_VARIABLES) {
		file->variables = result->names.symbols;
		file->has_variables = true;
		result->names.symbols = (struct symbol_table){ 0 };
	} else if (kind == JOB_NEXT_TABLE) {
		file->next_table = result->bytes.count ? result->index : NO_MORE_TABLES;
	}
	take_table(files, file, result);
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
		close_if_idle(files, files->active.items[i]);
	work_on_queue(files);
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
			close_if_idle(files, queue);
		queue->is_in_use = false;
	}
	return files->active.count;
}

/* Its queues are not active, and so have no workers. */
static void destroy_file(struct code_file *file)
{
	vector_free(&file->for_names.jobs);
	vector_free(&file->for_tables.jobs);
	if (file->shared && !--file->shared->users) {
		file_names_free(&file->shared->names);
		free(file->shared);
	}
	symbol_table_free(&file->variables);
	for (size_t i = 0; i < file->parts.count; i++) {
		free(file->parts.items[i].table);
		free(file->parts.items[i].code);
		symbol_table_free(&file->parts.items[i].functions);
		vector_free(&file->parts.items[i].excerpts.list);
	}
	vector_free(&file->parts);
	if (file->jitdump)
		jit_tables_free(&file->jitdump->tables);
	free(file->jitdump);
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

		file->unused_checks = sampler_knows_file(files->sampler, file->module_id) ?
					      0 :
					      file->unused_checks + 1;
		if (file->unused_checks > UNUSED_CHECKS_TO_FORGET && !file->for_names.is_active &&
		    !file->for_tables.is_active && !files->queue.count) {
			runtimes_remove(&files->runtimes, file->id);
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
		set_in_reach(files, &files->list.items[i]->for_names);
		set_in_reach(files, &files->list.items[i]->for_tables);
	}
	runtimes_sweep(&files->runtimes);
	if (++files->sweeps % SWEEPS_PER_CHECK == 0)
		forget_unknown_files(files);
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

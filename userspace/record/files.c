// SPDX-License-Identifier: GPL-2.0
#include "record/files.h"

#include <errno.h>

#include "base/message.h"
#include "record/job_queue.h"

#define SWEEPS_PER_CHECK 10
#define UNUSED_CHECKS_TO_FORGET 3
#define NO_MORE_TABLES (~0U)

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

const struct file_names *files_names(struct files *files, struct code_file *file,
				     const struct origin *origin)
{
	if (!file->shared)
		job_queue_ask(files, &file->for_names, JOB_NAMES, 0, origin);
	return file->shared ? &file->shared->names : NULL;
}

const struct symbol_table *files_variables(struct files *files, struct code_file *file,
					   const struct origin *origin)
{
	if (!file->has_variables)
		job_queue_ask(files, &file->for_names, JOB_VARIABLES, 0, origin);
	return file->has_variables ? &file->variables : NULL;
}

const struct jit_tables *files_jit_tables(struct files *files, struct code_file *file,
					  const struct origin *origin)
{
	if (file->jitdump->read_at > origin->time)
		return &file->jitdump->tables;
	job_queue_ask(files, &file->for_tables, JOB_JIT_TABLES, 0, origin);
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
	job_queue_ask(files, &file->for_tables, JOB_TABLE, index, origin);
	/* They are needed next, and by then the file may be gone. */
	files_names(files, file, origin);
	return NULL;
}

const u8 *files_code(struct files *files, struct code_file *file, u32 index,
		     const struct origin *origin)
{
	if (index < file->parts.count && file->parts.items[index].code)
		return file->parts.items[index].code;
	job_queue_ask(files, &file->for_tables, JOB_CODE, index, origin);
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

void files_work_on_queue(struct files *files)
{
	for (; files->queue.count; vector_shift(&files->queue)) {
		struct code_file *file = files->queue.items[0];
		struct job_queue *queue = &file->for_tables;

		while (has_part(file, file->next_table))
			file->next_table++;
		if (!files->tables_are_full && !queue->is_out_of_reach &&
		    file->next_table != NO_MORE_TABLES) {
			if (!queue->jobs.count)
				job_queue_add(files, queue, JOB_NEXT_TABLE, file->next_table,
					      &file->queued_from);
			return;
		}
		if (!queue->is_in_use)
			job_queue_close_if_idle(files, queue);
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
	files_work_on_queue(files);
}

void files_queue_first(struct files *files, u32 id, const struct origin *origin)
{
	struct code_file **queue;
	size_t last;

	files_queue(files, id, origin);
	queue = files->queue.items;
	last = files->queue.count - 1;
	if (!files->queue.count || queue[last]->id != id)
		return;
	memmove(queue + 1, queue, last * sizeof(queue[0]));
	queue[0] = files_get(files, id);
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

void files_take_result(struct files *files, struct code_file *file, enum job_kind kind, u64 image,
		       struct job_result *result)
{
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
		job_queue_set_in_reach(files, &files->list.items[i]->for_names);
		job_queue_set_in_reach(files, &files->list.items[i]->for_tables);
	}
	runtimes_sweep(&files->runtimes);
	if (++files->sweeps % SWEEPS_PER_CHECK == 0)
		forget_unknown_files(files);
}

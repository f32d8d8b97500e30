// SPDX-License-Identifier: GPL-2.0
#include "record/catalog.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gnu/libc-version.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_REFUSED_FILES 8
#define SMALL_CODE_BYTES (4 * TABLE_SPAN)
#define SHARE_OF_LISTINGS 200

void catalog_init(struct catalog *catalog, const struct sampler *sampler)
{
	*catalog = (struct catalog){
		.spaces.sampler = sampler,
		.files.sampler = sampler,
		.images.sampler = sampler,
		.images.began = clock_ns(CLOCK_REALTIME),
	};
}

void catalog_end_workers(struct catalog *catalog)
{
	if (catalog->images.worker)
		worker_destroy(catalog->images.worker);
	files_end_workers(&catalog->files);
}

static bool seek_interpreter(struct catalog *catalog, const struct origin *origin)
{
	const struct space *space = origin->space;
	bool has_one = false;

	for (u32 i = 0; space && i < space->count; i++) {
		struct code_file *file =
			space->mappings[i].type == STACKWELL_MAPPING_FILE ?
				files_get(&catalog->files, space->mappings[i].file) :
				NULL;

		if (file && interpreter_is_likely(file->path)) {
			files_names(&catalog->files, file, origin);
			has_one |= file->interpreter.language;
		}
	}
	return has_one;
}

static struct code_file *jitdump_of(struct catalog *catalog, struct image *image)
{
	const struct stackwell_mapping *mapping = &image->job.search.jitdump;

	return mapping->file ? files_of_jitdump(&catalog->files, &image->jitdump_id, mapping) :
			       NULL;
}

/* The module walks by frame pointer until a function that has none has been read of. */
static void read_jitdump(struct catalog *catalog, struct image *image)
{
	struct code_file *file = jitdump_of(catalog, image);
	struct origin origin = image->job.origin;

	origin.time = now_ns();
	if (file)
		files_jit_tables(&catalog->files, file, &origin);
}

/*
 * A runtime announces its jitdump file by mapping it as code. Its own file may be in no stack until
 * it has a recipe.
 */
static struct image *find_image(struct catalog *catalog, const struct origin *origin)
{
	struct image *image = images_get(&catalog->images, origin);
	const struct space *space = origin->space;

	if (!space || image->searched_space == space->id)
		return image;
	image->searched_space = space->id;
	if (catalog->files.sampler->config.flags & STACKWELL_RUNTIMES)
		seek_interpreter(catalog, origin);
	for (u32 i = 0; i < space->count && !image->job.search.jitdump.file; i++) {
		const struct stackwell_mapping *mapping = &space->mappings[i];
		const struct code_file *file;

		if (mapping->type != STACKWELL_MAPPING_FILE || mapping->offset)
			continue;
		file = files_get(&catalog->files, mapping->file);
		if (file && !fnmatch("*/jit-[0-9]*.dump*", file->path, 0)) {
			images_add_jitdump(&catalog->images, image, mapping);
			read_jitdump(catalog, image);
		}
	}
	return image;
}

static void note_refusal(struct catalog *catalog, const struct code_file *file)
{
	for (size_t i = 0; i < catalog->refused.count; i++) {
		if (!strcmp(catalog->refused.items[i].path, file->path))
			return;
	}
	if (catalog->refused.count < MAX_REFUSED_FILES)
		*vector_push(&catalog->refused) =
			(struct refused_file){ xstrdup(file->path), file->interpreter };
}

void catalog_explain_interpreters(const struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->refused.count; i++)
		interpreter_explain(&catalog->refused.items[i].interpreter,
				    catalog->refused.items[i].path);
}

void catalog_note_refusals(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->files.list.count; i++) {
		if (catalog->files.list.items[i]->interpreter.refusal)
			note_refusal(catalog, catalog->files.list.items[i]);
	}
}

void catalog_explain_new_refusals(struct catalog *catalog)
{
	while (catalog->nr_explained < catalog->refused.count) {
		const struct refused_file *file = &catalog->refused.items[catalog->nr_explained++];

		interpreter_explain(&file->interpreter, file->path);
	}
}

static void note_interpreter(struct catalog *catalog, const struct code_file *file)
{
	struct hints *hints = &catalog->images.hints;
	bool *kinds = file->interpreter.refusal ? hints->lacks_recipe : hints->has_recipe;

	kinds[RUNTIME_JVM] |= file->interpreter.language == LANGUAGE_JAVA;
	kinds[RUNTIME_NODE] |= file->interpreter.language == LANGUAGE_JAVASCRIPT;
	if (file->interpreter.refusal)
		note_refusal(catalog, file);
}

static struct code_address in_file(struct catalog *catalog, u32 id, u64 offset,
				   const struct origin *origin)
{
	struct code_file *file = files_get(&catalog->files, id);

	if (!file)
		return (struct code_address){ .offset = offset };
	if (file->interpreter.language)
		note_interpreter(catalog, file);
	if (!file->shared)
		hints_add_file(&catalog->images.hints, file->path, origin->pid);
	return (struct code_address){ file, files_names(&catalog->files, file, origin),
				      .offset = offset };
}

/* A plain address is in generated code, or was sampled before the module knew its mapping. */
struct code_address catalog_find_frame(struct catalog *catalog, u64 word, bool is_return,
				       const struct origin *origin)
{
	struct code_address code = { .offset = word }, found;
	const struct stackwell_mapping *mapping;

	if (word & STACKWELL_FRAME_IN_FILE)
		return in_file(catalog, STACKWELL_FRAME_FILE(word), STACKWELL_FRAME_OFFSET(word),
			       origin);
	if (!origin->space_id && origin->image)
		code.image = find_image(catalog, origin);
	mapping = origin->space ? space_search(origin->space, word - is_return) : NULL;
	if (!mapping || mapping->start > word - is_return ||
	    mapping->type == STACKWELL_MAPPING_RETURN_PROBE)
		return code;
	if (mapping->type != STACKWELL_MAPPING_FILE) {
		code.image = find_image(catalog, origin);
		return code;
	}
	found = in_file(catalog, mapping->file, word - mapping->start + mapping->offset, origin);
	return found.file ? found : code;
}

const struct job_queue *catalog_find_function(struct catalog *catalog, struct code_address *code,
					      bool is_return, const struct origin *origin)
{
	u64 inside = code->offset - is_return, base;
	const struct excerpt *excerpt;
	const struct file_part *part;

	code->names = files_names(&catalog->files, code->file, origin);
	if (!code->names)
		return if_awaited(&code->file->for_names);
	base = file_names_base(code->names, inside);
	code->has_function = file_names_find(&code->names->symbols, base, inside, &code->function);
	if (code->has_function || inside != STACKWELL_FRAME_OFFSET(inside))
		return NULL;
	part = files_part(&catalog->files, code->file, inside >> STACKWELL_TABLE_SHIFT, origin);
	if (!part)
		return if_awaited(&code->file->for_tables);
	excerpt = excerpts_find(&part->excerpts, inside);
	if (excerpt) {
		code->file = files_of_excerpt(&catalog->files, code->file, excerpt);
		code->offset += excerpt->offset - excerpt->start;
		return catalog_find_function(catalog, code, is_return, origin);
	}
	code->has_function = file_names_find(&part->functions, base, inside, &code->function);
	return NULL;
}

const struct stackwell_rule *catalog_find_rule(struct catalog *catalog, u64 word,
					       const struct origin *origin,
					       const struct job_queue **awaited)
{
	struct files *files = &catalog->files;
	const struct file_part *part;
	struct code_file *file;

	file = word & STACKWELL_FRAME_IN_FILE ? files_get(files, STACKWELL_FRAME_FILE(word)) : NULL;
	if (!file)
		return NULL;
	part = files_part(files, file, STACKWELL_FRAME_OFFSET(word) >> STACKWELL_TABLE_SHIFT,
			  origin);
	if (!part)
		*awaited = *awaited ?: if_awaited(&file->for_tables);
	return part ? table_lookup(part->table, word) : NULL;
}

const struct job_queue *catalog_find_generated_rule(struct catalog *catalog, u64 address,
						    const struct origin *origin,
						    struct stackwell_rule *rule)
{
	struct code_file *file =
		origin->image ? jitdump_of(catalog, find_image(catalog, origin)) : NULL;
	const struct stackwell_rule *found;
	const struct jit_tables *tables;

	if (!file || (file->jitdump->read_at && !file->jitdump->progress.is_needed))
		return NULL;
	tables = files_jit_tables(&catalog->files, file, origin);
	if (!tables)
		return if_awaited(&file->for_tables);
	found = jit_tables_find(tables, address, origin->time);
	if (found)
		*rule = *found;
	return NULL;
}

/* A file's data follows its code. */
struct code_address catalog_find_data(struct catalog *catalog, u64 address,
				      const struct origin *origin, u64 *code_offset)
{
	const struct space *space = origin->space;
	const struct stackwell_mapping *code;

	if (!space)
		return (struct code_address){ 0 };
	code = space_search(space, address) ?: space->mappings + space->count;
	if (code == space->mappings || (--code)->type != STACKWELL_MAPPING_FILE)
		return (struct code_address){ 0 };
	*code_offset = code->offset;
	return in_file(catalog, code->file, address - code->start + code->offset, origin);
}

void catalog_note_generated_code(struct catalog *catalog, const struct origin *origin)
{
	for (u32 i = 0; origin->space && i < origin->space->count; i++) {
		if (origin->space->mappings[i].type == STACKWELL_MAPPING_ANONYMOUS) {
			find_image(catalog, origin);
			return;
		}
	}
}

void catalog_queue_space(struct catalog *catalog, const struct origin *origin)
{
	for (u32 i = 0; origin->space && i < origin->space->count; i++) {
		if (origin->space->mappings[i].type == STACKWELL_MAPPING_FILE)
			files_queue(&catalog->files, origin->space->mappings[i].file, origin);
	}
}

void catalog_queue_thread(struct catalog *catalog, u32 tid)
{
	struct origin origin = { .pid = tid, .space = spaces_snapshot(&catalog->spaces, tid) };

	if (!origin.space)
		return;
	origin.space_id = origin.space->id;
	/* Only a 32-bit process, of whichever kind, has its stack down there. */
	origin.isa = origin.space->stack_start >> 32 ? STACKWELL_ISA_NONE : STACKWELL_ISA_I386;
	catalog_queue_space(catalog, &origin);
}

void catalog_queue_small_files(struct catalog *catalog, const struct origin *sampled)
{
	struct origin origin = { .pid = sampled->pid, .isa = sampled->isa };
	u64 began = now_ns();

	if (!pacer_allows(&catalog->listings, 0))
		return;
	origin.space = spaces_snapshot(&catalog->spaces, origin.pid);
	pacer_charge(&catalog->listings, now_ns() - began, SHARE_OF_LISTINGS);
	for (u32 i = 0; origin.space && i < origin.space->count; i++) {
		const struct stackwell_mapping *mapping = &origin.space->mappings[i];

		origin.space_id = origin.space->id;
		if (mapping->type == STACKWELL_MAPPING_FILE &&
		    mapping->offset + mapping->end - mapping->start <= SMALL_CODE_BYTES)
			files_queue_first(&catalog->files, mapping->file, &origin);
	}
}

bool catalog_seek_interpreter(struct catalog *catalog, u32 pid)
{
	const struct origin origin = { .pid = pid,
				       .space = spaces_snapshot(&catalog->spaces, pid) };

	return seek_interpreter(catalog, &origin);
}

/* The module gives ids only to files that are mapped as code, and then holds them for a while. */
void catalog_seek_interpreter_in(struct catalog *catalog, const char *path)
{
	AUTO_CLOSE int fd = interpreter_is_likely(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	void *mapped = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	struct origin origin = { 0 };

	if (mapped == MAP_FAILED)
		return;
	origin.space = spaces_snapshot(&catalog->spaces, getpid());
	munmap(mapped, 1);
	seek_interpreter(catalog, &origin);
}

bool catalog_may_name_code(const struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->files.list.count; i++) {
		const struct code_file *file = catalog->files.list.items[i];
		const struct known_interpreter *known =
			runtimes_of_file(&catalog->files.runtimes, file->id);

		if (known ? known->recipe->flags & STACKWELL_RECIPE_NAMES_CODE :
			    if_awaited(&file->for_names) && interpreter_is_likely(file->path))
			return true;
	}
	return false;
}

void catalog_queue_c_library(struct catalog *catalog)
{
	const u64 addresses[] = { (uintptr_t)gnu_get_libc_version, getauxval(AT_BASE),
				  getauxval(AT_SYSINFO_EHDR) };
	const struct space *own = spaces_snapshot(&catalog->spaces, getpid());

	for (size_t i = 0; own && i < ARRAY_SIZE(addresses); i++) {
		const struct stackwell_mapping *mapping = space_search(own, addresses[i]);

		if (mapping && mapping->type == STACKWELL_MAPPING_FILE)
			files_queue(&catalog->files, mapping->file, &(struct origin){ 0 });
	}
}

void catalog_sweep(struct catalog *catalog)
{
	spaces_forget(&catalog->spaces);
	images_sweep(&catalog->images);
	files_sweep(&catalog->files);
	for (size_t i = 0; i < catalog->images.list.count; i++) {
		if (!catalog->images.list.items[i].is_over)
			read_jitdump(catalog, &catalog->images.list.items[i]);
	}
}

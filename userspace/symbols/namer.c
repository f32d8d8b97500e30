// SPDX-License-Identifier: GPL-2.0
#include "symbols/namer.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbols/file_names.h"
#include "symbols/jit/hints.h"
#include "symbols/kernel/names.h"

#define VDSO_NAME "[vdso]"
#define DELETED " (deleted)"
#define SHARE_OF_JIT_SEARCHES 50
#define JIT_MEMORY (8U << 20)
#define JIT_CREDIT_NS (10 * NSEC_PER_SEC)

/* An object's number, which holds for one epoch. */
struct numbered {
	u32 number;
	u32 epoch;
};

struct code_source {
	struct object object;
	size_t index; /* in namer->sources */
	bool is_dropped;

	struct file_names *file; /* or NULL */
	struct jit_process *process; /* or NULL */
	struct runtime runtime;
	/*
	 * One for each of the file's code segments, whose offsets and addresses may differ by
	 * different amounts; and at least one.
	 */
	struct numbered numbers[];
};

struct namer {
	struct file_cache files;
	struct kernel_names *kernel;
	VECTOR(struct code_source *) sources;
	struct code_source *own_vdso;
	struct numbered unknown;
	u32 epoch;
	u32 last_location; /* a higher one is new, and has no name yet */
	u64 began; /* CLOCK_REALTIME */
	u64 sampled_at;
	struct pacer jit_searches;
	struct hints hints;
};

struct namer *namer_create(const struct namer_options *options)
{
	struct namer *namer = xcalloc(1, sizeof(*namer));

	namer->epoch = 1;
	namer->began = clock_ns(CLOCK_REALTIME);
	file_cache_init(&namer->files);
	namer->kernel = kernel_names_create(options->kallsyms, options->vmlinux);
	if (options->kernel)
		kernel_names_load(namer->kernel);
	namer->own_vdso = namer_add_file(namer, -1, VDSO_NAME, 0, true);
	return namer;
}

static void remove_source(struct namer *namer, struct code_source *source)
{
	struct code_source *last = namer->sources.items[--namer->sources.count];

	last->index = source->index;
	namer->sources.items[source->index] = last;
	if (source->file)
		file_cache_put(&namer->files, source->file);
	if (source->process) {
		hints_add_process(&namer->hints, &source->runtime,
				  jit_process_naming(source->process));
		jit_process_destroy(source->process);
	}
	free((char *)source->object.path);
	free(source);
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	while (namer->sources.count)
		remove_source(namer, namer->sources.items[namer->sources.count - 1]);
	vector_free(&namer->sources);
	file_cache_deinit(&namer->files);
	kernel_names_destroy(namer->kernel);
	free(namer);
}

void namer_set_time(struct namer *namer, u64 time)
{
	namer->sampled_at = time;
}

static struct code_source *add_source(struct namer *namer, enum object_kind kind, char *path,
				      size_t nr_segments)
{
	struct code_source *source =
		xcalloc(1, sizeof(*source) + MAX(nr_segments, 1) * sizeof(source->numbers[0]));

	source->object.kind = kind;
	source->object.path = path;
	source->index = namer->sources.count;
	*vector_push(&namer->sources) = source;
	return source;
}

/* So that a file is one object, whether it was met before it was deleted or after. */
static char *name_when_mapped(const char *path)
{
	size_t length = strlen(path);

	return xstrndup(path, ends_with(path, length, DELETED) ? length - strlen(DELETED) : length);
}

struct code_source *namer_add_file(struct namer *namer, int fd, const char *path, int pid,
				   bool is_vdso)
{
	int own_vdso = is_vdso && fd < 0 ? open_own_vdso() : -1;
	char *name = is_vdso ? xstrdup(VDSO_NAME) : name_when_mapped(path);
	struct file_names *file = file_cache_get(&namer->files, MAX(fd, own_vdso), name, pid);
	struct code_source *source = add_source(namer, is_vdso ? OBJECT_VDSO : OBJECT_FILE, name,
						file ? file->code.list.count : 0);

	if (own_vdso >= 0)
		close(own_vdso);
	hints_add_file(&namer->hints, name);
	source->file = file;
	if (file) {
		memcpy(source->object.build_id, file->id.bytes, file->id.size);
		source->object.build_id_size = file->id.size;
		source->object.has_names = file->has_names;
	}
	return source;
}

struct code_source *namer_add_process(struct namer *namer, int pid, u64 image)
{
	struct code_source *source = add_source(namer, OBJECT_JIT, xasprintf("[JIT %d]", pid), 0);

	source->object.base = image;
	source->process = jit_process_create(pid, image, namer->began, namer->sampled_at);
	source->runtime = runtime_identify(pid);
	return source;
}

void namer_add_jitdump(struct code_source *process, int fd, const char *path)
{
	jit_process_add_jitdump(process->process, fd, path);
}

void namer_drop(struct namer *namer, struct code_source *source)
{
	if (source && source->process)
		source->is_dropped = true;
	else if (source)
		remove_source(namer, source);
}

/* The code segment that has @offset, or else the first; 0 for what has none. */
static size_t segment_index(const struct code_source *source, u64 offset)
{
	size_t index = source->file ? source->file->code.list.count : 0;

	while (index > 1) {
		const struct code_segment *segment = &source->file->code.list.items[--index];

		if (offset - segment->offset < segment->size)
			return index;
	}
	return 0;
}

static u64 base_of(const struct code_source *source, size_t index)
{
	const struct code_segment *segment;

	if (!source->file || !source->file->code.list.count)
		return source->object.base;
	segment = &source->file->code.list.items[index];
	return segment->address - segment->offset;
}

static u32 source_object(struct namer *namer, struct writer *writer, struct code_source *source,
			 size_t index)
{
	struct numbered *numbered = &source->numbers[index];

	if (numbered->epoch != namer->epoch) {
		struct object object = source->object;

		object.base = base_of(source, index);
		*numbered = (struct numbered){ writer_object(writer, &object), namer->epoch };
	}
	return numbered->number;
}

static u32 kernel_object(struct namer *namer, struct writer *writer, struct kernel_part *part)
{
	if (part->epoch != namer->epoch) {
		part->number = writer_object(writer, &part->object);
		part->epoch = namer->epoch;
	}
	return part->number;
}

static bool is_new(struct namer *namer, u32 location)
{
	if (location <= namer->last_location)
		return false;
	namer->last_location = location;
	return true;
}

static u32 unknown_location(struct namer *namer, struct writer *writer, u64 address, bool is_return)
{
	static const struct object unknown = { .kind = OBJECT_UNKNOWN, .path = "[unknown]" };

	if (namer->unknown.epoch != namer->epoch)
		namer->unknown = (struct numbered){ writer_object(writer, &unknown), namer->epoch };
	return writer_location(writer,
			       &(struct location){ namer->unknown.number, is_return, address });
}

u32 namer_location(struct namer *namer, struct writer *writer, struct code_source *source,
		   u64 offset, bool is_return)
{
	struct location location = { .is_return = is_return, .offset = offset };
	u64 inside = offset - is_return, base;
	struct symbol symbol;
	size_t index;
	u32 number;

	if (!source)
		return unknown_location(namer, writer, offset, is_return);
	index = segment_index(source, inside);
	location.object = source_object(namer, writer, source, index);
	number = writer_location(writer, &location);
	if (!is_new(namer, number))
		return number;

	base = base_of(source, index);
	if (source->process)
		jit_process_add_address(source->process, inside);
	else if (source->file &&
		 table_store_find(namer->files.store, source->file->table, inside + base, &symbol))
		writer_name(writer, number,
			    &(struct function_name){ symbol.name, symbol.start - base, false });
	return number;
}

u32 namer_kernel_location(struct namer *namer, struct writer *writer, u64 address, bool is_return)
{
	struct kernel_part *part =
		kernel_names_part(namer->kernel, address - is_return, namer->sampled_at);
	struct location location = { kernel_object(namer, writer, part), is_return, address };
	u32 number = writer_location(writer, &location);
	struct function_name function;

	if (is_new(namer, number) &&
	    kernel_names_function(namer->kernel, part, address - is_return, &function))
		writer_name(writer, number, &function);
	return number;
}

bool namer_kernel_is_fixed(const struct namer *namer, u64 address)
{
	return kernel_names_is_fixed(namer->kernel, address);
}

u32 namer_kernel_variable(struct namer *namer, struct writer *writer, u64 address)
{
	struct function_name variable;
	struct kernel_part *part = kernel_names_variable(namer->kernel, address, &variable);
	u32 number;

	if (!part)
		return 0;
	number = writer_location(
		writer, &(struct location){ kernel_object(namer, writer, part), false, address });
	if (is_new(namer, number))
		writer_name(writer, number, &variable);
	return number;
}

u32 namer_file_variable(struct namer *namer, struct writer *writer, struct code_source *source,
			const struct symbol_table *variables, u64 offset, u64 distance)
{
	struct location location = { .offset = offset + distance };
	size_t index = segment_index(source, offset);
	u64 base = base_of(source, index);
	struct symbol variable;
	u32 number;

	if (!symbol_table_find(variables, location.offset + base, &variable))
		return 0;
	location.object = source_object(namer, writer, source, index);
	number = writer_location(writer, &location);
	if (is_new(namer, number))
		writer_name(writer, number,
			    &(struct function_name){ variable.name, variable.start - base, false });
	return number;
}

static void bound_processes(struct namer *namer)
{
	size_t size = 0, count = 0;

	for (size_t i = 0; i < namer->sources.count; i++) {
		const struct jit_process *process = namer->sources.items[i]->process;

		size += process ? jit_process_size(process) : 0;
		count += process != NULL;
	}
	if (size <= JIT_MEMORY)
		return;
	for (size_t i = 0; i < namer->sources.count; i++) {
		if (namer->sources.items[i]->process)
			jit_process_shrink(namer->sources.items[i]->process,
					   JIT_MEMORY / 2 / MAX(count, 1));
	}
}

void namer_flush(struct namer *namer, struct writer *writer, bool last)
{
	bool may_search = last || pacer_allows(&namer->jit_searches, JIT_CREDIT_NS);

	kernel_names_update(namer->kernel);
	kernel_object(namer, writer, kernel_names_image(namer->kernel));
	source_object(namer, writer, namer->own_vdso, 0);

	pacer_begin(&namer->jit_searches);
	for (size_t i = namer->sources.count; i--;) {
		struct code_source *source = namer->sources.items[i];

		if (source->process && (may_search || source->is_dropped))
			jit_process_update(source->process, writer, namer->epoch,
					   last || source->is_dropped);
		if (source->is_dropped)
			remove_source(namer, source);
	}
	pacer_end(&namer->jit_searches, SHARE_OF_JIT_SEARCHES);
	bound_processes(namer);
}

void namer_next_epoch(struct namer *namer)
{
	namer->epoch++;
	namer->last_location = 0;
}

void namer_print_hints(const struct namer *namer)
{
	struct hints hints = namer->hints;

	for (size_t i = 0; i < namer->sources.count; i++) {
		const struct code_source *source = namer->sources.items[i];

		if (source->process)
			hints_add_process(&hints, &source->runtime,
					  jit_process_naming(source->process));
	}
	hints_print(&hints);
}

// SPDX-License-Identifier: GPL-2.0
#include "record/excerpts.h"

#include "record/process_memory.h"
#include "unwind/canvas.h"

#define MAX_SEGMENTS 8
#define COMPARED_BYTES 512

const struct excerpt *excerpts_find(const struct excerpts *excerpts, u64 offset)
{
	for (size_t i = 0; i < excerpts->list.count; i++) {
		if (offset - excerpts->list.items[i].start < excerpts->list.items[i].size)
			return &excerpts->list.items[i];
	}
	return NULL;
}

void excerpt_source_close(struct excerpt_source *source)
{
	compiler_close(source->compiler);
	source->compiler = NULL;
	vector_free(&source->all.list);
}

/* Takes over @fd. Each excerpt is @model, and starts at its segment's address. */
static void open_source(struct excerpt_source *source, int fd, const char *path,
			struct excerpt model)
{
	AUTO_FREE struct code_segments code = { 0 };
	Elf *elf = elf_file_begin(fd);

	if (elf)
		elf_file_code_segments(elf, &code);
	elf_end(elf);
	excerpt_source_close(source);
	source->compiler = compiler_open(fd, path);
	for (size_t i = 0; i < MIN(code.list.count, MAX_SEGMENTS); i++) {
		model.start = code.list.items[i].address;
		model.size = code.list.items[i].size;
		model.offset = code.list.items[i].offset;
		if (!((model.size | model.offset) >> STACKWELL_FRAME_OFFSET_BITS))
			*vector_push(&source->all.list) = model;
	}
}

static struct canvas *canvas_for_table(u32 index)
{
	struct canvas *canvas = canvas_create();

	canvas->start = (u64)index * TABLE_SPAN;
	canvas->end = canvas->start + TABLE_SPAN;
	return canvas;
}

/*
 * Paints the @size bytes from @offset in @compiler's file, which lie in one table, from @start on.
 */
static void paint_rows(struct canvas *canvas, u64 start, u64 size, struct compiler *compiler,
		       u64 offset)
{
	AUTO_FREE struct table *table = compiler_table(compiler, offset / TABLE_SPAN);
	const struct stackwell_row *rows = table_rows(table);
	u64 first = offset % TABLE_SPAN;

	for (u32 i = 0; i < table->nr_rows; i++) {
		u64 from = MAX(rows[i].offset, first);
		u64 to =
			MIN(i + 1 < table->nr_rows ? rows[i + 1].offset : TABLE_SPAN, first + size);

		if (from < to)
			canvas_paint(canvas, start + from - first, start + to - first,
				     &table->rules[rows[i].rule]);
	}
}

static void paint_source(struct canvas *canvas, const struct excerpt_source *source,
			 struct excerpts *found)
{
	for (size_t i = 0; i < source->all.list.count; i++) {
		const struct excerpt *excerpt = &source->all.list.items[i];
		u64 start = MAX(excerpt->start, canvas->start);
		u64 end = MIN(excerpt->start + excerpt->size, canvas->end);

		if (start < end)
			*vector_push(&found->list) = *excerpt;
		for (u64 size; start < end; start += size) {
			u64 offset = start - excerpt->start + excerpt->offset;

			size = MIN(end - start, TABLE_SPAN - offset % TABLE_SPAN);
			paint_rows(canvas, start, size, source->compiler, offset);
		}
	}
}

static void open_inner(struct excerpt_source *source, int fd, u64 at)
{
	struct excerpt model = { .elf_at = at };

	inner_file_name(fd, at, model.name);
	open_source(source, inner_file_copy(fd, at), NULL, model);
	for (size_t i = 0; i < source->all.list.count; i++)
		source->all.list.items[i].start = at + source->all.list.items[i].offset;
}

struct table *excerpts_of_inner_files(struct excerpt_source *source, int fd, u32 index,
				      struct excerpts *found)
{
	struct canvas *canvas = canvas_for_table(index);

	if (excerpts_find(&source->all, canvas->start) &&
	    excerpts_find(&source->all, canvas->end - 1)) {
		paint_source(canvas, source, found);
		return canvas_finish(canvas);
	}
	for (u64 at = canvas->end; at > canvas->start && (at = inner_file_before(fd, at));) {
		open_inner(source, fd, at);
		paint_source(canvas, source, found);
	}
	return canvas_finish(canvas);
}

struct table *excerpts_of_moved_code(struct excerpt_source *source, u32 index,
				     struct excerpts *found)
{
	struct canvas *canvas = canvas_for_table(index);

	paint_source(canvas, source, found);
	return canvas_finish(canvas);
}

void excerpts_read(const struct excerpt_source *source, int fd, u32 index, u8 *to)
{
	u64 first = (u64)index * TABLE_SPAN;

	for (size_t i = 0; i < source->all.list.count; i++) {
		const struct excerpt *excerpt = &source->all.list.items[i];
		u64 start = MAX(excerpt->start, first);
		u64 end = MIN(excerpt->start + excerpt->size, first + TABLE_SPAN);

		if (start < end && pread(fd, to + start - first, end - start,
					 (off_t)(start - excerpt->start + excerpt->offset)) < 0)
			return;
	}
}

/* A packed program unpacks itself into the place of its code. Breakpoints change a few bytes. */
static bool is_other_code(const struct excerpt_source *source, int fd, u32 pid,
			  const struct stackwell_mapping *mapping)
{
	u64 start = MAX(mapping->offset, source->all.list.items[0].start);
	u64 address = mapping->start + start - mapping->offset;
	const struct excerpt *excerpt = excerpts_find(&source->all, start);
	u8 running[COMPARED_BYTES], stored[COMPARED_BYTES];
	size_t size, changed = 0;

	if (!excerpt)
		return true;
	start -= excerpt->start;
	size = MIN(COMPARED_BYTES, excerpt->size - start);
	if (!process_memory_exists(pid, address) ||
	    !process_memory_read(pid, address, running, size) ||
	    pread(fd, stored, size, (off_t)(excerpt->offset + start)) != (ssize_t)size)
		return false;
	for (size_t i = 0; i < size; i++)
		changed += running[i] != stored[i];
	return changed > size / 2;
}

void excerpt_source_open_moved(struct excerpt_source *source, int fd, const char *path,
			       const struct sampler *sampler, u32 id, const struct origin *origin)
{
	struct spaces spaces = { .sampler = sampler };
	const struct space *space;
	u64 first_page;

	open_source(source, dup(fd), path, (struct excerpt){ 0 });
	if (!source->all.list.count)
		return;
	first_page = source->all.list.items[0].start & -sysconf(_SC_PAGESIZE);
	for (size_t i = 0; i < source->all.list.count; i++)
		source->all.list.items[i].start -= first_page;
	space = spaces_snapshot(&spaces, origin->pid);
	for (u32 i = 0; space && i < space->count; i++) {
		if (space->mappings[i].file != id)
			continue;
		if (is_other_code(source, fd, origin->pid, &space->mappings[i]))
			source->all.list.count = 0;
		break;
	}
	spaces_forget(&spaces);
}

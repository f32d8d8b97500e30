// SPDX-License-Identifier: GPL-2.0
#include "record/tables.h"

#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"

static void load(struct tables *tables, const struct code_file *file, u32 index,
		 const struct table *table)
{
	struct stackwell_table request = {
		.size = sizeof(request),
		.file = file->id,
		.index = index,
		.nr_rows = table->nr_rows,
		.nr_rules = table->nr_rules,
		.rows = (uintptr_t)table_rows(table),
		.rules = (uintptr_t)table->rules,
	};

	if (!tables->module_wants_them ||
	    !ioctl(tables->files->spaces->device, STACKWELL_IOC_LOAD_TABLE, &request))
		return;
	if (tables->is_full || (errno != EDQUOT && errno != ENOMEM))
		return;
	tables->is_full = true;
	warning("no room for the unwind tables of %s, so stacks through it are copied, and deep ones cut; %s",
		file->path, errno == EDQUOT ? "raise --table-memory" : "kernel memory has run out");
}

static struct table **table_slot(struct code_file *file, u32 index)
{
	while (file->tables.count <= index)
		*vector_push(&file->tables) = NULL;
	return &file->tables.items[index];
}

/* Where a file cannot be opened, its tables say for good that nothing is known. */
static bool may_open_later(int error)
{
	return error == EMFILE || error == ENFILE || error == ENOMEM || error == EINTR;
}

static bool open_compiler(struct tables *tables, struct code_file *file)
{
	file->is_in_use = true;
	if (!file->compiler) {
		int fd = code_file_open(tables->files, file);

		file->error = fd < 0 ? errno : 0;
		if (!may_open_later(file->error))
			file->compiler = compiler_open(fd, file->path);
	}
	return file->compiler;
}

static void compile(struct tables *tables, struct code_file *file, u32 index)
{
	struct table **slot = table_slot(file, index);

	if (*slot || !open_compiler(tables, file))
		return;
	*slot = compiler_table(file->compiler, index);
	load(tables, file, index, *slot);
}

const struct table *tables_get(struct tables *tables, u32 id, u32 index,
			       const struct origin *origin)
{
	struct code_file *file = code_files_get(tables->files, id, origin);

	if (!file)
		return NULL;
	compile(tables, file, index);
	return file->tables.items[index];
}

static void queue_file(struct tables *tables, u32 id, const struct origin *origin)
{
	struct code_file *file = code_files_get(tables->files, id, origin);

	if (!file || file->was_queued)
		return;
	*vector_push(&tables->queue) = file;
	file->is_queued = true;
	file->was_queued = true;
}

void tables_queue_space(struct tables *tables, const struct space *space,
			const struct origin *origin)
{
	for (u32 i = 0; tables->module_wants_them && i < space->count; i++) {
		if (space->mappings[i].type == STACKWELL_MAPPING_FILE)
			queue_file(tables, space->mappings[i].file, origin);
	}
}

/* The module gives ids only to files that some process maps, so we map the program ourselves. */
void tables_queue_program(struct tables *tables, const char *program)
{
	int fd = open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	void *mapped = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	const u64 addresses[] = { (uintptr_t)mapped, (uintptr_t)gnu_get_libc_version,
				  getauxval(AT_BASE), getauxval(AT_SYSINFO_EHDR) };
	const struct space *own = spaces_snapshot(tables->files->spaces, getpid());

	for (size_t i = 0; own && tables->module_wants_them && i < ARRAY_SIZE(addresses); i++) {
		const struct stackwell_mapping *mapping = space_search(own, addresses[i]);

		if (mapping && mapping->type == STACKWELL_MAPPING_FILE)
			queue_file(tables, mapping->file, &(struct origin){ 0 });
	}
	if (mapped != MAP_FAILED)
		munmap(mapped, 1);
	if (fd >= 0)
		close(fd);
}

/* Returns whether there was a table left. */
static bool compile_next(struct tables *tables, struct code_file *file)
{
	if (!tables->module_wants_them || tables->is_full || !open_compiler(tables, file) ||
	    !compiler_next_table(file->compiler, &file->next_table))
		return false;
	compile(tables, file, file->next_table++);
	return true;
}

void tables_work(struct tables *tables, u64 ns)
{
	u64 deadline = now_ns() + ns;
	size_t done = 0;

	while (done < tables->queue.count && now_ns() < deadline) {
		struct code_file *file = tables->queue.items[done];

		if (compile_next(tables, file))
			continue;
		compiler_close(file->compiler);
		file->compiler = NULL;
		file->is_queued = false;
		done++;
	}
	tables->queue.count -= done;
	if (done)
		memmove(tables->queue.items, tables->queue.items + done,
			tables->queue.count * sizeof(struct code_file *));
}

void tables_free(struct tables *tables)
{
	vector_free(&tables->queue);
}

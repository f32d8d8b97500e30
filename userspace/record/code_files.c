// SPDX-License-Identifier: GPL-2.0
#include "record/code_files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "elf/variables.h"
#include "record/vdso.h"

#define UNUSED_CHECKS_TO_FORGET 3

static struct code_file *add_file(struct code_files *files, u32 id, const struct origin *origin)
{
	char path[PATH_MAX + 1];
	struct stackwell_file request = {
		.size = sizeof(request),
		.id = id,
		.path = (uintptr_t)path,
		.path_size = sizeof(path),
	};
	struct code_file *file;
	int vdso = -1;

	path[0] = '\0';
	if (ioctl(files->spaces->device, STACKWELL_IOC_FILE, &request))
		return NULL;
	if (request.flags & STACKWELL_FILE_VDSO) {
		vdso = vdso_copy(files->spaces, id, origin);
		/* The next process that has it may live longer. */
		if (vdso < 0)
			return NULL;
	}
	file = xcalloc(1, sizeof(*file));
	file->id = id;
	file->path = xstrdup(path);
	file->is_vdso = vdso >= 0;
	file->vdso_copy = vdso;
	*vector_push(&files->list) = file;
	*map_slot(&files->by_id, id, 0) = files->list.count;
	return file;
}

struct code_file *code_files_get(struct code_files *files, u32 id, const struct origin *origin)
{
	u32 number = map_get(&files->by_id, id, 0);

	if (!number)
		return add_file(files, id, origin);
	files->list.items[number - 1]->unused_checks = 0;
	return files->list.items[number - 1];
}

int code_file_open(const struct code_files *files, const struct code_file *file)
{
	struct stackwell_file request = {
		.size = sizeof(request),
		.id = file->id,
		.flags = STACKWELL_FILE_OPEN,
	};

	if (file->is_vdso)
		return fcntl(file->vdso_copy, F_DUPFD_CLOEXEC, 0);
	return ioctl(files->spaces->device, STACKWELL_IOC_FILE, &request) ? -1 : request.fd;
}

struct code_source *code_file_source(struct code_files *files, struct code_file *file, u32 pid)
{
	if (!file->source) {
		int fd = code_file_open(files, file);

		file->source = namer_add_file(files->namer, fd, file->path, pid, file->is_vdso);
		if (fd >= 0)
			close(fd);
	}
	return file->source;
}

/* A file's data follows its code. */
u32 code_files_variable(struct code_files *files, struct writer *writer, u64 address,
			const struct origin *origin)
{
	const struct space *space = spaces_get(files->spaces, origin->space);
	const struct stackwell_mapping *code;
	struct code_file *file;

	if (!space)
		return 0;
	code = space_search(space, address) ?: space->mappings + space->count;
	if (code == space->mappings || (--code)->type != STACKWELL_MAPPING_FILE)
		return 0;
	file = code_files_get(files, code->file, origin);
	if (!file)
		return 0;
	if (!file->has_read_variables)
		variables_read(&file->variables, code_file_open(files, file));
	file->has_read_variables = true;
	return namer_file_variable(files->namer, writer, code_file_source(files, file, origin->pid),
				   &file->variables, code->offset, address - code->start);
}

static void destroy_file(struct code_files *files, struct code_file *file)
{
	namer_drop(files->namer, file->source);
	symbol_table_free(&file->variables);
	compiler_close(file->compiler);
	for (size_t i = 0; i < file->tables.count; i++)
		free(file->tables.items[i]);
	vector_free(&file->tables);
	if (file->is_vdso)
		close(file->vdso_copy);
	free(file->path);
	free(file);
}

bool code_files_close_idle(struct code_files *files)
{
	bool any_is_open = false;

	for (size_t i = 0; i < files->list.count; i++) {
		struct code_file *file = files->list.items[i];

		if (!file->is_in_use) {
			compiler_close(file->compiler);
			file->compiler = NULL;
		}
		any_is_open |= file->is_in_use;
		file->is_in_use = false;
	}
	return any_is_open;
}

static bool is_known(const struct code_files *files, const struct code_file *file)
{
	struct stackwell_file request = { .size = sizeof(request), .id = file->id };

	return !ioctl(files->spaces->device, STACKWELL_IOC_FILE, &request);
}

void code_files_sweep(struct code_files *files)
{
	size_t kept = 0;

	map_clear(&files->by_id);
	for (size_t i = 0; i < files->list.count; i++) {
		struct code_file *file = files->list.items[i];

		file->unused_checks = is_known(files, file) ? 0 : file->unused_checks + 1;
		if (file->unused_checks > UNUSED_CHECKS_TO_FORGET && !file->is_queued) {
			destroy_file(files, file);
			continue;
		}
		files->list.items[kept++] = file;
		*map_slot(&files->by_id, file->id, 0) = kept;
	}
	files->list.count = kept;
}

void code_files_free(struct code_files *files)
{
	for (size_t i = 0; i < files->list.count; i++)
		destroy_file(files, files->list.items[i]);
	vector_free(&files->list);
	map_free(&files->by_id);
}

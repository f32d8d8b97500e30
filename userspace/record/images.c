// SPDX-License-Identifier: GPL-2.0
#include "record/images.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>

#include "base/process.h"

/* The module refuses a file that has grown since it was mapped, as a jitdump file keeps doing. */
static int open_jitdump(const struct runs *runs, const struct code_file *file,
			const struct stackwell_mapping *mapping, u32 pid)
{
	int fd = code_file_open(runs->files, file);
	char path[80];

	if (fd >= 0)
		return fd;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%llx-%llx", process_proc_number(pid),
		 mapping->start, mapping->end);
	return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* A runtime announces its jitdump file by mapping it as code. */
static void find_jitdump(struct runs *runs, struct run *run, const struct space *space,
			 const struct origin *origin)
{
	run->searched_space = space->id;
	for (u32 i = 0; i < space->count && !run->has_jitdump; i++) {
		const struct stackwell_mapping *mapping = &space->mappings[i];
		const struct code_file *file;

		if (mapping->type != STACKWELL_MAPPING_FILE || mapping->offset)
			continue;
		file = code_files_get(runs->files, mapping->file, origin);
		if (!file || fnmatch("*/jit-[0-9]*.dump*", file->path, 0))
			continue;
		namer_add_jitdump(run->source, open_jitdump(runs, file, mapping, run->pid),
				  file->path);
		run->has_jitdump = true;
	}
}

static void add_run(struct runs *runs, u64 image, u32 pid)
{
	for (size_t i = 0; i < runs->list.count; i++)
		runs->list.items[i].is_over |= runs->list.items[i].pid == pid;
	*vector_push(&runs->list) = (struct run){
		.image = image,
		.pid = pid,
		.source = namer_add_process(runs->files->namer, pid, image),
	};
}

struct code_source *runs_source(struct runs *runs, const struct space *space,
				const struct origin *origin)
{
	u32 *number = map_slot(&runs->by_image, origin->image, 0);
	struct run *run;

	if (!*number) {
		add_run(runs, origin->image, origin->pid);
		*number = runs->list.count;
	}
	run = &runs->list.items[*number - 1];
	if (space && run->searched_space != space->id)
		find_jitdump(runs, run, space, origin);
	return run->source;
}

void runs_sweep(struct runs *runs)
{
	size_t kept = 0;

	map_clear(&runs->by_image);
	for (size_t i = 0; i < runs->list.count; i++) {
		struct run run = runs->list.items[i];

		if (run.is_over) {
			namer_drop(runs->files->namer, run.source);
			continue;
		}
		/* Pid 0 is a process outside our namespace, of which nothing can be learnt. */
		run.is_over = !run.pid || (kill(run.pid, 0) && errno == ESRCH);
		runs->list.items[kept++] = run;
		*map_slot(&runs->by_image, run.image, 0) = kept;
	}
	runs->list.count = kept;
}

void runs_free(struct runs *runs)
{
	vector_free(&runs->list);
	map_free(&runs->by_image);
}

// SPDX-License-Identifier: GPL-2.0
#include "record/images.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>

#include "base/process.h"

/* The module refuses a file that has grown since it was mapped, as a jitdump file keeps doing. */
static int open_jitdump(const struct images *images, const struct code_file *file,
			const struct stackwell_mapping *mapping, u32 pid)
{
	int fd = code_file_open(images->files, file);
	char path[80];

	if (fd >= 0)
		return fd;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%llx-%llx", process_proc_number(pid),
		 mapping->start, mapping->end);
	return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* A runtime announces its jitdump file by mapping it as code. */
static void find_jitdump(struct images *images, struct image *image, const struct space *space,
			 const struct origin *origin)
{
	image->searched_space = space->id;
	for (u32 i = 0; i < space->count && !image->has_jitdump; i++) {
		const struct stackwell_mapping *mapping = &space->mappings[i];
		const struct code_file *file;

		if (mapping->type != STACKWELL_MAPPING_FILE || mapping->offset)
			continue;
		file = code_files_get(images->files, mapping->file, origin);
		if (!file || fnmatch("*/jit-[0-9]*.dump*", file->path, 0))
			continue;
		namer_add_jitdump(image->source, open_jitdump(images, file, mapping, image->pid),
				  file->path);
		image->has_jitdump = true;
	}
}

static void add_image(struct images *images, u64 id, u32 pid)
{
	for (size_t i = 0; i < images->list.count; i++)
		images->list.items[i].is_over |= images->list.items[i].pid == pid;
	*vector_push(&images->list) = (struct image){
		.id = id,
		.pid = pid,
		.source = namer_add_process(images->files->namer, pid, id),
	};
}

struct code_source *images_source(struct images *images, const struct space *space,
				  const struct origin *origin)
{
	u32 *number = map_slot(&images->by_id, origin->image, 0);
	struct image *image;

	if (!*number) {
		add_image(images, origin->image, origin->pid);
		*number = images->list.count;
	}
	image = &images->list.items[*number - 1];
	if (space && image->searched_space != space->id)
		find_jitdump(images, image, space, origin);
	return image->source;
}

void images_sweep(struct images *images)
{
	size_t kept = 0;

	map_clear(&images->by_id);
	for (size_t i = 0; i < images->list.count; i++) {
		struct image image = images->list.items[i];

		if (image.is_over) {
			namer_drop(images->files->namer, image.source);
			continue;
		}
		/* Pid 0 is a process outside our namespace, of which nothing can be learnt. */
		image.is_over = !image.pid || (kill(image.pid, 0) && errno == ESRCH);
		images->list.items[kept++] = image;
		*map_slot(&images->by_id, image.id, 0) = kept;
	}
	images->list.count = kept;
}

void images_free(struct images *images)
{
	vector_free(&images->list);
	map_free(&images->by_id);
}

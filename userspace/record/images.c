// SPDX-License-Identifier: GPL-2.0
#include "record/images.h"

#include <errno.h>
#include <signal.h>

#define SHARE_OF_SEARCHES 50
#define SEARCH_CREDIT_NS (10 * NSEC_PER_SEC)
#define ADDRESS_MEMORY (8U << 20)

struct image *images_get(struct images *images, const struct origin *origin)
{
	u32 *number = map_slot(&images->by_id, origin->image, 0);

	if (*number)
		return &images->list.items[*number - 1];
	for (size_t i = 0; i < images->list.count; i++)
		images->list.items[i].is_over |= images->list.items[i].pid == origin->pid;
	*vector_push(&images->list) = (struct image){
		.id = origin->image,
		.pid = origin->pid,
		.names =
			jit_process_create(origin->pid, origin->image, images->began, origin->time),
		.runtime = runtime_identify(origin->pid),
	};
	*number = images->list.count;
	return &images->list.items[*number - 1];
}

static void bound_memory(struct images *images)
{
	size_t size = 0;

	for (size_t i = 0; i < images->list.count; i++)
		size += jit_process_size(images->list.items[i].names);
	for (size_t i = 0; size > ADDRESS_MEMORY && i < images->list.count; i++)
		jit_process_shrink(images->list.items[i].names,
				   ADDRESS_MEMORY / 2 / images->list.count);
}

void images_name_code(struct images *images, const struct jit_output *output, bool last)
{
	bool may_search = last || pacer_allows(&images->searches, SEARCH_CREDIT_NS);
	u64 began = own_cpu_ns();
	size_t kept = 0;

	map_clear(&images->by_id);
	for (size_t i = 0; i < images->list.count; i++) {
		struct image image = images->list.items[i];

		if (may_search || image.is_dropped)
			jit_process_update(image.names, output, last || image.is_dropped);
		if (image.is_dropped) {
			hints_add_process(&images->hints, &image.runtime,
					  jit_process_naming(image.names));
			jit_process_destroy(image.names);
			continue;
		}
		images->list.items[kept++] = image;
		*map_slot(&images->by_id, image.id, 0) = kept;
	}
	images->list.count = kept;
	pacer_charge(&images->searches, own_cpu_ns() - began, SHARE_OF_SEARCHES);
	bound_memory(images);
}

void images_sweep(struct images *images)
{
	for (size_t i = 0; i < images->list.count; i++) {
		struct image *image = &images->list.items[i];

		image->is_dropped = image->is_over;
		/* Pid 0 is a process outside our namespace, of which nothing can be learnt. */
		image->is_over |= !image->pid || (kill(image->pid, 0) && errno == ESRCH);
	}
}

void images_print_hints(const struct images *images)
{
	struct hints hints = images->hints;

	for (size_t i = 0; i < images->list.count; i++)
		hints_add_process(&hints, &images->list.items[i].runtime,
				  jit_process_naming(images->list.items[i].names));
	hints_print(&hints);
}

void images_free(struct images *images)
{
	for (size_t i = 0; i < images->list.count; i++)
		jit_process_destroy(images->list.items[i].names);
	vector_free(&images->list);
	map_free(&images->by_id);
}

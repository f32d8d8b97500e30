// SPDX-License-Identifier: GPL-2.0
#include "device/spaces.h"

#include <stdint.h>
#include <string.h>

#include "base/sort.h"

#define USUAL_MAPPINGS 256

static bool describe(struct spaces *spaces, struct stackwell_space *request)
{
	size_t wanted = USUAL_MAPPINGS;

	do {
		vector_reserve(&spaces->scratch, wanted);
		request->count = spaces->scratch.capacity;
		request->mappings = (uintptr_t)spaces->scratch.items;
		if (spaces->sampler->request(spaces->sampler, STACKWELL_IOC_SPACE, request))
			return false;
		wanted = request->count;
	} while (wanted > spaces->scratch.capacity);
	return true;
}

/* A space that the module lacks is stored with an id of 0, so that it is asked for only once. */
static const struct space *fetch(struct spaces *spaces, u32 id, u32 tid)
{
	struct stackwell_space request = { .size = sizeof(request), .id = id, .pid = tid };
	bool exists = describe(spaces, &request);
	size_t bytes = exists ? request.count * sizeof(struct stackwell_mapping) : 0;
	struct space *space = xcalloc(1, sizeof(*space) + bytes);

	if (exists) {
		*space = (struct space){ request.id, request.count, request.image,
					 request.stack_start };
		memcpy(space->mappings, spaces->scratch.items, bytes);
	}
	*vector_push(&spaces->list) = space;
	*map_slot(&spaces->by_id, request.id, 0) = spaces->list.count;
	return exists ? space : NULL;
}

const struct space *spaces_get(struct spaces *spaces, u32 id)
{
	u32 number;

	if (!id)
		return NULL;
	number = map_get(&spaces->by_id, id, 0);
	if (!number)
		return fetch(spaces, id, 0);
	return spaces->list.items[number - 1]->id ? spaces->list.items[number - 1] : NULL;
}

const struct space *spaces_snapshot(struct spaces *spaces, u32 tid)
{
	return fetch(spaces, 0, tid);
}

const struct stackwell_mapping *space_search(const struct space *space, u64 address)
{
	size_t next = count_up_to_address(space->mappings, space->count, sizeof(*space->mappings),
					  address);

	if (next && space->mappings[next - 1].end > address)
		next--;
	return next < space->count ? &space->mappings[next] : NULL;
}

void spaces_forget(struct spaces *spaces)
{
	for (size_t i = 0; i < spaces->list.count; i++)
		free(spaces->list.items[i]);
	vector_free(&spaces->list);
	vector_free(&spaces->scratch);
	map_free(&spaces->by_id);
}

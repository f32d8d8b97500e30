// SPDX-License-Identifier: GPL-2.0
#include "base/map.h"

#include <string.h>

#include "base/alloc.h"

void map_grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 64;
	map->entries = xcalloc(map->capacity, sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++) {
		if (old.entries[i].value)
			*map_probe(map, old.entries[i].key, old.entries[i].subkey) = old.entries[i];
	}
	free(old.entries);
}

void map_clear(struct map *map)
{
	if (map->count)
		memset(map->entries, 0, map->capacity * sizeof(*map->entries));
	map->count = 0;
}

void map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from a pair of integers to a non-zero index. All zeros is an empty one. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/types.h"

struct map_entry {
	u64 key;
	u32 subkey;
	u32 value; /* 0 in a free entry */
};

struct map {
	struct map_entry *entries;
	size_t capacity; /* a power of two */
	size_t count;
};

void map_grow(struct map *map);
void map_clear(struct map *map);
void map_free(struct map *map);

static inline struct map_entry *map_probe(const struct map *map, u64 key, u32 subkey)
{
	u64 hash = (key ^ (key >> 29) ^ ((u64)subkey << 32) ^ subkey) * 0x9e3779b97f4a7c15ULL;

	for (size_t i = hash >> 32;; i++) {
		struct map_entry *entry = &map->entries[i & (map->capacity - 1)];

		if (!entry->value || (entry->key == key && entry->subkey == subkey))
			return entry;
	}
}

/* Returns 0 if the key is absent. */
static inline u32 map_get(const struct map *map, u64 key, u32 subkey)
{
	return map->capacity ? map_probe(map, key, subkey)->value : 0;
}

/* Points to the key's value. Where that is 0 the key is new, and the caller must store one. */
static inline u32 *map_slot(struct map *map, u64 key, u32 subkey)
{
	struct map_entry *entry;

	if (map->count * 4 >= map->capacity * 3)
		map_grow(map);
	entry = map_probe(map, key, subkey);
	if (!entry->value) {
		entry->key = key;
		entry->subkey = subkey;
		map->count++;
	}
	return &entry->value;
}

#endif

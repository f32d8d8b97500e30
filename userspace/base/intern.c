// SPDX-License-Identifier: GPL-2.0
#include "base/intern.h"

#include <string.h>

static u64 hash_bytes(const u8 *bytes, size_t size)
{
	const u64 multiplier = 0x9e3779b97f4a7c15ULL;
	u64 hash = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = (hash ^ word) * multiplier;
		hash ^= hash >> 32;
	}
	for (word = 0; size; size--)
		word = word << 8 | *bytes++;
	return (hash ^ word) * multiplier;
}

u32 intern(struct intern_set *set, const void *bytes, size_t size)
{
	u64 hash = hash_bytes(bytes, size);
	struct interned *string;
	u32 *number;

	for (u32 collisions = 0; *(number = map_slot(&set->by_hash, hash, collisions));
	     collisions++) {
		string = &set->strings.items[*number - 1];
		if (string->size == size && (!size || !memcmp(string->bytes, bytes, size)))
			return *number;
	}
	string = vector_push(&set->strings);
	*string = (struct interned){ .bytes = xmalloc(size + 1), .size = size };
	if (size)
		memcpy(string->bytes, bytes, size);
	string->bytes[size] = '\0';
	set->total_bytes += size;
	*number = set->strings.count;
	return *number;
}

const char *intern_text(struct intern_set *set, const void *bytes, size_t size)
{
	u32 number = intern(set, bytes, size);

	return set->strings.items[number - 1].bytes;
}

void intern_set_free(struct intern_set *set)
{
	for (size_t i = 0; i < set->strings.count; i++)
		free(set->strings.items[i].bytes);
	vector_free(&set->strings);
	map_free(&set->by_hash);
	set->total_bytes = 0;
}

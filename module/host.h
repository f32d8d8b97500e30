/* SPDX-License-Identifier: GPL-2.0 */
/* The module as the host of the shared walk: its memory and its code. May run in NMI. */
#ifndef STACKWELL_HOST_H
#define STACKWELL_HOST_H

#include <stackwell/delta.h>

#include "in_place.h"
#include "pages.h"
#include "spaces.h"

#define CODE_CACHE_BITS 11
#define MAX_CROSSINGS 32
#define NO_TAG (~0ULL)

struct cached_code {
	u64 address;
	u64 tag; /* the space's id, and the index of the mapping in it */
	struct code code;
} __aligned(64);

/* A mapping that a walk has had frames in. */
struct crossing {
	u64 address; /* of one of those */
	u32 mapping;
	u32 cells; /* how many were logged on leaving it last; in a memo, how many came after */
};

struct crossings {
	u32 count;
	struct crossing list[MAX_CROSSINGS];
};

struct walk_host {
	u64 tag; /* of the mapping that the walk is in, which has been checked */
	struct cached_code *cache;
	struct walk walk;
	const struct isa *isa;
	const struct space *space; /* or NULL */
	bool space_is_exact;
	bool frame_pointers;
	bool checks_in_place;
	bool found_generated_code; /* at an address that was not cached */
	u64 layout; /* of the mappings, when the walk began */
	u64 now;
	struct crossing *crossing; /* the latest, or NULL */
	bool too_many_crossings;
	const struct crossings *memo_crossings;
	struct code uncached;
	struct stackwell_registers registers;
	struct crossings crossings;
	struct user_pages pages;
};

const struct code *codes_find(struct walk_host *host, u64 address);
bool codes_check_memo(struct walk_host *host);
/* After a walk that ended as not ready: whether its space is good enough for the reader. */
bool codes_lack_only_a_table(const struct walk_host *host);
u64 codes_displaced_return(struct walk_host *host, u64 cfa);

static inline struct cached_code *host_cache_entry(struct walk_host *host, u64 address)
{
	return &host->cache[hash_32(address, CODE_CACHE_BITS)];
}

static inline bool host_knows_code(struct walk_host *host, u64 address, const struct code **code)
{
	struct cached_code *entry = host_cache_entry(host, address);

	*code = &entry->code;
	return likely(entry->address == address) && likely(entry->tag == host->tag);
}

static inline const struct code *host_code(struct walk_host *host, u64 address)
{
	const struct code *code;

	return host_knows_code(host, address, &code) ? code : codes_find(host, address);
}

static inline const void *host_block(struct walk_host *host, u64 block, u32 wanted)
{
	return pages_block(&host->pages, block, wanted);
}

static inline u64 host_displaced_return(struct walk_host *host, u64 cfa)
{
	return codes_displaced_return(host, cfa);
}

static inline u32 host_memo_check(const struct memo *memo, struct memory *memory, u32 count)
{
	return memory->host->checks_in_place ? memo_check_in_place(memo, count) :
					       memo_check(memo, memory, count);
}

static inline bool host_memo_code_holds(struct walk_host *host)
{
	return host->space_is_exact || codes_check_memo(host);
}

#endif

// SPDX-License-Identifier: GPL-2.0
/* From an address to its rule, through a snapshot that may be out of date. May run in NMI. */
#include <stackwell/trampoline.h>

#include "host.h"
#include "return_probes.h"

/* For how long a matching print is taken as proof that nothing new is mapped. */
#define PRINT_TRUST_NS (100 * NSEC_PER_MSEC)

/* Code that has just run is resident, so a mapping that was replaced shows in its page. */
static bool is_still_mapped(struct walk_host *host, u32 index, u64 address)
{
	const struct code_mapping *mapping = &host->space->snapshot.mappings[index];
	struct page *page;
	bool explained;

	if (host->space_is_exact || mapping->any_page)
		return true;
	page = pages_get_one(&host->pages, address);
	if (!page)
		return true;
	explained = code_mapping_explains(mapping, address, page);
	pages_put_one(&host->pages, page);
	return explained;
}

static struct crossing *find_crossing(struct walk_host *host, u32 index)
{
	for (u32 i = 0; i < host->crossings.count; i++) {
		if (host->crossings.list[i].mapping == index)
			return &host->crossings.list[i];
	}
	return NULL;
}

static bool enter_mapping(struct walk_host *host, u32 index, u64 address)
{
	struct crossing *crossing = find_crossing(host, index);

	if (!crossing) {
		if (!is_still_mapped(host, index, address))
			return false;
		if (host->crossings.count < MAX_CROSSINGS) {
			crossing = &host->crossings.list[host->crossings.count++];
			crossing->address = address;
			crossing->mapping = index;
		} else {
			host->too_many_crossings = true;
		}
	}
	if (host->crossing)
		host->crossing->cells = memory_nr_logged(&host->walk.unwinder.memory);
	host->crossing = crossing;
	return true;
}

bool codes_check_memo(struct walk_host *host)
{
	for (u32 i = 0; i < host->memo_crossings->count; i++) {
		const struct crossing *crossing = &host->memo_crossings->list[i];

		if (!find_crossing(host, crossing->mapping) &&
		    !is_still_mapped(host, crossing->mapping, crossing->address))
			return false;
	}
	return true;
}

static const struct code *uncached(struct walk_host *host, u64 word, unsigned int kind)
{
	host->uncached.word = word;
	host->uncached.rule.kind = kind;
	return &host->uncached;
}

static bool space_is_recent(const struct walk_host *host)
{
	const struct snapshot *snapshot = &host->space->snapshot;

	return host->space_is_exact || (snapshot_matches_print(snapshot, current->mm) &&
					host->now < READ_ONCE(snapshot->taken_at) + PRINT_TRUST_NS);
}

bool codes_lack_only_a_table(const struct walk_host *host)
{
	return host->uncached.rule.kind == CODE_NO_TABLE && space_is_recent(host);
}

static unsigned int kind_outside_mappings(const struct walk_host *host, u64 address)
{
	const struct code_mapping *next = snapshot_find(&host->space->snapshot, address + 1);

	if (next && next->range.type == STACKWELL_MAPPING_RETURN_PROBE)
		return CODE_RETURN_PROBE;
	return address >= TASK_SIZE_MAX || space_is_recent(host) ? CODE_UNMAPPED :
								   CODE_UNKNOWN_MAPPING;
}

static void look_for_trampoline(struct walk_host *host, u64 address, struct stackwell_rule *rule)
{
	u8 around[2 * TRAMPOLINE_REACH] = {};

	for (u32 done = 0, size; done < sizeof(around); done += size) {
		u64 from = address - TRAMPOLINE_REACH + done;
		struct page *page = pages_get_one(&host->pages, from);

		size = min_t(u32, sizeof(around) - done, PAGE_SIZE - offset_in_page(from));
		if (!page)
			continue;
		memcpy(around + done, page_address(page) + offset_in_page(from), size);
		pages_put_one(&host->pages, page);
	}
	trampoline_find_rule(around, rule);
}

static const struct code *compute(struct walk_host *host, struct cached_code *entry,
				  const struct code_mapping *mapping, u64 address)
{
	static const struct stackwell_rule frame_pointer = { .kind = STACKWELL_RULE_FRAME_POINTER };
	static const struct stackwell_rule none = { .kind = STACKWELL_RULE_NONE };
	u64 offset = address - mapping->range.start + mapping->range.offset;
	const struct mapped_file *file = mapping->use.file;
	u64 word = file ? frame_word_in_file(file->id, offset) : frame_word_of_address(address);
	const struct stackwell_rule *rule = &frame_pointer;

	if (mapping->range.type == STACKWELL_MAPPING_RETURN_PROBE)
		return uncached(host, word, CODE_RETURN_PROBE);
	if (file && !host->frame_pointers) {
		u32 index = offset >> STACKWELL_TABLE_SHIFT;
		const struct table *table;

		rule = &none;
		if (index < file->nr_tables) {
			table = mapped_file_table(file, index);
			if (!table)
				return uncached(host, word, CODE_NO_TABLE);
			rule = table_lookup(table, offset);
		}
	}
	entry->address = address;
	entry->tag = host->tag;
	entry->code.word = word;
	entry->code.rule = *rule;
	if (!file && host->isa->id == STACKWELL_ISA_X86_64)
		look_for_trampoline(host, address, &entry->code.rule);
	entry->code.shortcut = shortcut_for(&entry->code.rule);
	entry->code.in_file = file;
	host->found_generated_code |= !file;
	return &entry->code;
}

const struct code *codes_find(struct walk_host *host, u64 address)
{
	struct cached_code *entry = host_cache_entry(host, address);
	const struct space *space = host->space;
	const struct code_mapping *mapping = NULL;
	u64 tag = entry->tag;

	if (unlikely(!space))
		return uncached(host, frame_word_of_address(address), CODE_UNKNOWN_MAPPING);
	if (entry->address != address || upper_32_bits(tag) != space->id) {
		mapping = snapshot_find(&space->snapshot, address);
		if (!mapping)
			return uncached(host, frame_word_of_address(address),
					kind_outside_mappings(host, address));
		tag = (u64)space->id << 32 | (mapping - space->snapshot.mappings);
	}
	if (tag != host->tag) {
		if (!enter_mapping(host, lower_32_bits(tag), address))
			return uncached(host, frame_word_of_address(address), CODE_UNKNOWN_MAPPING);
		host->tag = tag;
	}
	return mapping ? compute(host, entry, mapping, address) : &entry->code;
}

u64 codes_displaced_return(struct walk_host *host, u64 cfa)
{
	const void *cursor = return_probe_first();
	struct return_probe probe;

	for (int i = 0; i < MAX_RETURN_PROBES && return_probe_next(host->isa, &cursor, &probe); i++) {
		if (probe.cfa == cfa)
			return probe.return_address;
	}
	return 0;
}

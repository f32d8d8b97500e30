// SPDX-License-Identifier: GPL-2.0
/* From an address to its rule, through a snapshot that may be out of date. May run in NMI. */
#include <stackwell/trampoline.h>

#include "walk/env.h"
#include "walk/return_probes.h"

/* For how long a matching print is taken as proof that nothing new is mapped. */
#define PRINT_TRUST_NS (100 * NSEC_PER_MSEC)

/* Code that has just run is resident, so a mapping that was replaced shows in its page. */
static bool is_still_mapped(struct walk_env *env, u32 index, u64 address)
{
	const struct code_mapping *mapping = &env->space->snapshot.mappings[index];
	struct page *page;
	bool explained;

	if (env->space_is_exact || mapping->any_page)
		return true;
	page = sw_pages_get_one(&env->pages, address);
	if (!page)
		return true;
	explained = sw_code_mapping_explains(mapping, address, page);
	sw_pages_put_one(&env->pages, page);
	return explained;
}

static struct crossing *find_crossing(struct walk_env *env, u32 index)
{
	for (u32 i = 0; i < env->crossings.count; i++) {
		if (env->crossings.list[i].mapping == index)
			return &env->crossings.list[i];
	}
	return NULL;
}

static bool enter_mapping(struct walk_env *env, u32 index, u64 address)
{
	struct crossing *crossing = find_crossing(env, index);

	if (!crossing) {
		if (!is_still_mapped(env, index, address))
			return false;
		if (env->crossings.count < MAX_CROSSINGS) {
			crossing = &env->crossings.list[env->crossings.count++];
			crossing->address = address;
			crossing->mapping = index;
		} else {
			env->too_many_crossings = true;
		}
	}
	if (env->crossing)
		env->crossing->cells = memory_nr_logged(&env->walk.unwinder.memory);
	env->crossing = crossing;
	return true;
}

bool sw_rule_cache_check_memo(struct walk_env *env)
{
	for (u32 i = 0; i < env->memo_crossings->count; i++) {
		const struct crossing *crossing = &env->memo_crossings->list[i];

		if (!find_crossing(env, crossing->mapping) &&
		    !is_still_mapped(env, crossing->mapping, crossing->address))
			return false;
	}
	return true;
}

static const struct code *uncached(struct walk_env *env, u64 word, unsigned int kind)
{
	env->uncached.word = word;
	env->uncached.rule.kind = kind;
	return &env->uncached;
}

static bool space_is_recent(const struct walk_env *env)
{
	const struct snapshot *snapshot = &env->space->snapshot;

	return env->space_is_exact || (sw_snapshot_matches_print(snapshot, current->mm) &&
				       env->now < READ_ONCE(snapshot->taken_at) + PRINT_TRUST_NS);
}

bool sw_rule_cache_lack_only_a_table(const struct walk_env *env)
{
	return env->uncached.rule.kind == CODE_NO_TABLE && space_is_recent(env);
}

static unsigned int kind_outside_mappings(const struct walk_env *env, u64 address)
{
	const struct code_mapping *next = sw_snapshot_find(&env->space->snapshot, address + 1);

	if (next && next->range.type == STACKWELL_MAPPING_RETURN_PROBE)
		return CODE_RETURN_PROBE;
	return address >= TASK_SIZE_MAX || space_is_recent(env) ? CODE_UNMAPPED :
								  CODE_UNKNOWN_MAPPING;
}

static void look_for_trampoline(struct walk_env *env, u64 address, struct stackwell_rule *rule)
{
	u8 around[2 * TRAMPOLINE_REACH] = {};

	for (u32 done = 0, size; done < sizeof(around); done += size) {
		u64 from = address - TRAMPOLINE_REACH + done;
		struct page *page = sw_pages_get_one(&env->pages, from);

		size = min_t(u32, sizeof(around) - done, PAGE_SIZE - offset_in_page(from));
		if (!page)
			continue;
		memcpy(around + done, page_address(page) + offset_in_page(from), size);
		sw_pages_put_one(&env->pages, page);
	}
	trampoline_find_rule(around, rule);
}

static const struct code *compute(struct walk_env *env, struct cached_code *entry,
				  const struct code_mapping *mapping, u64 address)
{
	static const struct stackwell_rule frame_pointer = { .kind = STACKWELL_RULE_FRAME_POINTER };
	static const struct stackwell_rule none = { .kind = STACKWELL_RULE_NONE };
	u64 offset = address - mapping->range.start + mapping->range.offset;
	const struct mapped_file *file = mapping->use.file;
	u64 word = file ? frame_word_in_file(file->id, offset) : frame_word_of_address(address);
	const struct stackwell_rule *rule = &frame_pointer;

	if (mapping->range.type == STACKWELL_MAPPING_RETURN_PROBE)
		return uncached(env, word, CODE_RETURN_PROBE);
	if (file && !env->frame_pointers) {
		u32 index = offset >> STACKWELL_TABLE_SHIFT;
		const struct table *table;

		rule = &none;
		if (index < file->nr_tables) {
			table = sw_mapped_file_table(file, index);
			if (!table)
				return uncached(env, word, CODE_NO_TABLE);
			rule = table_lookup(table, offset);
		}
	}
	entry->address = address;
	entry->tag = env->tag;
	entry->code.word = word;
	entry->code.rule = *rule;
	if (!file && env->isa->id == STACKWELL_ISA_X86_64)
		look_for_trampoline(env, address, &entry->code.rule);
	entry->code.shortcut = shortcut_for(&entry->code.rule);
	entry->code.in_file = file;
	env->found_generated_code |= !file;
	return &entry->code;
}

const struct code *sw_rule_cache_find(struct walk_env *env, u64 address)
{
	struct cached_code *entry = env_cache_entry(env, address);
	const struct space *space = env->space;
	const struct code_mapping *mapping = NULL;
	u64 tag = entry->tag;

	if (unlikely(!space))
		return uncached(env, frame_word_of_address(address), CODE_UNKNOWN_MAPPING);
	if (entry->address != address || upper_32_bits(tag) != space->id) {
		mapping = sw_snapshot_find(&space->snapshot, address);
		if (!mapping)
			return uncached(env, frame_word_of_address(address),
					kind_outside_mappings(env, address));
		tag = (u64)space->id << 32 | (mapping - space->snapshot.mappings);
	}
	if (tag != env->tag) {
		if (!enter_mapping(env, lower_32_bits(tag), address))
			return uncached(env, frame_word_of_address(address), CODE_UNKNOWN_MAPPING);
		env->tag = tag;
	}
	return mapping ? compute(env, entry, mapping, address) : &entry->code;
}

u64 sw_rule_cache_displaced_return(struct walk_env *env, u64 cfa)
{
	const void *cursor = sw_return_probe_first();
	struct return_probe probe;

	for (int i = 0; i < MAX_RETURN_PROBES && sw_return_probe_next(env->isa, &cursor, &probe);
	     i++) {
		if (probe.cfa == cfa)
			return probe.return_address;
	}
	return 0;
}

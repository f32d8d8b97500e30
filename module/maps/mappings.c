// SPDX-License-Identifier: GPL-2.0
#include "maps/mappings.h"

/* Between a file's code and the end of its data. */
#define MAX_STEPS_TO_CODE 8

/* A search takes some steps at once, then 10 a second, and rests before it starts over. */
#define LOOKUPS_PER_SEARCH_STEP 128
#define SEARCH_STEP_DEBT_NS (100 * NSEC_PER_MSEC)
#define SEARCH_WINDOW_NS (800 * NSEC_PER_MSEC)
#define SEARCH_REST_NS NSEC_PER_SEC

void sw_mappings_begin(struct mappings *mappings, enum lookup_purpose purpose, u32 lookups)
{
	/* Pairs with sw_files_sweep(). */
	u32 sweeps = smp_load_acquire(&mappings->lookup.files->sweeps);
	u32 changes = compat_mm_changes(current->mm);

	mappings->version.sweeps = sweeps;
	mappings->version.changes =
		compat_mm_is_unchanged(current->mm, changes) ? changes + 1ULL : 0;
	mappings->is_recalled = false;
	mappings->lookup.purpose = purpose;
	mappings->lack = STACKWELL_END_ABSENT;
	mappings->count = 0;
	mappings->lookups_left = lookups;
	mappings->nr_seen = 0;
}

static enum proof look_up(struct mappings *mappings, u64 address, struct mapping **found)
{
	enum proof proof;

	*found = &mappings->list[mappings->count];
	proof = sw_lookup(&mappings->lookup, address, *found);
	if (proof == PROOF_OF_CODE && mappings->count < MAX_MAPPINGS)
		mappings->count++;
	else if (proof == PROOF_LACKING)
		mappings->lack = STACKWELL_END_MAPPINGS_BUSY;
	else if (proof != PROOF_OF_NO_CODE)
		mappings->lack = STACKWELL_END_TOO_MANY_MAPPINGS;
	return proof;
}

/* As sw_mappings_prove(), but the caller ends the lookup. */
static __always_inline enum proof prove(struct mappings *mappings, u64 address,
					struct mapping **found)
{
	for (struct mapping *mapping = mappings->list + mappings->count;
	     mapping-- > mappings->list;) {
		if (sw_mapping_holds(mapping, address)) {
			*found = mapping;
			return PROOF_OF_CODE;
		}
	}
	return look_up(mappings, address, found);
}

enum proof sw_mappings_prove(struct mappings *mappings, u64 address, struct mapping **found)
{
	enum proof proof = prove(mappings, address, found);

	sw_lookup_end(&mappings->lookup);
	return proof;
}

/* Takes over the mappings that had frames and are as they were. Returns whether all are. */
static bool confirm_memo(struct mappings *mappings, const struct memo_mappings *memo)
{
	bool all_hold = true;

	for (const struct mapping *then = memo->list; then < memo->list + memo->count; then++) {
		if (then->cells_nearer_root == NO_CELLS)
			continue;
		if (sw_lookup_confirm(&mappings->lookup, then))
			mappings->list[mappings->count++] = *then;
		else
			all_hold = false;
	}
	sw_lookup_end(&mappings->lookup);
	return all_hold;
}

void sw_mappings_recall(struct mappings *mappings, const struct memo_mappings *memo)
{
	mappings->lookup.former = memo->list;
	mappings->lookup.nr_former = memo->count;
	if (mappings->version.sweeps != memo->version.sweeps)
		return;
	if (mappings->version.changes && mappings->version.changes == memo->version.changes) {
		for (u32 i = 0; i < memo->count; i++)
			mappings->list[i] = memo->list[i];
		mappings->count = memo->count;
		mappings->is_recalled = true;
	} else if (!COMPAT_VMAS_NEED_NO_LOCK && !mappings->lookup.unlock_later) {
		mappings->is_recalled = confirm_memo(mappings, memo);
	}
}

static bool covers(const struct stackwell_mapping *now, const struct stackwell_mapping *then)
{
	return now->start <= then->start && now->end >= then->end && now->type == then->type &&
	       now->file == then->file &&
	       (!now->file || now->offset - now->start == then->offset - then->start);
}

static bool prove_memo(struct mappings *mappings, const struct memo_mappings *memo, u32 *cells)
{
	for (const struct mapping *then = memo->list; then < memo->list + memo->count; then++) {
		struct mapping *now;

		/* The step from a checkpoint's frame logs a cell, unless it is the last. */
		if (then->cells_nearer_root && then->cells_nearer_root >= *cells)
			continue;
		if (prove(mappings, then->range.start, &now) == PROOF_OF_CODE &&
		    covers(&now->range, &then->range))
			now->cells_nearer_root =
				min(now->cells_nearer_root, then->cells_nearer_root);
		else if (then->cells_nearer_root)
			*cells = then->cells_nearer_root - 1;
		else
			return false;
	}
	return true;
}

bool sw_mappings_check_memo(struct mappings *mappings, const struct memo_mappings *memo, u32 *cells)
{
	bool holds = mappings->is_recalled || prove_memo(mappings, memo, cells);

	sw_lookup_end(&mappings->lookup);
	return holds;
}

bool sw_mappings_remember(const struct mappings *mappings, struct memo_mappings *memo, u32 cells,
			  u32 kept_cells)
{
	memo->version = mappings->version;
	memo->count = 0;
	for (const struct mapping *from = mappings->list; from < mappings->list + mappings->count;
	     from++) {
		u32 nearer_root = from->cells_nearer_root;
		struct mapping *to = &memo->list[memo->count];

		if (kept_cells == NO_CELLS || nearer_root > kept_cells)
			nearer_root = from->cells_until_left == NO_CELLS ?
					      NO_CELLS :
					      cells - from->cells_until_left;
		/* One without frames is kept only to save a lookup. */
		if (nearer_root == NO_CELLS && mappings->count > MAX_MEMO_MAPPINGS)
			continue;
		if (memo->count == MAX_MEMO_MAPPINGS)
			return false;
		*to = (struct mapping){ from->range, from->file, NO_CELLS, nearer_root };
		memo->count++;
	}
	return mappings->count < MAX_MAPPINGS;
}

static void add_address(struct mappings *mappings, u64 address)
{
	struct mapping *found;
	u32 place;

	for (place = 0; place < mappings->nr_seen; place++) {
		if (address - mappings->seen[place].start >= mappings->seen[place].size)
			continue;
		if (place)
			swap(mappings->seen[place], mappings->seen[place - 1]);
		return;
	}
	if (!mappings->lookups_left) {
		mappings->lack = mappings->lack ?: STACKWELL_END_TOO_MANY_MAPPINGS;
		return;
	}
	mappings->lookups_left--;
	sw_mappings_prove(mappings, address, &found);
	if (place < SEEN_RANGES)
		mappings->nr_seen++;
	else
		place = SEEN_RANGES - 1 - mappings->lookups_left % (SEEN_RANGES / 2);
	mappings->seen[place].start = found->range.start;
	mappings->seen[place].size = found->range.end - found->range.start;
}

void sw_mappings_add_word(struct mappings *mappings, u64 word)
{
	if (word < PAGE_SIZE || word >= TASK_SIZE_MAX)
		return;
	add_address(mappings, word - 1);
	if (PAGE_ALIGNED(word))
		add_address(mappings, word);
}

bool sw_mappings_add_all(struct mappings *mappings)
{
	u64 below = TASK_SIZE_MAX;
	struct mapping *found;

	/* There is a gap for each VMA at the most, and half of the lookups are left for words. */
	if (4 * READ_ONCE(current->mm->map_count) >= mappings->lookups_left)
		return false;
	for (u32 left = mappings->lookups_left / 2; below && left && !mappings->lack; left--) {
		sw_mappings_prove(mappings, below - 1, &found);
		below = found->range.start;
	}
	return !below && !mappings->lack;
}

void sw_mappings_add_code_before(struct mappings *mappings, u64 address)
{
	struct mapping *found;

	mappings->lookup.purpose = LOOKUP_FRAME;
	for (int i = 0; i < MAX_STEPS_TO_CODE; i++) {
		if (sw_mappings_prove(mappings, address, &found) != PROOF_OF_NO_CODE ||
		    !found->range.start)
			return;
		address = found->range.start - 1;
	}
}

/* From the top, where a runtime's first mappings are. */
bool sw_mappings_search(struct mappings *mappings, struct mapping_search *search, u64 image)
{
	u64 now = mappings->lookup.now, paid_off_at = max(READ_ONCE(search->paid_off_at), now);
	u64 below = READ_ONCE(search->below);
	u32 count = mappings->count;
	struct mapping *found;

	/* Another program in this place inherits the debt, but not the rest. */
	if (READ_ONCE(search->image) != image)
		below = TASK_SIZE_MAX;
	if (paid_off_at > now + SEARCH_WINDOW_NS ||
	    (!below && now < READ_ONCE(search->paid_off_at) + SEARCH_REST_NS))
		return false;
	mappings->lookup.purpose = LOOKUP_SEARCH;
	below = below ?: TASK_SIZE_MAX;
	for (int i = 0; below && i < LOOKUPS_PER_SEARCH_STEP; i++) {
		enum proof proof = look_up(mappings, below - 1, &found);

		sw_lookup_end(&mappings->lookup);
		/* Without the lock there is no telling where the next VMA is. */
		if (proof == PROOF_LACKING && !COMPAT_VMAS_NEED_NO_LOCK)
			break;
		below = found->range.start;
	}
	WRITE_ONCE(search->image, image);
	WRITE_ONCE(search->below, below);
	WRITE_ONCE(search->paid_off_at, paid_off_at + SEARCH_STEP_DEBT_NS);
	return mappings->count > count;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * MIPS code keeps no frame records, so where there is no table a rule has to come from the code.
 * This tries paths through it, and keeps track of three registers. What a path does up to its
 * return shows where the caller's are now. May run in NMI.
 *
 * A path may run on past a call that never returns. Within the function it then has the same frame,
 * or none. Without one, or in the next function, it returns by a link register that the call has
 * overwritten, and is dropped.
 */
#ifndef STACKWELL_MIPS_FRAMES_H
#define STACKWELL_MIPS_FRAMES_H

#include <stackwell/isa.h>

#define MIPS_MAX_FOLLOWED 2048 /* instructions */
#define MIPS_MAX_UNTRIED 16 /* paths */
#define MIPS_TRIED_BITS 2048

/* Returns false if the instruction at @address cannot be read. */
typedef bool mips_code_reader(void *context, u64 address, u32 *code);

/* What a register had where the path began, plus an offset; or the word at that address. */
struct mips_value {
	s32 offset;
	u8 origin; /* that register, or 0 if nothing is known */
	bool is_loaded;
};

struct mips_saved {
	struct mips_value value;
	struct mips_value place; /* where the path has stored the register's first value */
};

struct mips_path {
	u64 address;
	struct mips_value sp;
	struct mips_saved fp;
	struct mips_saved ra;
	bool has_freed_stack;
};

enum mips_goal {
	MIPS_TO_RETURN,
	MIPS_TO_CALL,
	MIPS_TO_ADDRESS, /* past no call */
};

struct mips_search {
	mips_code_reader *read;
	void *context;
	enum mips_goal goal;
	u64 goal_address;

	struct mips_path path; /* that has reached the goal */
	bool met_exception_return;
	bool met_call_in_frame; /* so the path began in the frame that calls are made with */

	u32 nr_untried;
	struct mips_path untried[MIPS_MAX_UNTRIED];
	/* Targets of jumps, modulo the size: one that is taken for another only loses a path. */
	u64 tried[MIPS_TRIED_BITS / 64];
};

static inline bool mips_values_are_equal(struct mips_value a, struct mips_value b)
{
	return a.origin && a.origin == b.origin && a.offset == b.offset &&
	       a.is_loaded == b.is_loaded;
}

static inline bool mips_is_unchanged(struct mips_value value, u8 number)
{
	return mips_values_are_equal(value, (struct mips_value){ .origin = number });
}

static inline struct mips_value mips_sum(const struct mips_path *path, u8 number, s32 added)
{
	struct mips_value value = number == MIPS_SP ? path->sp : path->fp.value;

	if ((number != MIPS_SP && number != MIPS_FP) || value.is_loaded)
		return (struct mips_value){ 0 };
	value.offset += added;
	return value;
}

/* Returns false if the path has entered another function, whose prologue this is. */
static inline bool mips_act(struct mips_path *path, const struct mips_decoded *next)
{
	struct mips_saved *saved = next->to == MIPS_RA ? &path->ra : &path->fp;
	struct mips_value result = { 0 };

	if (next->to < MIPS_SP)
		return true;
	if (next->action == MIPS_ADDS || next->action == MIPS_LOADS || next->action == MIPS_STORES)
		result = mips_sum(path, next->from, next->value);
	if (next->to == MIPS_SP) {
		path->has_freed_stack = next->action == MIPS_ADDS && next->value > 0;
		if (next->action != MIPS_STORES)
			path->sp = next->action == MIPS_ADDS ? result : (struct mips_value){ 0 };
	} else if (next->action == MIPS_STORES) {
		if (!mips_is_unchanged(saved->value, next->to))
			return next->to != MIPS_RA;
		if (!saved->place.origin)
			saved->place = result;
	} else if (next->action == MIPS_LOADS && mips_values_are_equal(result, saved->place)) {
		saved->value = (struct mips_value){ .origin = next->to };
	} else {
		saved->value = result;
		saved->value.is_loaded = next->action == MIPS_LOADS;
	}
	return true;
}

static inline bool mips_is_untried(struct mips_search *search, u64 target)
{
	u64 *word = &search->tried[target / 4 % MIPS_TRIED_BITS / 64],
	    bit = 1ULL << target / 4 % 64;
	bool is_new = !(*word & bit);

	*word |= bit;
	return is_new;
}

enum mips_progress {
	MIPS_PATH_GOES_ON,
	MIPS_PATH_ENDS,
	MIPS_PATH_ARRIVES,
};

/* Keeps a branch's target for later. The oldest gives way, since the newest have come furthest. */
static inline enum mips_progress mips_fork(struct mips_search *search, struct mips_path taken)
{
	if (search->nr_untried == MIPS_MAX_UNTRIED) {
		search->nr_untried--;
		__builtin_memmove(search->untried, search->untried + 1,
				  search->nr_untried * sizeof(taken));
	}
	search->untried[search->nr_untried++] = taken;
	return MIPS_PATH_GOES_ON;
}

/* For an instruction with a delay slot. */
static inline enum mips_progress mips_transfer(struct mips_search *search,
					       const struct mips_decoded *jump)
{
	struct mips_path *path = &search->path, taken = *path;
	struct mips_decoded slot;
	u32 code;

	if (!search->read(search->context, path->address + 4, &code))
		return MIPS_PATH_ENDS;
	slot = mips_decode(code, path->address + 4);
	if (slot.flow != MIPS_GOES_ON || !mips_act(&taken, &slot))
		return MIPS_PATH_ENDS;
	if (!jump->is_likely)
		*path = taken;
	path->address += 8;
	taken.address = jump->target;

	if (jump->flow == MIPS_BRANCHES)
		return mips_fork(search, taken);
	if (jump->flow == MIPS_CALLS) {
		search->met_call_in_frame |= mips_is_unchanged(path->sp, MIPS_SP) &&
					     !path->ra.place.origin && !path->fp.place.origin;
		path->ra.value.origin = 0;
		if (search->goal == MIPS_TO_RETURN)
			return MIPS_PATH_GOES_ON;
		return search->goal == MIPS_TO_CALL ? MIPS_PATH_ARRIVES : MIPS_PATH_ENDS;
	}
	/* A jump that follows an epilogue is a tail call. */
	if (path->has_freed_stack || jump->from == MIPS_RA)
		return search->goal == MIPS_TO_RETURN && path->sp.origin && path->ra.value.origin ?
			       MIPS_PATH_ARRIVES :
			       MIPS_PATH_ENDS;
	path->address = jump->target;
	return jump->target && mips_is_untried(search, jump->target) ? MIPS_PATH_GOES_ON :
								       MIPS_PATH_ENDS;
}

static inline enum mips_progress mips_advance(struct mips_search *search)
{
	struct mips_path *path = &search->path;
	struct mips_decoded next;
	u32 code;

	if (search->goal == MIPS_TO_ADDRESS && path->address == search->goal_address)
		return MIPS_PATH_ARRIVES;
	if (!search->read(search->context, path->address, &code))
		return MIPS_PATH_ENDS;
	next = mips_decode(code, path->address);
	if (mips_has_delay_slot(&next))
		return mips_transfer(search, &next);
	search->met_exception_return |= next.flow == MIPS_ENDS_EXCEPTION;
	path->address += 4;
	return next.flow == MIPS_GOES_ON && mips_act(path, &next) ? MIPS_PATH_GOES_ON :
								    MIPS_PATH_ENDS;
}

/* The caller has set the reader and the goal. @is_return: @from is a return address. */
static inline bool mips_search_from(struct mips_search *search, u64 from, bool is_return)
{
	search->path = (struct mips_path){ .address = from,
					   .sp.origin = MIPS_SP,
					   .fp.value.origin = MIPS_FP,
					   .ra.value.origin = is_return ? 0 : MIPS_RA };
	search->met_exception_return = search->met_call_in_frame = false;
	search->nr_untried = 0;
	__builtin_memset(search->tried, 0, sizeof(search->tried));

	for (int i = 0; i < MIPS_MAX_FOLLOWED && !(from % 4); i++) {
		enum mips_progress progress = mips_advance(search);

		if (progress == MIPS_PATH_ARRIVES)
			return true;
		while (progress == MIPS_PATH_ENDS) {
			if (!search->nr_untried)
				return false;
			search->path = search->untried[--search->nr_untried];
			if (mips_is_untried(search, search->path.address))
				progress = MIPS_PATH_GOES_ON;
		}
	}
	return false;
}

/* @value: what the register with that @number has at the return. @cfa is a sum. */
static inline void mips_set_saved(struct stackwell_rule *rule, enum stackwell_tracked which,
				  u8 number, struct mips_value value, struct mips_value cfa)
{
	if (mips_is_unchanged(value, number))
		return;
	rule->saved[which] = STACKWELL_SAVED_NOWHERE;
	if (value.is_loaded && value.origin == cfa.origin && value.offset < cfa.offset) {
		rule->saved[which] = STACKWELL_SAVED_AT_CFA;
		rule->where[which] = value.offset - cfa.offset;
	}
}

static inline bool mips_make_rule(struct stackwell_rule *rule, struct mips_value cfa,
				  struct mips_value ra, struct mips_value fp)
{
	*rule = (struct stackwell_rule){ .kind = STACKWELL_RULE_OFFSET,
					 .cfa_register = cfa.origin,
					 .cfa_offset = cfa.offset };
	mips_set_saved(rule, STACKWELL_TRACKED_RA, MIPS_RA, ra, cfa);
	mips_set_saved(rule, STACKWELL_TRACKED_FP, MIPS_FP, fp, cfa);
	return cfa.origin && cfa.offset >= 0 &&
	       rule->saved[STACKWELL_TRACKED_RA] != STACKWELL_SAVED_NOWHERE;
}

/* The rule at @pc, by a path from there to a return. */
static inline bool mips_rule_by_return(struct mips_search *search, u64 pc, bool is_return,
				       struct stackwell_rule *rule)
{
	const struct mips_path *path = &search->path;

	search->goal = MIPS_TO_RETURN;
	return mips_search_from(search, pc, is_return) &&
	       mips_make_rule(rule, path->sp, path->ra.value, path->fp.value);
}

/* Where the value that a register had at the function's entry is now. */
static inline struct mips_value mips_whereabouts(const struct mips_path *path,
						 const struct mips_saved *saved)
{
	if (saved->place.origin == MIPS_SP && saved->place.offset >= path->sp.offset)
		return (struct mips_value){ saved->place.offset - path->sp.offset, MIPS_SP, true };
	return saved->value.is_loaded ? (struct mips_value){ 0 } : saved->value;
}

/*
 * The rule at @pc, by a path from the @entry of its function. With no @pc, the rule at its calls,
 * which is the same for all of them unless it uses alloca().
 */
static inline bool mips_rule_by_entry(struct mips_search *search, u64 entry, u64 pc,
				      struct stackwell_rule *rule)
{
	const struct mips_path *path = &search->path;

	search->goal = pc ? MIPS_TO_ADDRESS : MIPS_TO_CALL;
	search->goal_address = pc;
	return mips_search_from(search, entry, false) && path->sp.origin == MIPS_SP &&
	       mips_make_rule(rule, (struct mips_value){ -path->sp.offset, MIPS_SP, false },
			      mips_whereabouts(path, &path->ra), mips_whereabouts(path, &path->fp));
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a recipe has found a runtime's objects to be, with the cells that told it. Comparing those
 * is cheaper than asking again, and a walk does it once for an object however many frames run it.
 * A memo refers to an identity by a cell whose address is odd.
 */
#ifndef STACKWELL_IDENTITIES_H
#define STACKWELL_IDENTITIES_H

#include <stackwell/memo.h>

#define NR_IDENTITIES 8192
#define IDENTITY_WAYS 4
#define NR_UNPLACED 16
#define IDENTITY_CELLS 49152
#define MAX_CELLS_OF_IDENTITY 128
/* So that a chain with more objects than fit does not lose them all at every walk. */
#define WALKS_BETWEEN_CLEARINGS 64

/* What a recipe has said of an object. */
struct finding {
	u64 key; /* odd */
	u64 note;
	u32 frame_bytes;
};

struct identity {
	u64 tag; /* a hash of the object's address and its process */
	u64 key; /* 0 in a free place */
	u64 used_at; /* by the clock: when it was last found to hold, or referred to */
	u64 note;
	u32 frame_bytes;
	u16 first_cell;
	u16 nr_cells;
};

/* All zeros is an empty set. */
struct identities {
	u64 clock; /* moves on after a walk has begun, and at each of its checkpoints */
	u64 walk_began_at;
	u32 walks_since_clearing;
	u32 nr_cells;
	/* Objects that found no room. Their cells are in the log, if the clock has not moved. */
	struct unplaced {
		u64 tag;
		u64 clock;
		struct finding finding;
	} unplaced[NR_UNPLACED];
	struct identity list[NR_IDENTITIES];
	struct cell cells[IDENTITY_CELLS];
};

static inline void identities_begin_walk(struct identities *known)
{
	known->walk_began_at = ++known->clock;
	known->clock++;
	if (known->walks_since_clearing < WALKS_BETWEEN_CLEARINGS) {
		known->walks_since_clearing++;
	} else if (known->nr_cells > IDENTITY_CELLS - IDENTITY_CELLS / 8) {
		memset(known->list, 0, sizeof(known->list));
		known->nr_cells = known->walks_since_clearing = 0;
	}
}

static inline bool cell_is_reference(const struct cell *cell)
{
	return cell->address & 1;
}

/* Most cells lie in another block than the one before. */
HOT_INLINE bool scattered_cell_holds(struct walk_env *env, const struct cell *cell)
{
	const u8 *bytes = env_scattered_block(env, BLOCK_OF(cell->address));

	return likely(bytes) &&
	       likely(load_program_word((const u64 *)(bytes + cell->address % BLOCK_BYTES)) ==
		      cell->value);
}

/* Whether the object is still the same. If not, the identity's place is freed, with its cells. */
HOT_INLINE bool identity_compare(struct identities *known, struct identity *identity,
				 struct walk_env *env)
{
	const struct cell *cell = &known->cells[identity->first_cell];
	const struct cell *end = cell + identity->nr_cells;

	for (; cell < end; cell++) {
		if (unlikely(!scattered_cell_holds(env, cell))) {
			identity->key = identity->used_at = 0;
			return false;
		}
	}
	identity->used_at = known->walk_began_at;
	return true;
}

HOT_INLINE bool identity_holds(struct identities *known, struct identity *identity,
			       struct walk_env *env)
{
	return identity->used_at >= known->walk_began_at || identity_compare(known, identity, env);
}

/* All that a step may have made of it, should another take its place. Only a free one's is even. */
static inline u64 identity_seal(const struct identity *identity)
{
	return identity->key +
	       2 * (identity->tag + identity->note + ((u64)identity->frame_bytes << 31));
}

static inline struct cell identity_reference(const struct identities *known,
					     const struct identity *identity)
{
	return (struct cell){ ~(2 * (u64)(identity - known->list)), { identity_seal(identity) } };
}

static inline bool identity_reference_holds(struct identities *known, const struct cell *cell,
					    struct walk_env *env)
{
	struct identity *identity = &known->list[~cell->address / 2 % NR_IDENTITIES];

	return identity_seal(identity) == cell->value && identity_holds(known, identity, env);
}

/* As memo_check(), for a memo whose cells are scattered. */
OUT_OF_LINE u32 identities_check_memo(struct identities *known, const struct memo *memo,
				      struct walk_env *env, u32 count)
{
	const struct cell *cell = memo->cells, *end = cell + count;

	while (cell < end && (cell_is_reference(cell) ? identity_reference_holds(known, cell, env) :
							scattered_cell_holds(env, cell)))
		cell++;
	return cell - memo->cells;
}

/* The same where most cells lie on a stack, and so in the block of the one before. */
OUT_OF_LINE u32 identities_check_stack_memo(struct identities *known, const struct memo *memo,
					    struct walk_env *env, u32 count)
{
	const struct cell *cell = memo->cells, *end = cell + count;

	while (cell < end) {
		u64 block = BLOCK_OF(cell->address), offset;
		const u8 *bytes;

		if (cell_is_reference(cell)) {
			if (!identity_reference_holds(known, cell, env))
				break;
			cell++;
			continue;
		}
		bytes = env_scattered_block(env, block);
		if (unlikely(!bytes))
			break;
		/* A reference lies in no block of a program's. */
		for (; cell < end && (offset = cell->address - block) < BLOCK_BYTES; cell++) {
			if (unlikely(load_program_word((const u64 *)(bytes + offset)) !=
				     cell->value))
				return cell - memo->cells;
		}
	}
	return cell - memo->cells;
}

static inline struct identity *identities_places(struct identities *known, u64 tag)
{
	return &known->list[(tag >> 32) % (NR_IDENTITIES / IDENTITY_WAYS) * IDENTITY_WAYS];
}

/* Returns NULL unless the object is known, and unchanged. */
static inline struct identity *identities_find(struct identities *known, u64 tag,
					       struct walk_env *env)
{
	struct identity *identity = identities_places(known, tag), *end = identity + IDENTITY_WAYS;

	for (; identity < end; identity++) {
		if (identity->tag == tag && identity->key)
			return identity_holds(known, identity, env) ? identity : NULL;
	}
	return NULL;
}

/* Returns NULL if there is no room. What the present walk refers to is never displaced. */
static inline struct identity *identities_add(struct identities *known, u64 tag,
					      const struct finding *finding,
					      const struct cell *cells, u32 count)
{
	struct identity *places = identities_places(known, tag), *oldest = places;
	u32 first;

	for (u32 i = 1; i < IDENTITY_WAYS; i++)
		oldest = places[i].used_at < oldest->used_at ? &places[i] : oldest;
	first = count <= oldest->nr_cells ? oldest->first_cell : known->nr_cells;
	if (oldest->used_at >= known->walk_began_at || count > MAX_CELLS_OF_IDENTITY ||
	    count > IDENTITY_CELLS - first)
		return NULL;
	if (count > oldest->nr_cells)
		known->nr_cells += count;
	*oldest = (struct identity){ tag,	    finding->key,	  known->walk_began_at,
				     finding->note, finding->frame_bytes, first,
				     count };
	for (u32 i = 0; i < count; i++)
		known->cells[first + i] = cells[i];
	return oldest;
}

#endif

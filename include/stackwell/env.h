/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that a walk asks of whoever runs it. The module and the reader each define struct walk_env
 * and these functions, which are static so that the walk is compiled for that one environment.
 */
#ifndef STACKWELL_ENV_H
#define STACKWELL_ENV_H

#include <stackwell/isa.h>
#include <stackwell/words.h>

struct walk_env;

enum code_state {
	CODE_HAS_RULE,
	CODE_LACKS_TABLE, /* it is in a file whose table has not been loaded */
	CODE_UNPROVED, /* what is mapped there could not be told */
	CODE_UNMAPPED,
	CODE_RETURN_PROBE, /* the address, or the one after it, is in the kernel's trampoline */
};

/* A rule as fast_steps() applies it. */
struct shortcut {
	s32 cfa_offset;
	u8 kind; /* enum shortcut_kind */
	u8 fp_below; /* bytes from the CFA down to the saved register; 0 if it is unchanged */
	u8 aux_below;
	u8 most_below; /* of those two and the return address */
};

/* What is at one address. */
struct code {
	u64 word; /* the address as a user frame */
	struct shortcut shortcut;
	struct stackwell_rule rule;
	u8 state; /* enum code_state */
	bool null_is_root; /* see null_frame_is_root() */
	bool wants_sp; /* in its word */
};

/*
 * Whether a null frame pointer ends a chain at a call in a file. With a link register, a table has
 * found that the code saves none, so it cannot return. Without tables, the reader has to judge.
 */
static inline bool null_frame_is_root(const struct isa *isa, bool uses_no_tables)
{
	return uses_no_tables || isa->link != NO_REGISTER;
}

/*
 * Returns the BLOCK_BYTES at @block, valid until the next call, or NULL. About @wanted blocks in
 * a row are going to be asked for.
 */
static const void *env_block(struct walk_env *env, u64 block, u32 wanted);
/* The same for a runtime's objects, which lie all over its heap. */
static inline const void *env_scattered_block(struct walk_env *env, u64 block);
/* What is at @address. The result is valid until the next call. */
static inline const struct code *env_code(struct walk_env *env, u64 address);
/* The same if it can be told without a search. Returns whether *@code is right. */
static inline bool env_knows_code(struct walk_env *env, u64 address, const struct code **code);
/* The return address that a probe displaced from the frame whose CFA is @cfa, or 0. */
static u64 env_displaced_return(struct walk_env *env, u64 cfa);
/*
 * Lowers *@cells, which counts a memo's cells from the root, to those whose frames lie in code that
 * is still mapped as it was. Returns false if that is not even true of the root.
 */
static bool env_memo_code_holds(struct walk_env *env, u32 *cells);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a valid recipe. That can read the sampled process's memory, and write only to its registers
 * and its output.
 */
#ifndef STACKWELL_EVALUATOR_H
#define STACKWELL_EVALUATOR_H

#include <stackwell/memory.h>
#include <stackwell/recipe.h>

#define MAX_EMITTED 2
#define MAX_OPS_PER_RUN 4096
#define MAX_MIXED_BYTES 256
#define MAX_FIELD_BYTES (64U << 10)

struct emitted {
	u64 object[2];
	u64 position;
};

/* What the runs for one sample share. */
struct evaluator {
	const struct recipe *recipe;
	struct walk_env *env;
	s64 ops_left; /* a word that is mixed or copied counts as one */
	struct memory *log; /* of what is read, or NULL */
	bool has_tried_in_vain; /* so the log lacks something that the run depended on */
	u32 nr_emitted;
	struct emitted emitted[MAX_EMITTED];
	u8 *fields; /* where the next goes */
	u32 room; /* for those */
	bool lacked_room;
};

static inline u64 recipe_mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
}

/* Reads the aligned word that @address lies in. */
HOT_INLINE bool recipe_read(struct evaluator *evaluator, u64 address, struct cell *cell)
{
	const u8 *bytes = env_scattered_block(evaluator->env, BLOCK_OF(address));

	if (unlikely(!bytes))
		return false;
	cell->address = address & ~(u64)(CELL_BYTES - 1);
	cell->value = load_program_word((const u64 *)(bytes + cell->address % BLOCK_BYTES));
	if (evaluator->log)
		*memory_next_cell(evaluator->log) = *cell;
	return true;
}

HOT_INLINE bool recipe_load(struct evaluator *evaluator, u64 address, u32 size, u64 *value)
{
	struct cell cell;

	if (unlikely(address & (size - 1) || !recipe_read(evaluator, address, &cell)))
		return false;
	if (likely(size == 8))
		*value = cell.value;
	else if (size == 4)
		*value = cell.half[address / 4 % 2];
	else
		*value = size == 2 ? cell.quarter[address / 2 % 4] : cell.byte[address % 8];
	return true;
}

/* Of a long string, the end tells most. */
OUT_OF_LINE bool recipe_mix_bytes(struct evaluator *evaluator, u64 address, u64 size, u64 *hash)
{
	u64 end = address + size;
	struct cell cell;

	*hash = recipe_mix(*hash, size);
	if (size > MAX_MIXED_BYTES)
		address = end - MAX_MIXED_BYTES;
	for (; address < end; address = cell.address + CELL_BYTES, evaluator->ops_left--) {
		if (!recipe_read(evaluator, address, &cell))
			return false;
		*hash = recipe_mix(*hash, cell.value);
	}
	return true;
}

/* Returns where its words go, or NULL. It counts once recipe_end_field() has been called. */
static inline u64 *recipe_begin_field(struct evaluator *evaluator, struct stackwell_field field)
{
	if (evaluator->room < sizeof(field) + STACKWELL_FIELD_BYTES(field)) {
		evaluator->lacked_room = true;
		return NULL;
	}
	*(struct stackwell_field *)evaluator->fields = field;
	return (u64 *)(evaluator->fields + sizeof(field));
}

static inline void recipe_end_field(struct evaluator *evaluator, const u64 *end)
{
	evaluator->room -= (const u8 *)end - evaluator->fields;
	evaluator->fields = (u8 *)end;
}

/* A field that is too long, or cannot be read, is left out. */
OUT_OF_LINE void recipe_copy(struct evaluator *evaluator, u8 tag, u64 address, u64 size)
{
	struct stackwell_field field = { size, tag, address % CELL_BYTES, 0 };
	u64 *to = size <= MAX_FIELD_BYTES ? recipe_begin_field(evaluator, field) : NULL;
	struct cell cell;

	if (!to)
		return;
	for (u32 done = 0; done < STACKWELL_FIELD_BYTES(field); done += CELL_BYTES) {
		if (--evaluator->ops_left < 0 || !recipe_read(evaluator, address + done, &cell))
			return;
		*to++ = cell.value;
	}
	recipe_end_field(evaluator, to);
}

OUT_OF_LINE void recipe_put(struct evaluator *evaluator, u8 tag, u64 value)
{
	u64 *to =
		recipe_begin_field(evaluator, (struct stackwell_field){ sizeof(value), tag, 0, 0 });

	if (!to)
		return;
	*to = value;
	recipe_end_field(evaluator, to + 1);
}

/* The index is masked, so that not even a mispredicted run leaves the module's copy of a recipe. */
HOT_INLINE int recipe_run_ops(struct evaluator *evaluator, u32 next, u64 *r, u32 *left)
{
	const struct stackwell_op *ops = evaluator->recipe->ops;

	while (likely(--*left)) {
		const struct stackwell_op *op = &ops[next++ % STACKWELL_MAX_RECIPE_OPS];
		u64 sum = r[op->b] + op->value;

		switch (__builtin_expect(op->code, STACKWELL_OP_LOAD)) {
		case STACKWELL_OP_GO_ON:
			return WALK_GOES_ON;
		case STACKWELL_OP_END:
			return op->value;
		case STACKWELL_OP_LOAD:
		case STACKWELL_OP_TRY_LOAD:
			if (likely(recipe_load(evaluator, sum, op->c, &r[op->a])))
				break;
			if (op->code == STACKWELL_OP_LOAD)
				return STACKWELL_END_UNREADABLE;
			evaluator->has_tried_in_vain = true;
			r[op->a] = 0;
			break;
		case STACKWELL_OP_ADD:
			r[op->a] = sum + r[op->c];
			break;
		case STACKWELL_OP_SUBTRACT:
			r[op->a] = sum - r[op->c];
			break;
		case STACKWELL_OP_MULTIPLY:
			r[op->a] = r[op->b] * op->value;
			break;
		case STACKWELL_OP_AND:
			r[op->a] = r[op->b] & op->value;
			break;
		case STACKWELL_OP_SHIFT_RIGHT:
			r[op->a] = r[op->b] >> op->value;
			break;
		case STACKWELL_OP_JUMP_IF_EQUAL:
			next = r[op->a] == sum ? op->target : next;
			break;
		case STACKWELL_OP_JUMP_IF_UNEQUAL:
			next = r[op->a] != sum ? op->target : next;
			break;
		case STACKWELL_OP_JUMP_IF_BELOW:
			next = r[op->a] < sum ? op->target : next;
			break;
		case STACKWELL_OP_MIX:
			r[op->a] = recipe_mix(r[op->a], sum);
			break;
		case STACKWELL_OP_MIX_BYTES:
			if (!recipe_mix_bytes(evaluator, sum, r[op->c], &r[op->a]))
				return STACKWELL_END_UNREADABLE;
			break;
		case STACKWELL_OP_EMIT:
			if (evaluator->nr_emitted == MAX_EMITTED)
				return STACKWELL_END_UNSUPPORTED_RULE;
			evaluator->emitted[evaluator->nr_emitted++] =
				(struct emitted){ { r[op->a], r[op->b] }, r[op->c] };
			break;
		case STACKWELL_OP_COPY:
			recipe_copy(evaluator, op->target, sum, r[op->c]);
			break;
		default:
			recipe_put(evaluator, op->target, sum);
		}
	}
	return STACKWELL_END_TIME_LIMIT;
}

/* Runs an entry on the registers @r. Returns WALK_GOES_ON, or an end. */
OUT_OF_LINE int recipe_run(struct evaluator *evaluator, enum stackwell_entry entry, u64 *r)
{
	u32 left = MAX_OPS_PER_RUN;
	int result;

	if (unlikely(evaluator->ops_left < 0))
		return STACKWELL_END_TIME_LIMIT;
	result = recipe_run_ops(evaluator, evaluator->recipe->entries[entry], r, &left);
	evaluator->ops_left -= MAX_OPS_PER_RUN - left;
	return likely(evaluator->ops_left >= 0) ? result : STACKWELL_END_TIME_LIMIT;
}

#endif

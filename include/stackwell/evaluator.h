/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a valid recipe. That can read the sampled process's memory, and write only to its registers
 * and its output.
 */
#ifndef STACKWELL_EVALUATOR_H
#define STACKWELL_EVALUATOR_H

#include <stackwell/memory.h>
#include <stackwell/recipe.h>

#define MAX_EMITTED 128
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
	struct cell *forgets_to; /* in the log, or NULL if nothing may be forgotten */
	const struct stackwell_registers *registers; /* in an interrupted frame; or NULL */
	bool has_tried_in_vain; /* so the log lacks something that the run depended on */
	u32 nr_emitted;
	u8 *fields; /* where the next goes */
	u32 room; /* for those */
	bool lacked_room;
	bool lacked_page; /* of a field */
	struct emitted emitted[MAX_EMITTED]; /* last, since it is not cleared */
};

static inline u64 recipe_mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
}

/* Reads the aligned word that @address lies in. */
HOT_INLINE bool recipe_read(struct evaluator *evaluator, u64 address, u64 *word)
{
	const u8 *bytes = env_scattered_block(evaluator->env, BLOCK_OF(address));
	struct cell *cell;

	if (unlikely(!bytes))
		return false;
	address &= ~(u64)(CELL_BYTES - 1);
	*word = load_program_word((const u64 *)(bytes + address % BLOCK_BYTES));
	if (evaluator->log) {
		cell = memory_next_cell(evaluator->log);
		cell->address = address;
		cell->value = *word;
	}
	return true;
}

static inline u64 part_of_word(u64 word, u64 address, u32 size)
{
	u32 before = address % CELL_BYTES;

	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		before = CELL_BYTES - size - before;
	return word >> 8 * before & ((1ULL << 8 * size) - 1);
}

HOT_INLINE bool recipe_load(struct evaluator *evaluator, u64 address, u32 size, u64 *value)
{
	u64 word;

	if (unlikely(address & (size - 1) || !recipe_read(evaluator, address, &word)))
		return false;
	*value = likely(size == CELL_BYTES) ? word : part_of_word(word, address, size);
	return true;
}

static inline u64 recipe_peek(struct evaluator *evaluator, u64 address)
{
	u64 words[2] = { 0 }, value;

	if (!recipe_read(evaluator, address, &words[0]) ||
	    (address % CELL_BYTES && !recipe_read(evaluator, address + CELL_BYTES, &words[1])))
		evaluator->has_tried_in_vain = true;
	memcpy(&value, (const u8 *)words + address % CELL_BYTES, sizeof(value));
	return value;
}

static inline bool recipe_register(const struct evaluator *evaluator, u64 number, u64 *value)
{
	const struct stackwell_registers *registers = evaluator->registers;

	if (!registers)
		return false;
	*value = number == STACKWELL_RECIPE_LINK ? registers->link & registers->address_mask :
						   registers->r[number % STACKWELL_NR_REGISTERS];
	return number == STACKWELL_RECIPE_LINK ||
	       registers->known >> number % STACKWELL_NR_REGISTERS & 1;
}

static inline void recipe_forget(struct evaluator *evaluator)
{
	if (!evaluator->forgets_to)
		return;
	evaluator->log->cell = evaluator->forgets_to;
	evaluator->has_tried_in_vain = false;
}

/* Of a long string, the end tells most. */
OUT_OF_LINE bool recipe_mix_bytes(struct evaluator *evaluator, u64 address, u64 size, u64 *hash)
{
	u64 end = address + size, word;

	*hash = recipe_mix(*hash, size);
	if (size > MAX_MIXED_BYTES)
		address = end - MAX_MIXED_BYTES;
	for (; address < end; address = (address | (CELL_BYTES - 1)) + 1) {
		if (!recipe_read(evaluator, address, &word))
			return false;
		*hash = recipe_mix(*hash, word);
		evaluator->ops_left--;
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

	if (!to)
		return;
	for (u32 done = 0; done < STACKWELL_FIELD_BYTES(field); done += CELL_BYTES) {
		if (--evaluator->ops_left < 0 || !recipe_read(evaluator, address + done, to++)) {
			evaluator->lacked_page |= address != 0;
			return;
		}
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

/* Those that a frame seldom takes. Returns WALK_GOES_ON, or an end. */
OUT_OF_LINE int recipe_run_rare_op(struct evaluator *evaluator, const struct stackwell_op *op,
				   u64 *r)
{
	u64 sum = r[op->b] + op->value;

	switch (op->code) {
	case STACKWELL_OP_MIX_BYTES:
		if (!recipe_mix_bytes(evaluator, sum, r[op->c], &r[op->a]))
			return STACKWELL_END_UNREADABLE;
		break;
	case STACKWELL_OP_COPY:
		recipe_copy(evaluator, op->target, sum, r[op->c]);
		break;
	case STACKWELL_OP_PUT:
		recipe_put(evaluator, op->target, sum);
		break;
	case STACKWELL_OP_PEEK:
		r[op->a] = recipe_peek(evaluator, sum);
		break;
	case STACKWELL_OP_REGISTER:
		if (!recipe_register(evaluator, sum, &r[op->a]))
			return STACKWELL_END_UNKNOWN_REGISTER;
		break;
	case STACKWELL_OP_FORGET:
		recipe_forget(evaluator);
		break;
	default:
		return op->value;
	}
	return WALK_GOES_ON;
}

/*
 * The kernel has no jump tables, so the operations are tried in the order of their frequency. The
 * place is masked, so that not even a mispredicted run leaves the module's copy of a recipe.
 */
HOT_INLINE int recipe_run_ops(struct evaluator *evaluator, u32 first, u64 *r, u32 *left)
{
	const size_t step = sizeof(struct stackwell_op), mask = STACKWELL_MAX_RECIPE_OPS * step - 1;
	const u8 *ops = (const u8 *)evaluator->recipe->ops;

	for (size_t next = first * step; likely(--*left);) {
		const struct stackwell_op *op = (const void *)(ops + (next & mask));
		u64 sum = r[op->b] + op->value;
		u8 code = op->code;
		int result;

		next += step;
		if (code == STACKWELL_OP_LOAD || code == STACKWELL_OP_TRY_LOAD) {
			if (likely(recipe_load(evaluator, sum, op->c, &r[op->a])))
				continue;
			if (op->code == STACKWELL_OP_LOAD)
				return STACKWELL_END_UNREADABLE;
			evaluator->has_tried_in_vain = true;
			r[op->a] = 0;
		} else if (code == STACKWELL_OP_JUMP_IF_EQUAL) {
			next = r[op->a] == sum ? op->target * step : next;
		} else if (code == STACKWELL_OP_AND) {
			r[op->a] = r[op->b] & op->value;
		} else if (code == STACKWELL_OP_ADD) {
			r[op->a] = sum + r[op->c];
		} else if (code == STACKWELL_OP_JUMP_IF_UNEQUAL) {
			next = r[op->a] != sum ? op->target * step : next;
		} else if (code == STACKWELL_OP_GO_ON) {
			return WALK_GOES_ON;
		} else if (code == STACKWELL_OP_JUMP_IF_BELOW) {
			next = r[op->a] < sum ? op->target * step : next;
		} else if (code == STACKWELL_OP_EMIT) {
			if (evaluator->nr_emitted == MAX_EMITTED)
				return STACKWELL_END_UNSUPPORTED_RULE;
			evaluator->emitted[evaluator->nr_emitted++] =
				(struct emitted){ { r[op->a], r[op->b] }, r[op->c] };
		} else if (code == STACKWELL_OP_SUBTRACT) {
			r[op->a] = sum - r[op->c];
		} else if (code == STACKWELL_OP_MIX) {
			r[op->a] = recipe_mix(r[op->a], sum);
		} else if (code == STACKWELL_OP_SHIFT_RIGHT) {
			r[op->a] = r[op->b] >> (op->value + r[op->c]) % 64;
		} else if (code == STACKWELL_OP_MULTIPLY) {
			r[op->a] = r[op->b] * op->value;
		} else if (code == STACKWELL_OP_SHIFT_LEFT) {
			r[op->a] = r[op->b] << (op->value + r[op->c]) % 64;
		} else {
			result = recipe_run_rare_op(evaluator, op, r);
			if (result != WALK_GOES_ON)
				return result;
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

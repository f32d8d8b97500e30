/* SPDX-License-Identifier: GPL-2.0 */
/* A table in the making: rules are painted over stretches of code, and the last one stays. */
#ifndef UNWIND_CANVAS_H
#define UNWIND_CANVAS_H

#include <stackwell/table.h>

#include "base/alloc.h"
#include "base/map.h"
#include "elf/file.h"

#define NO_RULE 0 /* the number of STACKWELL_RULE_NONE */

/* Bytes of a file, by the virtual addresses of its program headers. */
struct code_bytes {
	u64 start;
	u64 end;
	const u8 *bytes; /* at @start */
};

struct canvas {
	/* The addresses that painting reaches now. The first is at @offset in the table. */
	u64 start;
	u64 end;
	u32 offset;
	struct code_bytes region; /* all of the section that they are in */
	Elf *elf; /* and of the file, for what only one machine has; NULL in generated code */
	struct cursor file;
	u64 stubs_start; /* of its sections of stubs, all together; or both 0 */
	u64 stubs_end;

	VECTOR(struct stackwell_rule) rules;
	struct map rule_numbers; /* (hash, attempt) -> 1 + index in @rules */
	u32 blank_from; /* nothing has been painted from this offset on */

	/* A bit for each offset at which a stroke begins. Only there is @rule_at set. */
	u64 edges[TABLE_SPAN / 64 + 1];
	u16 rule_at[TABLE_SPAN + 1]; /* last, since it is not cleared */
};

/* Nothing is known of any offset yet. */
struct canvas *canvas_create(void);
/* Destroys the canvas. The caller frees the table. */
struct table *canvas_finish(struct canvas *canvas);
u16 canvas_number_rule(struct canvas *canvas, const struct stackwell_rule *rule);
/* What was painted from the offset @to on stays. */
void canvas_clear(struct canvas *canvas, u32 from, u32 to);

static inline void canvas_set_edge(struct canvas *canvas, u32 offset, u16 rule)
{
	canvas->edges[offset / 64] |= 1ULL << offset % 64;
	canvas->rule_at[offset] = rule;
}

static inline u32 canvas_offset_of(const struct canvas *canvas, u64 address)
{
	return address - canvas->start + canvas->offset;
}

/* With the rule of that @number, over addresses that are within reach, and not none. */
static inline void canvas_stroke(struct canvas *canvas, u64 start, u64 end, u16 number)
{
	u32 from = canvas_offset_of(canvas, start), to = from + (end - start);

	if (from < canvas->blank_from) {
		canvas_clear(canvas, from, to);
	} else {
		canvas_set_edge(canvas, to, NO_RULE);
		canvas->blank_from = to;
	}
	canvas_set_edge(canvas, from, number);
}

/* Nothing is known of what is out of reach. */
struct stackwell_rule canvas_rule_at(const struct canvas *canvas, u64 address);
/* What is out of reach is left out. */
void canvas_paint(struct canvas *canvas, u64 start, u64 end, const struct stackwell_rule *rule);

static inline void canvas_paint_kind(struct canvas *canvas, u64 start, u64 end, u8 kind)
{
	canvas_paint(canvas, start, end, &(struct stackwell_rule){ .kind = kind });
}

/* Eight bytes, the first of them lowest. Those outside @code are 0. */
static inline u64 code_bytes_at(const struct code_bytes *code, u64 address)
{
	u64 bytes = 0;

	for (u64 i = 0; i < sizeof(bytes) && address + i - code->start < code->end - code->start;
	     i++)
		bytes |= (u64)code->bytes[address + i - code->start] << 8 * i;
	return bytes;
}

/* The part of @code from @start to @end, which may be empty. */
static inline struct code_bytes code_bytes_between(const struct code_bytes *code, u64 start,
						   u64 end)
{
	start = MIN(MAX(start, code->start), code->end);
	end = MAX(MIN(end, code->end), start);
	return (struct code_bytes){ start, end, code->bytes + (start - code->start) };
}

#endif

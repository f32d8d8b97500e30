/* SPDX-License-Identifier: GPL-2.0 */
/* Stretches of addresses, each with a value. Flat ones are sorted and do not overlap. */
#ifndef ELF_SPAN_H
#define ELF_SPAN_H

#include "base/alloc.h"

struct span {
	u64 start;
	u32 size;
	u32 lead; /* how far before @start it began, before others cut it into pieces */
	u32 value;
	u32 owner; /* a second value */
};

struct spans {
	VECTOR(struct span) list;
};

static inline u64 span_end(const struct span *span)
{
	return span->start + span->size;
}

/* Returns NULL, and adds nothing, if the stretch is empty, wraps or is 4 GiB long. */
struct span *spans_add(struct spans *spans, u64 start, u64 size, u32 value);
/* Where spans overlap, the one that starts later wins; with equal starts, the one added later. */
void spans_flatten(struct spans *spans);
/* Adds what of @lower lies in the gaps of @spans, and frees @lower. Both are flat. */
void spans_fill_gaps(struct spans *spans, struct spans *lower);
/* @spans is flat. Returns NULL in a gap. */
const struct span *spans_find(const struct spans *spans, u64 address);

#endif

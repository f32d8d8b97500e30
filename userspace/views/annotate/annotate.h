/* SPDX-License-Identifier: GPL-2.0 */
/* A function's samples, by instruction and by source line. */
#ifndef VIEWS_ANNOTATE_ANNOTATE_H
#define VIEWS_ANNOTATE_ANNOTATE_H

#include "profile/instructions.h"

/* All zeros is the default. */
struct annotate_options {
	const char *objdump;
	const char *style; /* for its -M */
	bool without_source;
	bool with_counts;
	bool has_colour;
};

/* An instruction, or a source line. The address comes first, for count_up_to_address(). */
struct listed {
	u64 address;
	char *text; /* clean */
	const char *file; /* or NULL */
	u32 line;
	u64 count;
	u64 weight;
};

typedef VECTOR(struct listed) listing;

/* Fills in the addresses and the texts. On failure it returns -1, and adds why to @problem. */
int disassemble(const struct annotate_options *options, const struct function_code *code,
		listing *instructions, struct buffer *problem);

/*
 * Adds clean lines to @text: the hottest instructions and lines of @function, which is one of @set,
 * and then all of it. On failure it returns -1, and adds only why.
 */
int annotate_function(const struct annotate_options *options, const struct stream *stream,
		      const struct sampled_code *set, const struct sampled_function *function,
		      struct buffer *text);

#endif

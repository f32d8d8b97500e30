/* SPDX-License-Identifier: GPL-2.0 */
/* Where a view goes: a file, standard output, or a pager. */
#ifndef VIEWS_OUTPUT_H
#define VIEWS_OUTPUT_H

#include <stdio.h>

#include "base/text.h"
#include "profile/selection.h"

enum colour_choice {
	COLOUR_AUTO, /* on a terminal, unless NO_COLOR is set */
	COLOUR_ALWAYS,
	COLOUR_NEVER,
};

/* The caller sets the members above the first blank line; the others begin as zero. */
struct output {
	const char *path; /* NULL or "-" for standard output */
	bool wants_pager;
	bool wants_gzip;
	enum colour_choice colour_choice;

	struct buffer text; /* what a view has added, and is not written yet */
	struct gzFile_s *file; /* zlib writes plain files too */
	FILE *pager;
	bool has_colour;
	int error; /* of the first write that failed */
};

bool output_is_for_terminal(const struct output *output);
bool output_wants_colour(const struct output *output);
/* Refuses to write over one of the inputs of @selection. Returns 0 or -1. */
int output_open(struct output *output, const struct selection *selection);

/*
 * Writes @text, which may be the output's own, and empties it. This and the next two return false
 * once writing has failed, or nobody reads any more.
 */
bool output_text(struct output *output, struct buffer *text);
/* Writes the output's text if it is long enough to be worth a write. */
bool output_if_full(struct output *output);
bool output_flush(struct output *output);

/*
 * Writes the rest of the text, unless the output was never opened, and waits for the pager.
 * Returns 0, on a closed pipe too, or -1.
 */
int output_close(struct output *output);

/* Whether the environment allows colour on a terminal. */
bool terminal_wants_colour(void);

#endif

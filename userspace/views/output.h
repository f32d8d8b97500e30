/* SPDX-License-Identifier: GPL-2.0 */
/* Where a view goes: a file, standard output, or a pager. */
#ifndef VIEWS_OUTPUT_H
#define VIEWS_OUTPUT_H

#include <stdio.h>
#include <sys/types.h>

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

	FILE *file;
	bool has_colour;
	bool is_terminal;
	struct z_stream_s *gzip;
	pid_t pager;
	int error; /* of the first write that failed */
};

int output_parse_colour(struct output *output, const char *text);
bool output_is_for_terminal(const struct output *output);
/* Refuses to write over one of the inputs of @selection. Returns 0 or -1. */
int output_open(struct output *output, const struct selection *selection);
/* Returns false once writing has failed, or nobody reads any more. */
bool output_write(struct output *output, const void *bytes, size_t size);
/* Writes @text and empties it. */
bool output_text(struct output *output, struct buffer *text);
/* The same, once it is long enough to be worth a write. */
bool output_if_full(struct output *output, struct buffer *text);
bool output_flush(struct output *output);
/* Waits for the pager. Returns 0, on a closed pipe too, or -1. It need not have been opened. */
int output_close(struct output *output);

/* Whether the environment allows colour on a terminal. */
bool terminal_wants_colour(void);

#endif

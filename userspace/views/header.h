/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says of itself: the machine, the command, the settings and the files. */
#ifndef VIEWS_HEADER_H
#define VIEWS_HEADER_H

#include "profile/stream.h"

/* Gathers it while a source is read. All zeros is an empty one. */
struct header {
	struct text text;
	size_t nr_inputs; /* that have been described */
	struct map listed; /* the modules of the latest one */
};

/* Call this after each source_next() that gave a batch. */
void header_add_batch(struct header *header, struct source *source);
void header_free(struct header *header);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says of itself: the machine, the command, the settings and the files. */
#ifndef VIEWS_HEADER_H
#define VIEWS_HEADER_H

#include "profile/stream.h"

/* Gathers it while a stream is read. All zeros is an empty one. */
struct header {
	struct buffer text;
	size_t nr_inputs; /* that have been described */
	struct map listed; /* the objects of the latest one */
};

/* Call this after each stream_next() that gave a batch. */
void header_add_batch(struct header *header, struct stream *stream);
void header_free(struct header *header);

#endif

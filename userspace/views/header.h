/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says of itself: the machine, the command, the settings and the files. */
#ifndef VIEWS_HEADER_H
#define VIEWS_HEADER_H

#include "profile/stream.h"

/* What has been described so far. It begins as zeros; free the map at the end. */
struct header {
	size_t nr_inputs; /* that have been described */
	struct map listed; /* the objects of the latest one */
};

/* Adds to @text what is new, after each stream_next() that gave a batch. */
void header_add_batch(struct header *header, struct stream *stream, struct buffer *text);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The images of programs that have been sampled in generated code. */
#ifndef RECORD_IMAGES_H
#define RECORD_IMAGES_H

#include "record/code_files.h"

struct image {
	u64 id;
	u32 pid;
	u32 searched_space; /* for a jitdump file */
	bool has_jitdump;
	bool is_over;
	struct code_source *source;
};

struct images {
	struct code_files *files;
	VECTOR(struct image) list;
	struct map by_id;
};

/* What names the generated code of a sample, whose @space may be NULL. Never NULL. */
struct code_source *images_source(struct images *images, const struct space *space,
				  const struct origin *origin);
/* Lets go of the images that were over at the last call. Drain the rings first. */
void images_sweep(struct images *images);
void images_free(struct images *images);

#endif

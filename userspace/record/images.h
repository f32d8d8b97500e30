/* SPDX-License-Identifier: GPL-2.0 */
/* The runs of programs that have been sampled in generated code. */
#ifndef RECORD_IMAGES_H
#define RECORD_IMAGES_H

#include "record/code_files.h"

struct run {
	u64 image;
	u32 pid;
	u32 searched_space; /* for a jitdump file */
	bool has_jitdump;
	bool is_over;
	struct code_source *source;
};

struct runs {
	struct code_files *files;
	VECTOR(struct run) list;
	struct map by_image;
};

/* What names the generated code of a sample, whose @space may be NULL. Never NULL. */
struct code_source *runs_source(struct runs *runs, const struct space *space,
				const struct origin *origin);
/* Lets go of the runs that were over at the last call. Drain the rings first. */
void runs_sweep(struct runs *runs);
void runs_free(struct runs *runs);

#endif

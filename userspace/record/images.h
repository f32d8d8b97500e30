/* SPDX-License-Identifier: GPL-2.0 */
/* The images that have been sampled in generated code, and the names of that code. */
#ifndef RECORD_IMAGES_H
#define RECORD_IMAGES_H

#include "base/clock.h"
#include "device/spaces.h"
#include "symbols/jit/hints.h"

struct image {
	u64 id;
	u32 pid;
	struct jit_process *names;
	struct runtime runtime;
	u32 searched_space; /* for a jitdump file */
	bool has_jitdump;
	bool is_over;
	bool is_dropped; /* at the next images_name_code() */
};

struct images {
	VECTOR(struct image) list;
	struct map by_id;
	u64 began; /* CLOCK_REALTIME; for its owner to set */
	struct pacer searches;
	struct hints hints;
};

/* Never NULL, though the process may be gone. Valid until the next call of any of these. */
struct image *images_get(struct images *images, const struct origin *origin);
/* Gives @output the names that it lacks. @last: it ends here, so look once more for maps. */
void images_name_code(struct images *images, const struct jit_output *output, bool last);
/* Drops the images that were over at the last call. Drain the rings first. */
void images_sweep(struct images *images);
/* Prints what would give more names, such as a runtime's flag. */
void images_print_hints(const struct images *images);
void images_free(struct images *images);

#endif

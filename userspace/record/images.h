/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The images that have been sampled in generated code. One worker reads the files that name that
 * code, an image at a time. If it hangs, that image goes without, and a new worker has the others.
 */
#ifndef RECORD_IMAGES_H
#define RECORD_IMAGES_H

#include "base/clock.h"
#include "record/worker.h"

struct image {
	struct job job; /* the next for it */
	VECTOR(u64) addresses; /* sampled, and not yet sent */
	struct runtime runtime;
	enum jit_naming naming;
	u32 searched_space; /* for a jitdump file */
	u32 jitdump_id; /* as files_of_jitdump() sets it */
	bool is_queued;
	bool is_out_of_reach;
	bool is_over;
	bool is_dropped; /* after its next search */
};

/* All zeros but for the first two is an empty set. */
struct images {
	const struct sampler *sampler;
	u64 began; /* CLOCK_REALTIME */
	VECTOR(struct image) list;
	struct map by_id;
	VECTOR(u64) queue; /* of ids, from @next on */
	size_t next;
	struct worker *worker; /* or NULL */
	u64 in_work; /* an id, or 0 */
	struct buffer names; /* that have come, and are still to be given out */
	size_t kept_bytes; /* by the worker */
	struct pacer searches;
	struct hints hints;
};

/* Never NULL, though the process may be gone. Valid until the next call of any of these. */
struct image *images_get(struct images *images, const struct origin *origin);
void images_add_jitdump(struct images *images, struct image *image,
			const struct stackwell_mapping *mapping);
/* Takes in what the worker has done, and gives it more. Returns what to poll for that, or -1. */
int images_collect(struct images *images);
/*
 * Has the names that @output lacks searched for, and gives it those that come within @wait_ns.
 * @last: it ends here, so look once more for maps.
 */
void images_name_code(struct images *images, const struct jit_output *output, bool last,
		      u64 wait_ns);
/* Drops the images that were over at the last call. Drain the rings first. */
void images_sweep(struct images *images);
/* Prints what would give more names, such as a runtime's flag. */
void images_print_hints(const struct images *images);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The snapshots of a sampler, by process for its walks and by id for its reader. One that has
 * been replaced, or whose process is gone, is retired, and freed two sweeps later: by then the
 * reader has seen every sample that names it.
 */
#ifndef STACKWELL_SPACES_H
#define STACKWELL_SPACES_H

#include <linux/irq_work.h>
#include <linux/rculist.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "maps/snapshot.h"

#define SPACE_REQUESTS 256

/* What a snapshot is to be taken of. */
struct space_origin {
	struct mm_struct *mm;
	u64 image;
	enum stackwell_isa isa;
};

struct space {
	struct hlist_node by_mm;
	struct space_origin origin; /* with a grab of the mm, so that its address is not reused */
	u32 id;
	u32 idle_sweeps; /* since a sample used it, or since it was retired */
	bool retired;
	bool was_refreshed; /* it or a former one, by sw_spaces_refresh_once() */
	unsigned long grace_period;
	u64 paid_off_at; /* the time that the process's snapshots have taken, as a brake's debt */
	struct snapshot snapshot;
};

struct space_request {
	atomic_t claimed;
	u32 id; /* that the space is going to have; 0 while there is none to wait for */
	struct space_origin origin; /* with a use of the mm */
	bool has_mmap_lock;
	struct spaces *spaces;
	struct irq_work kick;
	struct work_struct work;
};

struct spaces {
	struct mutex lock; /* nests inside mmap_lock, so nothing faults under it */
	DECLARE_HASHTABLE(by_mm, 10);
	struct xarray by_id;
	atomic64_t last_id;
	unsigned long bytes;
	struct files *files;
	wait_queue_head_t answered;
	struct space_request requests[SPACE_REQUESTS];
};

int sw_spaces_module_init(void);
void sw_spaces_module_exit(void);

void sw_spaces_init(struct spaces *spaces, struct files *files);
/* No sample may be in progress. */
void sw_spaces_deinit(struct spaces *spaces);

/* With interrupts off, which is also how long the result is valid. May run in NMI. */
static inline struct space *sw_spaces_find(struct spaces *spaces, const struct mm_struct *mm)
{
	struct space *space;

	hash_for_each_possible_rcu_notrace(spaces->by_mm, space, by_mm, (unsigned long)mm) {
		if (space->origin.mm != mm)
			continue;
		if (READ_ONCE(space->idle_sweeps))
			WRITE_ONCE(space->idle_sweeps, 0);
		return space;
	}
	return NULL;
}

/*
 * Has a worker take a snapshot of the current process. Returns the id that it is going to have,
 * or 0 if there have been too many. May run in NMI, and under a scheduler lock.
 */
u32 sw_spaces_request(struct spaces *spaces, enum stackwell_isa isa);
/*
 * The same if the process's snapshot is out of date, but only once. A runtime maps its jitdump
 * before it runs generated code, and may exit before a sweep would notice that mapping.
 */
void sw_spaces_refresh_once(struct spaces *spaces, enum stackwell_isa isa);
/* Takes one now. Returns its id, or a negative errno. */
s64 sw_spaces_add_task(struct spaces *spaces, struct task_struct *task);
int sw_spaces_describe(struct spaces *spaces, struct stackwell_space *request);
void sw_spaces_sweep(struct spaces *spaces);

#endif

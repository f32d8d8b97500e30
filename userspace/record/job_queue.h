/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shares the workers among the files' queues, and gives up on those that hang. What the jobs are
 * for is the business of files.c, which alone uses this.
 */
#ifndef RECORD_JOB_QUEUE_H
#define RECORD_JOB_QUEUE_H

#include "record/files.h"

#define vector_shift(v) memmove((v)->items, (v)->items + 1, --(v)->count * sizeof((v)->items[0]))

static inline bool is_for_excerpts(const struct code_file *file)
{
	return file->id != file->module_id && !file->jitdump;
}

void job_queue_add(struct files *files, struct job_queue *queue, enum job_kind kind, u32 index,
		   const struct origin *origin);
/* The same on behalf of a sample, unless @queue has that job already or is out of reach. */
void job_queue_ask(struct files *files, struct job_queue *queue, enum job_kind kind, u32 index,
		   const struct origin *origin);
void job_queue_close_if_idle(struct files *files, struct job_queue *queue);
/* Lets it be asked again, unless its worker is still stalled. */
void job_queue_set_in_reach(struct files *files, struct job_queue *queue);

/* files_collect() calls these of files.c: one for each job that is done, the other at its end. */
void files_take_result(struct files *files, struct code_file *file, enum job_kind kind, u64 image,
		       struct job_result *result);
void files_work_on_queue(struct files *files);

#endif

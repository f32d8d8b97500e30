/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files behind the module's ids, with their names and unwind tables. Nothing here waits for a
 * file: what is not at hand is asked of a worker, and comes with a later files_collect().
 */
#ifndef RECORD_FILES_H
#define RECORD_FILES_H

#include <poll.h>

#include "base/intern.h"
#include "record/worker.h"
#include "runtime/runtimes.h"
#include "unwind/jit_tables.h"

/* Copies of a file, as in containers, share one. */
struct shared_names {
	struct file_names names;
	unsigned int users;
};

/* Jobs on one file, which one worker does in turn. */
struct job_queue {
	struct code_file *file;
	VECTOR(struct job) jobs; /* oldest first */
	size_t nr_sent;
	struct worker *worker; /* or NULL */
	bool is_active; /* it has jobs or a worker */
	bool is_stalled; /* its worker has been blocked for too long */
	bool is_out_of_reach; /* for now, so samples go on without it */
	bool is_in_use; /* by a sample, since the last files_close_idle() */
};

/* What is known of 64 KiB of a file. */
struct file_part {
	struct table *table; /* or NULL until it is compiled */
	struct symbol_table functions; /* their bounds, which tell apart code that has no names */
	u8 *code; /* or NULL until it is wanted */
	struct excerpts excerpts;
};

/* What a jitdump says of how to walk its process's code. */
struct jitdump_rules {
	struct stackwell_mapping mapping;
	struct unwinding_progress progress;
	u64 asked_at; /* for what is new, the last time */
	u64 read_at; /* all that had been written by then is in @tables */
	struct jit_tables tables;
};

struct code_file {
	u32 id; /* the module's; or our own, for a jitdump or the ELF file of excerpts */
	u32 module_id;
	u64 elf_at; /* as in those excerpts */
	char *path;
	bool is_vdso;
	int error; /* why it could not be opened, or 0; ETIMEDOUT while it is stalled */
	struct shared_names *shared; /* or NULL until they are read */
	struct symbol_table variables;
	bool has_variables;
	struct interpreter interpreter;
	VECTOR(struct file_part) parts;
	struct jitdump_rules *jitdump; /* or NULL */
	u32 unused_checks;

	/*
	 * Two, since names take as long as a hundred tables, and until those come the module copies
	 * stacks.
	 */
	struct job_queue for_names;
	struct job_queue for_tables;

	struct origin queued_from;
	u32 next_table;
	bool was_queued;
};

typedef VECTOR(struct pollfd) poll_list;

/* All zeros but for the sampler is an empty set. */
struct files {
	const struct sampler *sampler;
	VECTOR(struct code_file *) list;
	struct map by_id;
	u32 nr_own_ids;
	VECTOR(struct job_queue *) active;
	VECTOR(struct code_file *) queue; /* whose tables are all to be loaded, one at a time */
	VECTOR(struct worker *) spare_workers;
	size_t nr_workers; /* without the stalled ones */
	bool lacks_workers;
	u32 nr_tables; /* that have been compiled so far */
	bool tables_are_full; /* in the module */
	u32 recoveries; /* times that a file has come back within reach */
	u32 sweeps;
	u64 busy_ns; /* of the workers */
	struct intern_set said;
	struct runtimes runtimes;
};

/* NULL if the module no longer knows it. Valid until files_sweep(). */
struct code_file *files_get(struct files *files, u32 id);

/* The ELF file of one of @file's excerpts. Likewise valid. */
struct code_file *files_of_excerpt(struct files *files, const struct code_file *file,
				   const struct excerpt *excerpt);

/* The one with our own *@id; or else a new one, which sets that. Likewise valid. */
struct code_file *files_of_jitdump(struct files *files, u32 *id,
				   const struct stackwell_mapping *mapping);

/* After a NULL from these, if_awaited() tells whether to ask again or to do without. */
const struct file_names *files_names(struct files *files, struct code_file *file,
				     const struct origin *origin);
const struct symbol_table *files_variables(struct files *files, struct code_file *file,
					   const struct origin *origin);
const struct file_part *files_part(struct files *files, struct code_file *file, u32 index,
				   const struct origin *origin);
/* The TABLE_SPAN bytes of that part. */
const u8 *files_code(struct files *files, struct code_file *file, u32 index,
		     const struct origin *origin);
/* Of a jitdump, with all that was written before the time of @origin. */
const struct jit_tables *files_jit_tables(struct files *files, struct code_file *file,
					  const struct origin *origin);
/* Returns @queue if it has a job that samples should wait for, or else NULL. */
const struct job_queue *if_awaited(const struct job_queue *queue);

/*
 * Has all its tables loaded, and the recipe of what looks like an interpreter, for samples that
 * cannot say which they need.
 */
void files_queue(struct files *files, u32 id, const struct origin *origin);
/* The same, ahead of the files that wait for that. */
void files_queue_first(struct files *files, u32 id, const struct origin *origin);

/* Whether the tables of queued files, or any names, are still to come. */
bool files_are_loading(const struct files *files);

/*
 * To be called while the process is small. A later fork copies more page tables, and then each
 * page that the recorder writes to.
 */
void files_start_workers(struct files *files);
/* Adds the descriptors that become readable when there is something to collect. */
void files_watch(const struct files *files, poll_list *fds);
/* Waits for that, but not for long. */
void files_wait(const struct files *files);
/*
 * Takes in what the workers have done, and gives up on those that hang: sooner if @is_pressed.
 * Returns whether a queue that was awaited may no longer be.
 */
bool files_collect(struct files *files, bool is_pressed);
/* An open file keeps its mount busy. Returns whether any is left open. */
bool files_close_idle(struct files *files);
/* Call about once a second. Lets the files that could not be opened be tried again. */
void files_sweep(struct files *files);
void files_end_workers(struct files *files);

#endif

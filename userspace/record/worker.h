/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A process that opens and reads files for the recorder. It is no thread, because whoever waits
 * for a FUSE server cannot even be killed, and such a thread would keep the recorder from exiting.
 */
#ifndef RECORD_WORKER_H
#define RECORD_WORKER_H

#include "record/code_search.h"
#include "record/excerpts.h"
#include "runtime/interpreter.h"
#include "symbols/file_names.h"
#include "symbols/jit/files.h"

/* So many jobs may await their results, or one with so many words; more could block. */
#define MAX_SENT_JOBS 16
#define MAX_JOB_WORDS 8192
/* How long a worker may be blocked before the recorder goes on without it. */
#define WORKER_PATIENCE_NS NSEC_PER_SEC
#define WORKER_POLL_MS 50

enum job_kind {
	JOB_NAMES,
	JOB_VARIABLES,
	JOB_TABLE,
	JOB_NEXT_TABLE, /* the first from @index on that has code, if any has */
	JOB_CODE, /* the bytes that a table is for */
	JOB_JIT_TABLES, /* of the jitdump in @search */
	JOB_CLOSE,
	JOB_GENERATED_CODE,
};

/* While a worker has a file open, it takes no job for another. */
static inline bool job_leaves_file_open(enum job_kind kind)
{
	return kind == JOB_TABLE || kind == JOB_NEXT_TABLE || kind == JOB_CODE ||
	       kind == JOB_JIT_TABLES;
}

struct job {
	enum job_kind kind;
	u32 file;
	u32 index; /* of a table */
	bool is_for_excerpts; /* it is about their ELF file, which begins at @elf_at in @file */
	u64 elf_at;
	struct origin origin; /* a process that maps the file; its space is known by id only */
	struct code_search search;
	struct unwinding_progress unwinding;
	u32 nr_words; /* that follow it: sampled addresses */
};

struct job_result {
	int error; /* of opening the file, or 0. A table then says that nothing is known. */
	u32 index;
	u64 busy_ns;
	struct file_names names; /* or just symbols: of variables, or a table's nameless code */
	struct buffer bytes; /* a table, code, a recipe, or names of generated code; may be empty */
	struct excerpts excerpts; /* in a table */
	struct interpreter interpreter;
	struct code_findings code;
	struct unwinding_progress unwinding;
	struct buffer messages; /* for standard error */
};

struct worker {
	pid_t pid;
	int socket; /* readable when there is something to receive */
	struct job_result next;
	size_t received; /* bytes of that */
	u64 checked_at;
	u64 progress_at;
	u64 cpu_ns;
};

/* Returns NULL, with errno set, if no process can be started. */
struct worker *worker_create(const struct sampler *sampler);
/* Waits for its end, unless a file system keeps it from ending. */
void worker_destroy(struct worker *worker);
/* Results come in the order of their jobs. */
void worker_send(struct worker *worker, const struct job *job, const u64 *words);
/* Never blocks. Returns 1 with a @result to be freed, 0 if none is complete, or -1 if it died. */
int worker_receive(struct worker *worker, struct job_result *result);
void job_result_free(struct job_result *result);
/* For one that has a job: how long it has neither run nor been able to. Ask often. */
u64 worker_blocked_ns(struct worker *worker);

#endif

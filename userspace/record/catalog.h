/* SPDX-License-Identifier: GPL-2.0 */
/* The one owner of what the module's ids stand for: spaces, files and images. */
#ifndef RECORD_CATALOG_H
#define RECORD_CATALOG_H

#include "record/files.h"
#include "record/images.h"

struct refused_file {
	char *path;
	struct interpreter interpreter;
};

struct catalog {
	struct spaces spaces;
	struct files files;
	struct images images;
	struct pacer listings; /* while sampling, since they wait for mmap_lock */
	VECTOR(struct refused_file) refused; /* each path once */
	size_t nr_explained; /* of those, during the recording */
};

/* What a frame or a lock lies in: a file, an image's generated code, or neither. */
struct code_address {
	struct code_file *file;
	const struct file_names *names; /* the file's, or NULL */
	struct image *image;
	u64 offset; /* in a file; otherwise the address */
	struct function_name function;
	bool has_function;
	bool is_interpreter; /* it is running a program whose frames are known */
};

void catalog_init(struct catalog *catalog, const struct sampler *sampler);
/* The last call, before the program exits. */
void catalog_end_workers(struct catalog *catalog);

struct code_address catalog_find_frame(struct catalog *catalog, u64 word, bool is_return,
				       const struct origin *origin);
/* For @code in a file: sets its function and returns NULL, or returns jobs to be done first. */
const struct job_queue *catalog_find_function(struct catalog *catalog, struct code_address *code,
					      bool is_return, const struct origin *origin);
/* Returns NULL if @word is in no file, or its table is not to be had; or not yet, by *@awaited. */
const struct stackwell_rule *catalog_find_rule(struct catalog *catalog, u64 word,
					       const struct origin *origin,
					       const struct job_queue **awaited);
/*
 * For generated code: sets *@rule if its jitdump has one and returns NULL, or returns jobs to be
 * done first.
 */
const struct job_queue *catalog_find_generated_rule(struct catalog *catalog, u64 address,
						    const struct origin *origin,
						    struct stackwell_rule *rule);
/* The file whose data may hold @address, if any, with the offset of its code in *@code_offset. */
struct code_address catalog_find_data(struct catalog *catalog, u64 address,
				      const struct origin *origin, u64 *code_offset);
/* Looks at the process while it lives, if its space has generated code. */
void catalog_note_generated_code(struct catalog *catalog, const struct origin *origin);

/* These have all the tables of some files loaded: those in the space of @origin, ... */
void catalog_queue_space(struct catalog *catalog, const struct origin *origin);
/* ... those that a thread maps, ... */
void catalog_queue_thread(struct catalog *catalog, u32 tid);
/* ... the small ones of a sample's process, ahead of all others, ... */
void catalog_queue_small_files(struct catalog *catalog, const struct origin *sampled);
/* ... or the recorder's C library, dynamic linker and vDSO, which most programs share. */
void catalog_queue_c_library(struct catalog *catalog);

/*
 * Asks for the recipe of what looks like an interpreter in a process. Returns whether it has one.
 */
bool catalog_seek_interpreter(struct catalog *catalog, u32 pid);
/* The same for a program that is yet to be started. */
void catalog_seek_interpreter_in(struct catalog *catalog, const char *path);
/* Whether some file has a recipe that names generated code, or is being read and may have one. */
bool catalog_may_name_code(const struct catalog *catalog);
/* Names those that were sampled and have no recipe, and why. */
void catalog_explain_interpreters(const struct catalog *catalog);
/* Counts all that have been read as sampled. */
void catalog_note_refusals(struct catalog *catalog);
/* As catalog_explain_interpreters(), for those that are new since the last call. */
void catalog_explain_new_refusals(struct catalog *catalog);
/* Call about once a second, after a drain. */
void catalog_sweep(struct catalog *catalog);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The files behind the module's ids: their paths, their contents and their names. */
#ifndef RECORD_CODE_FILES_H
#define RECORD_CODE_FILES_H

#include "device/spaces.h"
#include "symbols/namer.h"
#include "unwind/compile.h"

struct code_file {
	u32 id;
	char *path;
	bool is_vdso;
	int vdso_copy; /* or -1 */
	u32 unused_checks;
	int error; /* why it could not be opened for its tables, or 0 */
	struct code_source *source; /* or NULL until a frame needs a name */
	struct symbol_table variables; /* read when a futex first needs a name */
	bool has_read_variables;

	/* What tables.c keeps. */
	VECTOR(struct table *) tables; /* by index; NULL where not compiled */
	struct compiler *compiler; /* or NULL */
	u32 next_table;
	bool is_in_use; /* since the last code_files_close_idle() */
	bool is_queued;
	bool was_queued;
};

struct code_files {
	struct spaces *spaces;
	struct namer *namer;
	VECTOR(struct code_file *) list;
	struct map by_id;
};

/* NULL if the module no longer knows it. Valid until code_files_sweep(). */
struct code_file *code_files_get(struct code_files *files, u32 id, const struct origin *origin);
/* Returns a descriptor, or -1. */
int code_file_open(const struct code_files *files, const struct code_file *file);
struct code_source *code_file_source(struct code_files *files, struct code_file *file, u32 pid);
/* A location that names the global variable at @address, or 0. */
u32 code_files_variable(struct code_files *files, struct writer *writer, u64 address,
			const struct origin *origin);
/* An open file keeps its mount busy. Returns whether any is left open. */
bool code_files_close_idle(struct code_files *files);
/* Forgets the files that the module has forgotten a few calls ago. */
void code_files_sweep(struct code_files *files);
void code_files_free(struct code_files *files);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * While viewing: turns a recorded location into the frames to show. With no options, and no
 * DEBUGINFOD_URLS, it opens no file, so the result is the same on every machine.
 */
#ifndef SYMBOLS_DEBUG_RESOLVER_H
#define SYMBOLS_DEBUG_RESOLVER_H

#include "base/alloc.h"
#include "recording/reader.h"

#define RESOLVER_MAX_DEBUG_DIRS 16

/* All zeros is the default. The strings must outlive the resolver. */
struct resolver_options {
	bool no_demangle;
	bool inlines;
	bool lines;
	const char *debug_dirs[RESOLVER_MAX_DEBUG_DIRS];
	unsigned int nr_debug_dirs;
	const char *symfs;
	const char *vmlinux;
	const char *kallsyms;
};

/* The strings last as long as the resolver, and equal ones are the same pointer. */
struct display_frame {
	const char *function; /* never NULL: "main", "libz.so.1+0x3a40", "[unknown]"; no "_[k]" */
	const char *symbol; /* the same, not demangled */
	const char *file; /* the source file, with options.lines and where known; or NULL */
	u32 line; /* or 0 */
	bool is_inline; /* inlined into the next frame */
	bool is_guessed; /* and that is known only of an instruction nearby */
	bool is_named; /* @function is a real name */
	u64 offset; /* of the location from the start of the function that is not inlined, or 0 */
};

struct resolver;

/* There is one, which lasts until the program ends. Returns NULL after reporting a failure. */
struct resolver *resolver_open(const struct resolver_options *options);
/* Call before any of its locations is resolved. */
void resolver_begin_batch(struct resolver *resolver, const struct recording_info *info,
			  const struct batch *batch);

/*
 * Points @frames to what stands for @location, innermost first, and returns how many: one, or
 * more with options.inlines. The array is valid until the next call. @object is NULL for a
 * location with none. Debug information is searched once per distinct address, whatever the
 * epoch or the recording.
 */
size_t resolver_frames(struct resolver *resolver, const struct object *object,
		       const struct location *location, const struct function_name *recorded,
		       const struct display_frame **frames);

/* The machine code of a function, in a file at hand. Addresses are that file's own. */
struct function_code {
	const char *path;
	unsigned int machine; /* EM_X86_64 and the like */
	u64 bias; /* what makes an offset of the recording an address */
	u64 start;
	u64 end; /* or 0 where the file does not say */
};

/*
 * Looks for the file whatever the options. @function has its start, and its name if one was
 * recorded. Returns whether the build that was recorded is at hand.
 */
bool resolver_find_code(struct resolver *resolver, const struct object *object,
			const struct function_name *function, struct function_code *code);
/* After resolver_find_code(): the source file of @address, or NULL, and in @line its line. */
const char *resolver_find_line(struct resolver *resolver, const struct object *object, u64 address,
			       u32 *line);

/* Whether @object had names when it was recorded, or has them now. */
bool resolver_has_names(struct resolver *resolver, const struct object *object);

#endif

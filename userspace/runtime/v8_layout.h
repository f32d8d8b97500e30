/* SPDX-License-Identifier: GPL-2.0 */
/* Where a build of V8 keeps things. Offsets of members are from an object's untagged address. */
#ifndef RUNTIME_V8_LAYOUT_H
#define RUNTIME_V8_LAYOUT_H

#include "runtime/binary.h"

/* What V8 does not export, or not in every version. */
struct v8_version {
	u8 major;
	u8 minor;
	u8 code_data; /* for deoptimization; in baseline code, the bytecode */
	u8 code_positions;
	u8 code_flags;
	u8 code_size;
	u8 code_relocations; /* or 0 if they are with its instructions */
	u8 bytecode_positions;
	u8 scope_flags;
	u8 scope_range; /* or 0 if it follows the names */
	u8 module_scope; /* the type that has one more word before its variables, or 0 */
	bool wraps_function; /* in the data for deoptimization */
	bool maglev_lacks_positions;
	bool positions_have_two_flags;
	u8 first_exit_relocation;
	u8 exit_relocations_at; /* bytes from the start of their exit */
	u8 jump_relocation;
};

/* Returns NULL for one that is not known. */
const struct v8_version *v8_version_of(const struct interpreter *interpreter);

/* In offsets in the file. */
struct v8_range {
	u64 start;
	u64 end;
};

/* A builtin's first instructions, before it has begun a frame. */
struct v8_entry {
	struct v8_range range;
	u32 pushed; /* bytes, on top of the return address of the function that is being entered */
};

#define V8_NR_ENTRIES 3

struct v8_layout {
	const struct v8_version *version;
	/* From the constants that V8 exports for debuggers. */
	s32 map_type;
	s32 first_other_type; /* after those of strings */
	s32 first_closure_type;
	s32 function_type;
	s32 scope_type;
	s32 script_type;
	s32 debug_info_type;
	s32 bytecode_type;
	s32 interpreter_data_type;
	s32 code_type;
	s32 stream_type;
	s32 baseline_kind; /* those above it are optimized */
	s32 stream_header;
	s32 closure_function;
	s32 function_name;
	s32 function_script;
	s32 script_name;
	s32 script_source;
	s32 scope_variables; /* an index */
	s32 bytecode_data;
	s32 frame_context;
	s32 frame_closure;
	s32 frame_bytecode;
	s32 frame_position;
	s32 regexp_frame_type;
	s32 regexp_type; /* of what its code is passed */
	s32 regexp_pattern;
	s32 inlined_count_index;
	s32 literals_index;
	s32 function_index;
	s32 inlinings_index;
	/* The builtins that build, run and leave the frames of unoptimized functions. */
	struct v8_range glue;
	struct v8_entry entries[V8_NR_ENTRIES];
};

/* Fills in the rest of @interpreter too. Returns false with a refusal. */
bool v8_layout_find(struct v8_layout *layout, struct interpreter *interpreter,
		    struct binary *binary);

#endif

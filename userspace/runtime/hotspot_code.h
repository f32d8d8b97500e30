/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the parts of HotSpot's recipe that deal with generated code share. Identifying a site finds
 * its blob in the code cache, and the way to its caller. Those are the site's note.
 */
#ifndef RUNTIME_HOTSPOT_CODE_H
#define RUNTIME_HOTSPOT_CODE_H

#include "runtime/hotspot.h"

#define WORD_BYTES 8LL
#define FRAME_RECORD_BYTES 16LL

/* The registers of IDENTIFY and DESCRIBE, ... */
enum {
	PC = ARGUMENT_1,
	KIND = ARGUMENT_2,
	HASH = ARGUMENT_3,
	NOTE = ARGUMENT_4,
	FIXED_SIZE = FIRST_FREE_REGISTER,
	BLOB,
	CODE_AT_PC,
	CURSOR,
	LIMIT,
	VALUE,
	FRAME_SIZE, /* in bytes */
	SCRATCH,
	BYTES, /* only jump_if_code() changes it */
};

/* ... and those that are otherwise in CODE. */
enum {
	SP = ARGUMENT_2,
	FP = ARGUMENT_3,
	AUX = ARGUMENT_4,
	IS_INTERRUPTED = 11,
	GIVEN_NOTE = 12,
	RETURN = FIRST_FREE_REGISTER,
	CACHE_LOW = CODE_AT_PC,
	CACHE_HIGH = THREAD_POINTER,
};

enum way {
	WAY_INTERPRETED, /* a return address in the interpreter */
	WAY_IN_INTERPRETER, /* an interrupted one, where the registers tell how far it has got */
	WAY_ENTERING, /* the caller's stack pointer is in the sender's register */
	WAY_HALF_BUILT, /* and the frame record has been made */
	WAY_GIVEN, /* by the rest of the note */
	WAY_SEARCH, /* a stub's caller is found by its call */
	WAY_DEOPTIMIZED,
	WAY_ON_HEAP,
	WAY_UNKNOWN,
};

/* These stand for a register's number. */
#define FROM_SP 63 /* the caller's stack pointer is the frame's, plus its size */
#define FROM_FP 62 /* or its frame pointer, plus that */
#define FROM_FRAME_END 63 /* the return address lies just below the caller's stack pointer */
#define FROM_SLOT(index) (48 + (index)) /* or so many words above the frame's own */

/* A note's lowest bits are the frame's size. */
#define NOTE_SIZES (1LL << 20)
#define NOTE_WAY_SHIFT 20
#define NOTE_WAY_BITS (15LL << NOTE_WAY_SHIFT)
#define NOTE_SP_SHIFT 24
#define NOTE_RETURN_SHIFT 30
#define NOTE_HAS_RECORD (1LL << 36) /* the frame ends with the caller's frame pointer and pc */
#define NOTE_DISTANCE_SHIFT 37 /* from the start of the blob */

#define NOTE_OF(way) ((s64)(way) << NOTE_WAY_SHIFT)
#define NOTE_GIVEN(sp, return_address)                     \
	(NOTE_OF(WAY_GIVEN) | (s64)(sp) << NOTE_SP_SHIFT | \
	 (s64)(return_address) << NOTE_RETURN_SHIFT)
#define NOTE_WHOLE_FRAME (NOTE_GIVEN(FROM_SP, FROM_FRAME_END) | NOTE_HAS_RECORD)

/*
 * What depends on the instruction set. The first six see PC, KIND, BLOB, CODE_AT_PC and
 * FRAME_SIZE. They jump to a conclusion(), or else go on. Some of the others may be NULL.
 */
struct hotspot_machine {
	/* For an interrupted method whose entry is at CURSOR, and whose prologue ends by LIMIT. */
	void (*prologue)(void);
	void (*epilogue)(struct hotspot *vm); /* going on means that the method has its frame */
	/*
	 * A slow path saves registers below that frame, around a call. Sets VALUE to the bytes that
	 * it has yet to take off the stack.
	 */
	void (*saved_registers)(void);
	void (*interpreter)(struct hotspot *vm);
	void (*adapter)(struct hotspot *vm); /* between interpreted and compiled code */
	void (*stub)(struct hotspot *vm);
	/* In CODE: jumps if the instruction before RETURN calls into BLOB, which ends at VALUE. */
	void (*jump_if_calls_blob)(struct label to);
	/*
	 * In CODE: jumps if a stub that no call leads to seems to have no frame. It then has set
	 * RETURN, and CURSOR to the word below the caller's stack pointer.
	 */
	void (*try_frameless)(struct label found);
	/* The same for one that has been called, and has its return address in a register. */
	void (*try_link)(struct label found);
	/* In CODE: jumps if an interrupted interpreter has yet to finish a method's frame, ... */
	void (*interpreter_state)(struct hotspot *vm, struct label entering,
				  struct label half_built);
	/* ... or may have taken it down. */
	void (*jump_if_frame_is_gone)(struct label to);
	/* In CODE: sets RETURN for a frame that is being entered, or jumps. */
	void (*entering_return)(struct label unknown);
	s64 frameless; /* the note of code that has taken no stack */
	s64 bytecode_slot; /* from an interpreted frame's pointer */
	u32 bytecode_register;
	u32 method_register;
	u32 sender_register;
};

struct hotspot_machine hotspot_x86_64(const struct hotspot *vm);
struct hotspot_machine hotspot_arm64(const struct hotspot *vm);

static inline struct hotspot_machine hotspot_machine(const struct hotspot *vm)
{
	return vm->binary->machine == EM_X86_64 ? hotspot_x86_64(vm) : hotspot_arm64(vm);
}

/* A label at which the site gets @note, ... */
struct label conclusion(s64 note);
/* ... or that plus FRAME_SIZE. */
struct label sized_conclusion(s64 note);
#define NO_WAY conclusion(NOTE_OF(WAY_UNKNOWN))
/* Jumps if the 8 bytes at @from + @offset are @value, in the bits of @bits. */
void jump_if_code(u8 from, s64 offset, u64 value, u64 bits, struct label to);
/* Jumps if BLOB's name is that literal. It changes SCRATCH. */
void jump_if_named(struct hotspot *vm, const char *name, struct label to);
/* Jumps unless BLOB is a compiled method. It changes SCRATCH. */
void jump_unless_method(struct hotspot *vm, struct label to);
/* Sets @to to an address in BLOB, which older versions keep as an offset and others as such. */
void load_blob_address(struct hotspot *vm, u8 to, const char *offset_field,
		       const char *address_field);

static inline void load_int(u8 to, u8 from, s64 offset)
{
	load_part(to, from, offset, sizeof(u32));
}

static inline void jump_unless_below(u8 a, u8 b, s64 value, struct label to)
{
	struct label below = label_new();

	jump_if_below(a, b, value, below);
	jump(to);
	label_place(below);
}

static inline void jump_if_return(struct label to)
{
	jump_if_equal(KIND, ZERO, STACKWELL_SITE_RETURN, to);
}

/* Only for ENTRY_CODE, which has the code cache's bounds in registers. */
static inline void jump_unless_in_cache(u8 address, struct label to)
{
	jump_if_below(address, CACHE_LOW, 0, to);
	jump_if_below(CACHE_HIGH, address, 0, to);
}

#endif

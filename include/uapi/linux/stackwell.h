/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/stackwell. One open file is one sampler:
 *
 *   1. INFO, to check the version and learn the limits.
 *   2. CONFIGURE, once. Then ADD_TARGET and, after that, ADD_EVENT, as often as needed.
 *   3. mmap() each present CPU's ring: one page and ring_size bytes, at offset cpu pages.
 *   4. START. poll() says that a ring is a quarter full, or holds a stack copy or a new file.
 *   5. Read records from tail to head. Use SPACE and FILE to learn what their ids mean, and
 *      LOAD_TABLE and LOAD_RECIPE to say how to walk a file. Call RELEASE once you have read the
 *      files that the records named, and SWEEP after draining, about once a second.
 *   6. STOP, drain once more, and read STATS: taken = delivered + lost.
 *
 * Every ioctl's argument begins with its own size in bytes. A longer one than the module knows
 * must be zero past the known part, and reserved fields must be zero. Readers skip records of
 * unknown types, and find a sample's frames by header_size. docs/abi.md has the details.
 */
#ifndef _UAPI_LINUX_STACKWELL_H
#define _UAPI_LINUX_STACKWELL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Changes only if a program written for the former value would go wrong. */
#define STACKWELL_ABI_VERSION 1

#define STACKWELL_MAX_STACK_LIMIT 655360
#define STACKWELL_MAX_CONTEXTS_LIMIT 1000
#define STACKWELL_MAX_EVENTS 32
#define STACKWELL_MAX_CGROUP_TARGETS 64

/* Why one part of a chain, kernel or user, goes no further towards the root. */
enum stackwell_end {
	STACKWELL_END_ABSENT, /* the sample has no such part */
	STACKWELL_END_WHOLE,
	STACKWELL_END_MAX_STACK,
	STACKWELL_END_MAX_CONTEXTS,
	STACKWELL_END_BUDGET, /* walks have used up max_cpu_percent */
	STACKWELL_END_UNREADABLE, /* not resident, or not ordinary memory */
	STACKWELL_END_BAD_FRAME, /* misaligned, or no nearer to the root */
	STACKWELL_END_BAD_ADDRESS, /* a return address outside executable memory */
	STACKWELL_END_NO_UNWIND_INFO,
	STACKWELL_END_UNSUPPORTED_RULE,
	STACKWELL_END_UNKNOWN_REGISTER,
	STACKWELL_END_TABLE_NOT_READY,
	STACKWELL_END_TASK_MOVED, /* the thread ran on before its stack could be walked */
	STACKWELL_END_RETURN_PROBE,
	STACKWELL_END_TIME_LIMIT, /* one walk took too long */
	STACKWELL_END_KERNEL_LIMIT, /* the kernel part is longer than its buffer */
	STACKWELL_END_UNDER_LOCK, /* only a brief walk was safe, and the thread then left the CPU */
	STACKWELL_END_NO_ROOM, /* to keep the chain of a wait until that ended */
	STACKWELL_END_MAPPINGS_BUSY, /* they were being changed, and the code was not resident */
	STACKWELL_END_TOO_MANY_MAPPINGS, /* in one stack copy, or too many new files at once */
	STACKWELL_END_UNKNOWN_BOUNDS, /* of a stack that had to be copied */
	STACKWELL_END_READER_LATE, /* a reader's own: the space of a copy was gone */
	STACKWELL_END_FILE_UNREADABLE, /* a reader's own: it could not open the code's file */
	STACKWELL_END_RUNTIME_CHANGING, /* one of its frames was half built, or failed a check */
	STACKWELL_END_RUNTIME_NOT_READY, /* a reader's own: the recipe came after the sample */
	STACKWELL_END_RING_FULL, /* the sample fitted, but its runtime's frames did not */
	STACKWELL_END_ON_HEAP, /* a runtime has moved the older frames off the stack */
	STACKWELL_END_FRAMES_MISSING, /* a reader's own: it reaches the root, but has a gap */
	STACKWELL_END_COUNT
};

enum stackwell_loss {
	STACKWELL_LOST_RING_FULL,
	STACKWELL_LOST_BUDGET, /* even a sample without a chain was too dear */
	STACKWELL_LOST_NESTED, /* no buffer was free at this nesting level */
	STACKWELL_LOST_WAIT_TABLE, /* too many waits were in progress */
	STACKWELL_LOST_NO_CPU, /* on one that was going offline, or was added after CONFIGURE */
	STACKWELL_LOST_THREAD_GONE, /* it was waiting at STOP, and exited before it was looked at */
	STACKWELL_LOST_DISK_FULL, /* a reader's own */
	STACKWELL_LOST_COUNT
};

/* The instruction set and word size of a thread's user code. */
enum stackwell_isa {
	STACKWELL_ISA_NONE,
	STACKWELL_ISA_X86_64,
	STACKWELL_ISA_I386,
	STACKWELL_ISA_ARM64,
	STACKWELL_ISA_ARM,
	STACKWELL_ISA_RISCV64,
	STACKWELL_ISA_PPC64,
	STACKWELL_ISA_S390X,
	STACKWELL_ISA_MIPS64,
};

struct stackwell_info {
	__u32 size;
	__u32 abi_version;
	char version[32];
	__u32 max_stack;
	__u32 max_contexts;
	__u32 nr_cpus; /* one more than the highest possible CPU */
	__u32 reserved;
	__u64 buffer_bytes; /* of callchain buffers, all CPUs together; 0 with no sampler */
};

enum stackwell_scope {
	STACKWELL_SCOPE_CPUS, /* whatever runs; a CPU or cgroup target narrows it */
	STACKWELL_SCOPE_TASKS, /* the process and thread targets, and all that they start */
	STACKWELL_SCOPE_COMMAND, /* one process target from its next exec, and its descendants */
};

#define STACKWELL_FRAME_POINTERS (1U << 0) /* use no tables */
#define STACKWELL_NO_KERNEL_FRAMES (1U << 1)
#define STACKWELL_NO_USER_FRAMES (1U << 2)
#define STACKWELL_OFF_CPU (1U << 3)
#define STACKWELL_KERNEL_LOCKS (1U << 4)
#define STACKWELL_FUTEXES (1U << 5)
#define STACKWELL_READER_KEEPS_BLOCKS (1U << 6) /* allows SEGMENT_KEEP and _KEPT; none come */
#define STACKWELL_FEW_SPACES (1U << 7) /* only for samples that need one; their ids may wrap */
#define STACKWELL_STOP_IN_STEPS (1U << 8) /* STOP gives EAGAIN until its samples have fitted */
#define STACKWELL_READER_JOINS (1U << 9) /* SEGMENT_JOIN may come */
#define STACKWELL_READER_RESUMES (1U << 10) /* SEGMENT_RESUME may come */
#define STACKWELL_RUNTIMES (1U << 11) /* allows LOAD_RECIPE, and the segments that serve it */
#define STACKWELL_WAKERS (1U << 12) /* a KIND_WAKER for each wait that something ends */
#define STACKWELL_THROTTLING (1U << 13) /* SEGMENT_THROTTLED may come */
#define STACKWELL_MOVED_CODE (1U << 14) /* anonymous memory can be a file's code */
#define STACKWELL_READER_TAKES_GAPS (1U << 15) /* STACKWELL_FRAME_GAP may come */
#define STACKWELL_NO_INHERIT (1U << 16) /* what a target starts does not become one */
#define STACKWELL_CGROUPS (1U << 17) /* samples have theirs, and RECORD_CGROUP may come */

struct stackwell_config {
	__u32 size;
	__u32 flags;
	__u32 scope;
	__u32 max_stack; /* at most the parameter */
	__u64 ring_size; /* per CPU: a power of two, from a page to 1 GiB */
	__u64 max_stack_copy; /* bytes of stack sent for the reader to finish; may be 0 */
	__u64 max_table_bytes;
	__u64 min_wait_ns;
	__u32 max_waits; /* in progress at once: 0, or a power of two from 16 to 1048576 */
	__u32 reserved;
};

enum stackwell_target_type {
	STACKWELL_TARGET_PROCESS,
	STACKWELL_TARGET_THREAD,
	STACKWELL_TARGET_CPU,
	STACKWELL_TARGET_CGROUP, /* id: a descriptor of a cgroup v2 directory */
};

struct stackwell_target {
	__u32 size;
	__u32 type;
	__s32 id;
	__u32 reserved;
};

#define STACKWELL_EVENT_FREQUENCY (1U << 0) /* period is in Hz */
#define STACKWELL_EVENT_EXCLUDE_USER (1U << 1)
#define STACKWELL_EVENT_EXCLUDE_KERNEL (1U << 2)
#define STACKWELL_EVENT_EXCLUDE_HV (1U << 3)
#define STACKWELL_EVENT_EXCLUDE_IDLE (1U << 4)
#define STACKWELL_EVENT_EXCLUDE_HOST (1U << 5)
#define STACKWELL_EVENT_EXCLUDE_GUEST (1U << 6)
/* The next two, and data_size, are for tracepoints. */
#define STACKWELL_EVENT_FILTERED (1U << 7)
#define STACKWELL_EVENT_PER_THREAD (1U << 8) /* with SCOPE_TASKS: a uprobe then traps no others */

#define STACKWELL_MAX_EVENT_DATA 2048

/* The fields mean what they mean in perf_event_attr. Events are numbered from 0 as added. */
struct stackwell_event {
	__u32 size;
	__u32 flags;
	__u32 type;
	__u32 bp_type;
	__u64 config;
	__u64 config1; /* bp_addr */
	__u64 config2; /* bp_len */
	__u64 period;
	/* The structure may end here. */
	__u32 data_size; /* so much of each hit's data comes as SEGMENT_EVENT_DATA */
	__u32 filter_fd; /* FILTERED: a perf event of the same tracepoint, with the filter */
};

struct stackwell_stats {
	__u32 size;
	__u32 reserved;
	__u64 taken;
	__u64 delivered;
	__u64 lost[8]; /* by enum stackwell_loss */
	__u64 throttled; /* times that perf paused an event for firing too often */
	__u64 unpaired_waits; /* began before START, so not taken */
	__u64 busy_ns; /* spent on samples */
	__u64 longest_ns; /* spent on one, with interrupts off */
	__u64 table_bytes;
	/* The structure may end here. */
	__u64 escaped_programs; /* that the command ran, and whose exec removed its events */
	__u64 uncovered_cpus; /* times that one came online, and could not be given an event */
	__u64 slipped; /* deferred samples of user mode whose thread had run on a little */
	__u64 enabled_ns; /* after STOP, of all hardware events together */
	__u64 running_ns; /* less than that where they had to take turns on the counters */
};

enum stackwell_mapping_type {
	STACKWELL_MAPPING_FILE, /* the vDSO too */
	STACKWELL_MAPPING_ANONYMOUS, /* generated code; shared mappings too */
	STACKWELL_MAPPING_RETURN_PROBE,
};

struct stackwell_mapping {
	__u64 start;
	__u64 end;
	__u64 offset;
	__u32 file;
	__u32 type;
};

/* The executable mappings that one sample relied on, or all that a process has. */
struct stackwell_space {
	__u32 size;
	__u32 id; /* 0: list all those of the thread @pid */
	__u32 pid;
	__u32 count; /* in: the room at @mappings; out: how many there are, in address order */
	__u64 mappings;
	__u64 image; /* the same for all spaces of one program run, from fork or exec to exit */
	__u64 stack_start; /* the stack pointer that the program began with */
};

#define STACKWELL_FILE_OPEN (1U << 0) /* in: return a read-only descriptor */
#define STACKWELL_FILE_VDSO (1U << 1) /* out: there is no file to open */
/* Out: offsets count in memory, from the first page of the file's code. It has an id of its own. */
#define STACKWELL_FILE_MOVED (1U << 2)

struct stackwell_file {
	__u32 size;
	__u32 id;
	__u32 flags;
	__s32 fd; /* out, or -1 */
	__u64 path; /* where to store the name that it was mapped by */
	__u32 path_size;
	__u32 reserved;
	__u64 file_size;
};

/* Ends the hold on the files that nothing has needed since @before, and renews the others. */
struct stackwell_release {
	__u32 size;
	__u32 reserved;
	__u64 before; /* CLOCK_MONOTONIC */
};

/* The reader has rules for the generated code of this run, so a walk that meets any is a copy. */
struct stackwell_copies {
	__u32 size;
	__u32 reserved;
	__u64 image; /* as in struct stackwell_space */
};

#define STACKWELL_CODE_BYTES 256

/* What a process has at an address now, if the page is in memory. No page is brought in. */
struct stackwell_code {
	__u32 size;
	__s32 pid;
	__u64 address; /* a multiple of STACKWELL_CODE_BYTES */
	__u8 bytes[STACKWELL_CODE_BYTES]; /* out */
};

/*
 * A rule finds a caller. It first computes the canonical frame address, CFA, which becomes the
 * caller's stack pointer. Registers have their DWARF numbers.
 */
enum stackwell_rule_kind {
	STACKWELL_RULE_NONE, /* nothing is known of this code */
	STACKWELL_RULE_OFFSET, /* CFA = cfa_register + cfa_offset. Addend: null is a root. */
	STACKWELL_RULE_INDIRECT, /* CFA = *(that) + addend */
	STACKWELL_RULE_INDEXED, /* CFA = *(that + 8 * other_register) + addend */
	STACKWELL_RULE_PLT, /* as OFFSET, and one word more where pc % 16 >= addend */
	STACKWELL_RULE_CLONE, /* as OFFSET, but outermost if other_register is 0 */
	STACKWELL_RULE_SIGNAL, /* the interrupted registers are at sp + cfa_offset */
	STACKWELL_RULE_FRAME_POINTER,
	STACKWELL_RULE_CALLER_FRAME_POINTER, /* the same, but only to be trusted at a call */
	STACKWELL_RULE_OUTERMOST,
	STACKWELL_RULE_COROUTINE, /* outermost, and "returned to" at its first instruction */
	STACKWELL_RULE_UNSUPPORTED,
	STACKWELL_RULE_STACK_SWITCH, /* as FRAME_POINTER, but the frame may be on another stack */
	/*
	 * As OFFSET, at the call of a function that, with its callees, never writes cfa_register.
	 */
	STACKWELL_RULE_KEPT_REGISTER,
	/* With the following, the caller may be on another stack. */
	STACKWELL_RULE_OTHER_STACK, /* as INDIRECT, but with other_register loads: 0, 1 or 2 */
	/* As OFFSET, or with an addend the word there. The caller goes on as after a signal. */
	STACKWELL_RULE_RESUME,
	/* CFA = g->m->curg->sched.sp + a word. g is at cfa_offset in TLS, curg at addend in m. */
	STACKWELL_RULE_GO_SYSTEM_STACK,
	/* CFA = g->stack.hi - depth + addend. At cfa_register + cfa_offset are depth and g. */
	STACKWELL_RULE_GO_C_CALL,
	STACKWELL_RULE_COUNT
};

/* The registers that are followed from frame to frame, besides the stack pointer. */
enum stackwell_tracked {
	STACKWELL_TRACKED_RA, /* the return address */
	STACKWELL_TRACKED_FP,
	STACKWELL_TRACKED_AUX, /* one more that code keeps its frame address in, such as rbx */
	STACKWELL_TRACKED_COUNT
};

enum stackwell_saved {
	STACKWELL_SAVED_UNCHANGED,
	STACKWELL_SAVED_AT_CFA, /* in memory at CFA + where */
	STACKWELL_SAVED_AT_FP, /* in memory at the frame pointer + where */
	STACKWELL_SAVED_IN_REGISTER, /* number where */
	STACKWELL_SAVED_NOWHERE,
	STACKWELL_SAVED_AT_OTHER, /* in memory at other_register + where */
	STACKWELL_SAVED_COUNT
};

struct stackwell_rule {
	__u8 kind;
	__u8 cfa_register;
	__u8 other_register;
	__u8 saved[STACKWELL_TRACKED_COUNT];
	__s16 addend;
	__s32 cfa_offset;
	__s32 where[STACKWELL_TRACKED_COUNT];
};

/* A row holds from its offset in the table's part of the file up to the next row. */
struct stackwell_row {
	__u16 offset;
	__u16 rule;
};

#define STACKWELL_TABLE_SHIFT 16

/* The rules for 64 KiB of a file. Rows rise from offset 0. A table is loaded once. */
struct stackwell_table {
	__u32 size;
	__u32 file;
	__u32 index; /* file offset >> STACKWELL_TABLE_SHIFT */
	__u32 nr_rows;
	__u32 nr_rules;
	__u32 reserved;
	__u64 rows;
	__u64 rules;
};

/*
 * A recipe reads the frames that a runtime keeps for itself. Its operations work on registers, of
 * which r0 is always 0. Below, X is r[b] + value.
 */
enum stackwell_opcode {
	STACKWELL_OP_GO_ON, /* the run is over, and has succeeded */
	STACKWELL_OP_END, /* the chain ends, for the reason @value */
	STACKWELL_OP_LOAD, /* r[a] = the @c bytes at X, which is aligned; or the chain ends */
	STACKWELL_OP_TRY_LOAD, /* the same, or 0 */
	STACKWELL_OP_ADD, /* r[a] = X + r[c] */
	STACKWELL_OP_SUBTRACT, /* r[a] = X - r[c] */
	STACKWELL_OP_MULTIPLY, /* r[a] = r[b] * value */
	STACKWELL_OP_AND, /* r[a] = r[b] & value */
	STACKWELL_OP_SHIFT_RIGHT, /* r[a] = r[b] >> (value + r[c]) % 64 */
	STACKWELL_OP_SHIFT_LEFT,
	STACKWELL_OP_JUMP_IF_EQUAL, /* to the operation @target, if r[a] == X */
	STACKWELL_OP_JUMP_IF_UNEQUAL,
	STACKWELL_OP_JUMP_IF_BELOW,
	STACKWELL_OP_MIX, /* r[a] = a hash of itself and X */
	STACKWELL_OP_MIX_BYTES, /* ... and of the words that hold the r[c] bytes at X, up to 256 */
	STACKWELL_OP_EMIT, /* a frame of the object r[a], r[b] at the position r[c] */
	STACKWELL_OP_COPY, /* a field with the tag @target: the r[c] bytes at X, up to 64 KiB */
	STACKWELL_OP_PUT, /* such a field with X itself */
	STACKWELL_OP_PEEK, /* r[a] = the 8 bytes at X, aligned or not; 0 where unreadable */
	STACKWELL_OP_REGISTER, /* r[a] = the interrupted frame's register X; or the chain ends */
	STACKWELL_OP_FORGET, /* the result holds for as long as the loads after this do */
	STACKWELL_OP_COUNT
};

struct stackwell_op {
	__u8 code;
	__u8 a;
	__u8 b;
	__u8 c;
	__u32 target;
	__s64 value;
};

#define STACKWELL_RECIPE_REGISTERS 16
#define STACKWELL_RECIPE_LINK 32 /* for OP_REGISTER */
#define STACKWELL_RECIPE_THREAD_POINTER 5
#define STACKWELL_RECIPE_BASE 6 /* the address of the file's code, less its offset in the file */

/* Each takes r1 to r4 as said here, and the two registers above. It may rely on no other. */
enum stackwell_entry {
	STACKWELL_ENTRY_HEAD, /* from a native frame's pc, sp, fp and aux to the first state */
	STACKWELL_ENTRY_NEXT, /* emits the frame of a state, and leaves the next state */
	/*
	 * Mixes into r3 what tells the object r1, r2 from a later one, and may leave a note in r4.
	 * Threads share the result.
	 */
	STACKWELL_ENTRY_IDENTIFY,
	/* Makes the fields of the object r1, r2, whose note is r4. What it emits are its parts. */
	STACKWELL_ENTRY_DESCRIBE,
	/*
	 * From a frame in generated code to its caller's, with an aux of 0 if that is not known.
	 * r11 is 1 in an interrupted frame. r7 to r10 are the first state, but a step is remembered
	 * whatever that becomes. The end ABSENT leaves the step to the frame pointer.
	 */
	STACKWELL_ENTRY_CODE,
	STACKWELL_ENTRY_COUNT
};

#define STACKWELL_RECIPE_WANTS_SP (1U << 0) /* in the file's native frames */
#define STACKWELL_RECIPE_STEPS_CODE (1U << 1) /* without it, ENTRY_CODE is not run */
/*
 * A frame in generated code is the object pc, STACKWELL_SITE_*; ENTRY_CODE has its note in r12, and
 * may emit another to take its place. If identifying a return address leaves a size in r7, then
 * its frame has that size and ends with a frame record, and ENTRY_CODE is not run. In the recipe's
 * own file, which may be mapped twice, the second word also has the offset of the pc, shifted.
 */
#define STACKWELL_RECIPE_NAMES_CODE (1U << 2)
#define STACKWELL_SITE_RETURN 1
#define STACKWELL_SITE_INTERRUPTED 2
#define STACKWELL_SITE_OFFSET_SHIFT 8
#define STACKWELL_MAX_RECIPE_OPS 2048
#define STACKWELL_RECIPE_NUMBERS 1024

/* It serves each thread that has been seen in the file. A file's recipe is loaded once. */
struct stackwell_recipe {
	__u32 size;
	__u32 file;
	__u32 number; /* of the reader's choice, to stand for it in records */
	__u32 flags;
	__u32 nr_ops; /* the last is GO_ON or END */
	__u32 entries[STACKWELL_ENTRY_COUNT]; /* the first operation of each */
	__u64 ops;
	__u32 code_offset; /* a part of the file that counts as generated code, with NAMES_CODE */
	__u32 code_size;
};

#define STACKWELL_NR_REGISTERS 32

struct stackwell_registers {
	__u64 pc;
	__u64 link; /* the link register, where there is one */
	__u64 address_mask; /* the bits of a return address that are not a signature */
	__u64 known; /* a bit for each of r[] */
	__u64 r[STACKWELL_NR_REGISTERS];
};

#define STACKWELL_IOC(nr) _IOC(_IOC_READ | _IOC_WRITE, 0xB9, 0x60 + (nr), 0)
#define STACKWELL_IOC_INFO STACKWELL_IOC(0) /* struct stackwell_info */
#define STACKWELL_IOC_CONFIGURE STACKWELL_IOC(1) /* struct stackwell_config */
#define STACKWELL_IOC_ADD_TARGET STACKWELL_IOC(2) /* struct stackwell_target */
#define STACKWELL_IOC_ADD_EVENT STACKWELL_IOC(3) /* struct stackwell_event */
#define STACKWELL_IOC_START STACKWELL_IOC(4) /* 0 */
#define STACKWELL_IOC_STOP STACKWELL_IOC(5) /* 0 */
#define STACKWELL_IOC_STATS STACKWELL_IOC(6) /* struct stackwell_stats */
#define STACKWELL_IOC_SPACE STACKWELL_IOC(7) /* struct stackwell_space */
#define STACKWELL_IOC_FILE STACKWELL_IOC(8) /* struct stackwell_file */
#define STACKWELL_IOC_LOAD_TABLE STACKWELL_IOC(9) /* struct stackwell_table */
#define STACKWELL_IOC_SWEEP STACKWELL_IOC(10) /* 0 */
#define STACKWELL_IOC_RELEASE STACKWELL_IOC(11) /* struct stackwell_release */
#define STACKWELL_IOC_LOAD_RECIPE STACKWELL_IOC(12) /* struct stackwell_recipe */
#define STACKWELL_IOC_COPIES STACKWELL_IOC(13) /* struct stackwell_copies */
#define STACKWELL_IOC_CODE STACKWELL_IOC(14) /* struct stackwell_code */

/* The first page of a ring. Both positions count bytes and only grow. */
struct stackwell_ring {
	__u64 head; /* written by the module; load with acquire */
	__u64 reserved[15];
	__u64 tail; /* written by the reader; store with release */
};

enum stackwell_record_type {
	STACKWELL_RECORD_SAMPLE = 1,
	STACKWELL_RECORD_CGROUP,
};

/*
 * Records are multiples of 8 bytes and may wrap around the ring's end. A reader that maps the
 * data pages twice in a row, by asking for one page and twice ring_size, need not care.
 */
struct stackwell_record {
	__u32 size;
	__u16 type;
	__u16 header_size; /* of the type's fixed part, this header included */
};

/*
 * After the header comes its path from the root of cgroup v2, with a NUL: that of an ancestor, if
 * its own is too long. It holds until this ring brings another for the same place.
 */
struct stackwell_cgroup {
	struct stackwell_record header;
	__u64 id;
};

#define STACKWELL_MAX_CGROUP_PATH 1024
#define STACKWELL_NR_CGROUP_PLACES 256
#define STACKWELL_CGROUP_PLACE(id) ((id)*0x9e3779b97f4a7c15ULL >> 56)

enum stackwell_kind {
	STACKWELL_KIND_EVENT, /* weight: the period. In the other kinds, nanoseconds. */
	STACKWELL_KIND_SLEEP,
	STACKWELL_KIND_DISK, /* uninterruptible sleep */
	STACKWELL_KIND_RUNNABLE, /* waiting for a CPU */
	STACKWELL_KIND_LOCK, /* detail: the LCB_F_ flags of contention_begin */
	STACKWELL_KIND_FUTEX, /* detail: the futex operation */
	/* No weight. It ends the wait of the thread @detail whose time is @address. */
	STACKWELL_KIND_WAKER,
	STACKWELL_KIND_COUNT
};

#define STACKWELL_SAMPLE_USER (1U << 0) /* @ip is a user address */
#define STACKWELL_SAMPLE_GUEST (1U << 1) /* the thread was running a virtual CPU */
#define STACKWELL_SAMPLE_STACK_COPY (1U << 2) /* the reader is to walk the user part */
#define STACKWELL_SAMPLE_ACQUIRED (1U << 3) /* the wait ended holding the lock */
#define STACKWELL_SAMPLE_UNFINISHED (1U << 4) /* still waiting at STOP */
#define STACKWELL_SAMPLE_INTERRUPT (1U << 5) /* a waker that has nothing to do with its thread */
#define STACKWELL_SAMPLE_THROTTLED (1U << 6) /* a reader's own, for the part of a wait that was */

#define STACKWELL_NR_SLOTS 32
#define STACKWELL_NO_SLOT 0xff

/*
 * After the header come nr_kernel kernel addresses, then nr_user user frames, each from the
 * leaf towards the root. The user part goes on with the @keep root-most entries of the chain
 * that this ring last sent with the same @slot. The result replaces that chain.
 *
 * With STACKWELL_SAMPLE_STACK_COPY, the user frames are those before SEGMENT_RESUME, or none. They
 * are followed by a struct stackwell_registers, and then by segments up to the end. An unfinished
 * wait may have no segments: its thread is still blocked, so the reader can read its stack.
 * Such a record has no slot, and changes no chain. With STACKWELL_RUNTIMES, segments may follow
 * the user frames of any other sample too, and so may those that an event or a flag asks for.
 */
struct stackwell_sample {
	struct stackwell_record header;
	__u64 time; /* CLOCK_MONOTONIC; for a wait, its start */
	__u64 weight;
	__u64 ip; /* the sampled address; a user one is encoded as a user frame where known */
	__u64 address; /* of the lock or futex */
	__u64 runnable_ns; /* SLEEP, DISK: after @weight, the wait for a CPU */
	__u32 pid;
	__u32 tid;
	char comm[16];
	__u32 space; /* or 0 */
	__u32 detail; /* EVENT: its number */
	__u32 nr_kernel;
	__u32 nr_user;
	__u32 keep;
	__u16 flags;
	__u8 kind;
	__u8 slot;
	__u8 kernel_end;
	__u8 user_end;
	__u8 isa;
	/*
	 * With TABLE_NOT_READY, the reasons for a reader's walk that needs more than it was sent.
	 */
	__u8 copy_end; /* at memory that the copy lacks */
	__u8 space_end; /* at an address that the space lacks */
	__u8 reserved[3];
	__u64 image; /* as in struct stackwell_space; 0 if the user part was not looked at */
	__u64 cgroup; /* its id, or 0 */
};

enum stackwell_segment_type {
	STACKWELL_SEGMENT_MEMORY, /* the bytes at @address: whole blocks of 4 KiB */
	STACKWELL_SEGMENT_RETURN, /* a __u64: what a return probe displaced, for the CFA @address */
	STACKWELL_SEGMENT_KEEP, /* as MEMORY, of one block, which the reader also keeps */
	STACKWELL_SEGMENT_KEPT, /* a __u64: so many blocks from @address on are as they were kept */
	STACKWELL_SEGMENT_JOIN, /* a struct stackwell_join, of the frame whose sp is @address */
	STACKWELL_SEGMENT_OBJECT, /* the fields of the object whose key is @address */
	STACKWELL_SEGMENT_RUNTIME, /* a struct stackwell_runtime, and its new words */
	STACKWELL_SEGMENT_THREAD_POINTER, /* of a blocked thread: @address, and no bytes */
	STACKWELL_SEGMENT_RESUME, /* as JOIN, but only its registers: where the copy begins */
	STACKWELL_SEGMENT_EVENT_DATA, /* @address bytes, as the tracepoint's format file says */
	STACKWELL_SEGMENT_THROTTLED, /* from the time @address on, it waited for a cgroup's quota */
};

/*
 * A runtime's frames are a second chain, with slots of its own and sent as a change like the first.
 * From the leaf, each has two words: its position, and its object's key, or 0 for the object 0, 0.
 * The object was described in this record, or in this ring within STACKWELL_DESCRIPTION_SWEEPS,
 * unless there has been no room for that yet.
 */
struct stackwell_runtime {
	__u32 number; /* of the recipe */
	__u32 keep; /* words */
	__u8 slot;
	__u8 end;
	__u8 reserved[6];
};

#define STACKWELL_DESCRIPTION_SWEEPS 16

/* It is followed by the whole words that its bytes lay in. */
struct stackwell_field {
	__u32 size;
	__u8 tag;
	__u8 skipped; /* bytes before its own */
	__u16 reserved;
};

/*
 * The tag of the field that has a described frame for each of an object's parts, or 0. If some
 * could not be read, or there were too many, the last is 0.
 */
#define STACKWELL_TAG_OF_PARTS 0xff
#define STACKWELL_FIELD_BYTES(field) (((__u64)(field).skipped + (field).size + 7) & ~7ULL)

/*
 * A frame whose callers are known, so that the copy ends there. A walk that comes to it with these
 * registers goes on with the @keep root-most entries of the chain in @slot, which begin with it.
 */
struct stackwell_join {
	__u64 pc; /* a return address */
	__u64 fp;
	__u64 aux; /* 0 unless @knows_aux */
	__u32 keep;
	__u32 markers; /* among those */
	__u8 slot;
	__u8 end;
	__u8 knows_aux;
	__u8 reserved[5];
};

/* Each ring's reader keeps blocks in this many places. A record uses no place twice. */
#define STACKWELL_NR_PLACES 2048
#define STACKWELL_PLACE(address) ((address) / 4096 % STACKWELL_NR_PLACES)

struct stackwell_segment {
	__u64 address;
	__u32 size; /* of the bytes that follow, a multiple of 8 */
	__u32 type;
};

/*
 * The first frame of a part, and a frame after a marker, is the address of an interrupted
 * instruction. Every other is a return address.
 */
#define STACKWELL_MARKER_MIN ((__u64)-4095)
#define STACKWELL_MARKER_INTERRUPT ((__u64)-1)
#define STACKWELL_MARKER_SIGNAL ((__u64)-2)

/* A kernel frame that stands where the caller of an interrupted function may be missing. */
#define STACKWELL_FRAME_GAP 1

/* A user frame is a plain address in anonymous memory, or this bit, a file id and an offset. */
#define STACKWELL_FRAME_IN_FILE (1ULL << 63)
#define STACKWELL_FRAME_OFFSET_BITS 34
#define STACKWELL_MAX_FILE_ID ((1U << 28) - 1)
#define STACKWELL_FRAME_FILE(frame) \
	((__u32)((frame) >> STACKWELL_FRAME_OFFSET_BITS) & STACKWELL_MAX_FILE_ID)
#define STACKWELL_FRAME_OFFSET(frame) ((frame) & ((1ULL << STACKWELL_FRAME_OFFSET_BITS) - 1))

/*
 * A frame in the first 2 GiB of a file that has a recipe has the next bit instead, with the
 * recipe's number, and bits 4 to 24 of its stack pointer if those are wanted.
 */
#define STACKWELL_FRAME_IN_RUNTIME (1ULL << 62)
#define STACKWELL_RUNTIME_NUMBER_SHIFT 52
#define STACKWELL_RUNTIME_SP_SHIFT 31
#define STACKWELL_RUNTIME_SP(sp) (((sp) >> 4 & 0x1fffff) << STACKWELL_RUNTIME_SP_SHIFT)

/*
 * A frame that a recipe has named has the next bit, the top 40 of its object's key, and the low
 * bits of its position. Its object is described as those of a runtime's own chain are.
 */
#define STACKWELL_FRAME_DESCRIBED (1ULL << 61)
#define STACKWELL_POSITION_BITS 21

#endif

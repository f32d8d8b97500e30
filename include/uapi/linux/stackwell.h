/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/stackwell. One open file is one sampler:
 *
 *   1. INFO, to check the version and learn the limits.
 *   2. CONFIGURE, once. Then ADD_TARGET and, after that, ADD_EVENT, as often as needed.
 *   3. mmap() each present CPU's ring: one page and ring_size bytes, at offset cpu pages.
 *   4. START. poll() says that a ring is a quarter full, or holds a stack copy or a new file.
 *   5. Read records from tail to head. Use SPACE and FILE to learn what their ids mean, and
 *      LOAD_TABLE to supply unwind rules. Call RELEASE once you have read the files that the
 *      records named, and SWEEP after draining, about once a second.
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
	STACKWELL_END_COUNT
};

enum stackwell_loss {
	STACKWELL_LOST_RING_FULL,
	STACKWELL_LOST_BUDGET, /* even a sample without a chain was too dear */
	STACKWELL_LOST_NESTED, /* no buffer was free at this nesting level */
	STACKWELL_LOST_WAIT_TABLE, /* too many waits were in progress */
	STACKWELL_LOST_NO_CPU, /* on one that was going offline, or was added after CONFIGURE */
	STACKWELL_LOST_THREAD_GONE, /* it was waiting at STOP, and exited before it was looked at */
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

/*
 * A rule finds a caller. It first computes the canonical frame address, CFA, which becomes the
 * caller's stack pointer. Registers have their DWARF numbers.
 */
enum stackwell_rule_kind {
	STACKWELL_RULE_NONE, /* nothing is known of this code */
	STACKWELL_RULE_OFFSET, /* CFA = cfa_register + cfa_offset */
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

/* The first page of a ring. Both positions count bytes and only grow. */
struct stackwell_ring {
	__u64 head; /* written by the module; load with acquire */
	__u64 reserved[15];
	__u64 tail; /* written by the reader; store with release */
};

enum stackwell_record_type {
	STACKWELL_RECORD_SAMPLE = 1,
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

enum stackwell_kind {
	STACKWELL_KIND_EVENT, /* weight: the period. In the other kinds, nanoseconds. */
	STACKWELL_KIND_SLEEP,
	STACKWELL_KIND_DISK, /* uninterruptible sleep */
	STACKWELL_KIND_RUNNABLE, /* waiting for a CPU */
	STACKWELL_KIND_LOCK, /* detail: the LCB_F_ flags of contention_begin */
	STACKWELL_KIND_FUTEX, /* detail: the futex operation */
	STACKWELL_KIND_COUNT
};

#define STACKWELL_SAMPLE_USER (1U << 0) /* @ip is a user address */
#define STACKWELL_SAMPLE_GUEST (1U << 1) /* the thread was running a virtual CPU */
#define STACKWELL_SAMPLE_STACK_COPY (1U << 2) /* the reader is to walk the user part */
#define STACKWELL_SAMPLE_ACQUIRED (1U << 3) /* the wait ended holding the lock */
#define STACKWELL_SAMPLE_UNFINISHED (1U << 4) /* still waiting at STOP */

#define STACKWELL_NR_SLOTS 32
#define STACKWELL_NO_SLOT 0xff

/*
 * After the header come nr_kernel kernel addresses, then nr_user user frames, each from the
 * leaf towards the root. The user part goes on with the @keep root-most entries of the chain
 * that this ring last sent with the same @slot. The result replaces that chain.
 *
 * With STACKWELL_SAMPLE_STACK_COPY, nr_user is 0. The kernel addresses are followed by a
 * struct stackwell_registers, and then by segments up to the end of the record. An unfinished
 * wait may have no segments: its thread is still blocked, so the reader can read its stack.
 * Such a record has no slot, and changes no chain.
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
	/* With TABLE_NOT_READY, the reasons for a reader's walk that needs more than it was sent.
	 */
	__u8 copy_end; /* at memory that the copy lacks */
	__u8 space_end; /* at an address that the space lacks */
	__u8 reserved[3];
	__u64 image; /* as in struct stackwell_space; 0 if the user part was not looked at */
};

enum stackwell_segment_type {
	STACKWELL_SEGMENT_MEMORY, /* the bytes at @address: whole blocks of 4 KiB */
	STACKWELL_SEGMENT_RETURN, /* a __u64: what a return probe displaced, for the CFA @address */
	STACKWELL_SEGMENT_KEEP, /* as MEMORY, of one block, which the reader also keeps */
	STACKWELL_SEGMENT_KEPT, /* a __u64: so many blocks from @address on are as they were kept */
	STACKWELL_SEGMENT_JOIN, /* a struct stackwell_join, of the frame whose sp is @address */
};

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

/* A user frame is a plain address in anonymous memory, or this bit, a file id and an offset. */
#define STACKWELL_FRAME_IN_FILE (1ULL << 63)
#define STACKWELL_FRAME_OFFSET_BITS 34
#define STACKWELL_MAX_FILE_ID ((1U << 28) - 1)
#define STACKWELL_FRAME_FILE(frame) \
	((__u32)((frame) >> STACKWELL_FRAME_OFFSET_BITS) & STACKWELL_MAX_FILE_ID)
#define STACKWELL_FRAME_OFFSET(frame) ((frame) & ((1ULL << STACKWELL_FRAME_OFFSET_BITS) - 1))

#endif

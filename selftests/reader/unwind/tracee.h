/* SPDX-License-Identifier: GPL-2.0 */
/* A process under ptrace, whose stopped threads are unwound as the reader unwinds samples. */
#ifndef READER_UNWIND_TRACEE_H
#define READER_UNWIND_TRACEE_H

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stackwell/portable.h>

#include "base/alloc.h"
#include "base/map.h"
#include "unwind/compile.h"
#include "unwind/offline.h"

/* Ignored by default, so a program can raise it with or without a tracer. */
#define SIGNAL_FOR_TRACER SIGWINCH
#define USER32_CS 0x23
#define TRACEE_BLOCKS 61

struct mapped_file {
	char *path;
	struct compiler *compiler;
};

struct tracee {
	pid_t pid;
	pid_t stopped; /* the thread that is being looked at */
	u64 stack_start;
	VECTOR(struct stackwell_mapping) mappings;
	VECTOR(struct mapped_file) files; /* a file's id is 1 + its index */
	VECTOR(struct table *) tables;
	struct map table_numbers;
	struct offline_walker *walker;
	const struct recipe *(*recipe)(void *tracee, u32 file); /* or NULL */
	u64 addresses[TRACEE_BLOCKS]; /* of the blocks that this walk has read */
	u64 blocks[TRACEE_BLOCKS][BLOCK_BYTES / sizeof(u64)];
};

static bool tracee_read(const struct tracee *tracee, u64 address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };

	return process_vm_readv(tracee->stopped, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static int tracee_copy_vdso(const struct tracee *tracee, const struct stackwell_mapping *mapping)
{
	size_t size = mapping->end - mapping->start;
	int fd = memfd_create("vdso", 0);
	void *image = xmalloc(size);

	if (!tracee_read(tracee, mapping->start, image, size) || write(fd, image, size) < 0)
		err(2, "cannot copy the vDSO");
	free(image);
	return fd;
}

static u32 tracee_file(struct tracee *tracee, const char *path,
		       const struct stackwell_mapping *mapping)
{
	int fd;

	for (size_t i = 0; i < tracee->files.count; i++) {
		if (!strcmp(tracee->files.items[i].path, path))
			return i + 1;
	}
	fd = *path == '/' ? open(path, O_RDONLY) : tracee_copy_vdso(tracee, mapping);
	*vector_push(&tracee->files) =
		(struct mapped_file){ xstrdup(path), compiler_open(fd, path) };
	return tracee->files.count;
}

static FILE *tracee_open(const struct tracee *tracee, const char *name)
{
	char *path = xasprintf("/proc/%d/%s", tracee->stopped, name);
	FILE *file = fopen(path, "r");

	if (!file)
		err(2, "%s", path);
	free(path);
	return file;
}

static void tracee_read_mappings(struct tracee *tracee)
{
	FILE *maps = tracee_open(tracee, "maps");
	char line[4200];

	tracee->mappings.count = 0;
	while (fgets(line, sizeof(line), maps)) {
		struct stackwell_mapping mapping = { .type = STACKWELL_MAPPING_ANONYMOUS };
		char access[5], path[4096] = "";

		if (sscanf(line, "%llx-%llx %4s %llx %*s %*s %4095[^\n]", &mapping.start,
			   &mapping.end, access, &mapping.offset, path) < 4 ||
		    access[2] != 'x')
			continue;
		if (*path == '/' || !strcmp(path, "[vdso]")) {
			mapping.type = STACKWELL_MAPPING_FILE;
			mapping.file = tracee_file(tracee, path, &mapping);
		}
		*vector_push(&tracee->mappings) = mapping;
	}
	fclose(maps);
}

static struct user_regs_struct tracee_registers(const struct tracee *tracee)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, tracee->stopped, NULL, &registers))
		err(2, "cannot read the registers");
	return registers;
}

/* Leaves the command stopped at its first instruction, with its output on standard error. */
static inline void tracee_start(struct tracee *tracee, char **command)
{
	int status;

	tracee->walker = offline_walker_create();
	tracee->pid = tracee->stopped = fork();
	if (!tracee->pid) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(command[0], command);
		_exit(127);
	}
	if (waitpid(tracee->pid, &status, 0) < 0 || !WIFSTOPPED(status) ||
	    ptrace(PTRACE_SETOPTIONS, tracee->pid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL))
		errx(2, "cannot trace %s", command[0]);
	tracee->stack_start = tracee_registers(tracee).rsp;
	tracee_read_mappings(tracee);
}

/* Lets it run until a thread gets SIGNAL_FOR_TRACER. Returns false, with *@status, at its end. */
static inline bool tracee_continue_to_signal(struct tracee *tracee, int *status)
{
	long signal = 0;

	do {
		ptrace(PTRACE_CONT, tracee->stopped, NULL, signal);
		tracee->stopped = waitpid(-1, status, __WALL);
		if (tracee->stopped < 0 || (tracee->stopped == tracee->pid && !WIFSTOPPED(*status)))
			return false;
		signal = WIFSTOPPED(*status) ? WSTOPSIG(*status) : 0;
		if (signal == SIGTRAP || signal == SIGSTOP)
			signal = 0;
	} while (signal != SIGNAL_FOR_TRACER);
	tracee_read_mappings(tracee);
	return true;
}

static const void *tracee_block(void *context, u64 address)
{
	struct tracee *tracee = context;
	u32 place = address / BLOCK_BYTES % TRACEE_BLOCKS;

	if (tracee->addresses[place] != address)
		tracee->addresses[place] =
			tracee_read(tracee, address, tracee->blocks[place], BLOCK_BYTES) ? address :
											   1;
	return tracee->addresses[place] == address ? tracee->blocks[place] : NULL;
}

static const struct table *tracee_table(void *context, u32 file, u32 index)
{
	struct tracee *tracee = context;
	u32 *number = map_slot(&tracee->table_numbers, file, index);

	if (!*number) {
		*vector_push(&tracee->tables) =
			compiler_table(tracee->files.items[file - 1].compiler, index);
		*number = tracee->tables.count;
	}
	return tracee->tables.items[*number - 1];
}

static struct offline_stack tracee_stack(struct tracee *tracee, const struct user_regs_struct *r)
{
	const u64 wide[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
			     r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 };
	const u32 narrow[] = { r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi };
	size_t count = r->cs == USER32_CS ? ARRAY_SIZE(narrow) : ARRAY_SIZE(wide);
	struct offline_stack stack = {
		.isa = r->cs == USER32_CS ? STACKWELL_ISA_I386 : STACKWELL_ISA_X86_64,
		.registers = { .pc = r->rip, .address_mask = ~0ULL, .known = (1 << count) - 1 },
		.stack_start = tracee->stack_start,
		.mappings = tracee->mappings.items,
		.nr_mappings = tracee->mappings.count,
		.max_frames = STACKWELL_MAX_STACK_LIMIT,
		.max_markers = STACKWELL_MAX_CONTEXTS_LIMIT,
		.context = tracee,
		.block = tracee_block,
		.table = tracee_table,
		.recipe = tracee->recipe,
		.thread_pointer = r->fs_base,
	};

	for (size_t i = 0; i < count; i++)
		stack.registers.r[i] = r->cs == USER32_CS ? narrow[i] : wide[i];
	memset(tracee->addresses, 1, sizeof(tracee->addresses));
	return stack;
}

static inline struct offline_chain tracee_walk(struct tracee *tracee,
					       const struct user_regs_struct *r)
{
	struct offline_stack stack = tracee_stack(tracee, r);

	return offline_walk(tracee->walker, &stack);
}

/* Turns a frame, as a walk gives it, back into an address. */
static u64 tracee_address(const struct tracee *tracee, u64 word)
{
	if (word >= STACKWELL_MARKER_MIN || !(word & STACKWELL_FRAME_IN_FILE))
		return word;
	for (size_t i = 0; i < tracee->mappings.count; i++) {
		const struct stackwell_mapping *mapping = &tracee->mappings.items[i];
		u64 skipped = STACKWELL_FRAME_OFFSET(word) - mapping->offset;

		if (mapping->file == STACKWELL_FRAME_FILE(word) &&
		    skipped <= mapping->end - mapping->start)
			return mapping->start + skipped;
	}
	return 0;
}

/* A space, and then "signal", PATH+OFFSET or an address. */
static void tracee_print_address(const struct tracee *tracee, u64 address)
{
	for (size_t i = 0; i < tracee->mappings.count; i++) {
		const struct stackwell_mapping *mapping = &tracee->mappings.items[i];

		if (mapping->file && address >= mapping->start && address < mapping->end) {
			printf(" %s+%#llx", tracee->files.items[mapping->file - 1].path,
			       address - mapping->start + mapping->offset);
			return;
		}
	}
	if (address == STACKWELL_MARKER_SIGNAL)
		printf(" signal");
	else
		printf(" %#llx", address);
}

/* One line: "whole" or the number of the end, and then the frames from the leaf. */
static inline void tracee_print_chain(const struct tracee *tracee,
				      const struct offline_chain *chain)
{
	if (chain->end == STACKWELL_END_WHOLE)
		printf("whole");
	else
		printf("%u", chain->end);
	for (u32 i = 0; i < chain->nr_words; i++)
		tracee_print_address(tracee, tracee_address(tracee, chain->words[i]));
	printf("\n");
}

#endif

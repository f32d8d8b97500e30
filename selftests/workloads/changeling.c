// SPDX-License-Identifier: GPL-2.0
/*
 * changeling STEP ARGUMENT...: runs code whose name is known, and changes what is at its address.
 * It is also built as a library. Tests make other builds of both by replacing "alpha" in the file.
 *
 *   spin COMM       in alpha_spins()
 *   library PATH    loads it, spins in it, and unloads it
 *   map NAME        in generated code, always at one address, that a perf map names
 *   jitdump NAME    the same, with a jitdump in the working directory
 *   bpf NAME        in a BPF program, which is then unloaded
 *   clock COMM      in the vDSO
 *   run COMMAND     with sh
 *   pid NUMBER      goes on in a child with this pid
 *   exec PATH       goes on in this program
 *
 * A step that spins takes its argument, less any folder, as its comm. One that runs code at an
 * address that may be reused prints that comm and the address.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SPIN_NS 100000000
#define MIN_REPEATS 200
#define ROUNDS 100000
#define BPF_LENGTH 256

extern const char __start_copied[], __stop_copied[]; /* NOLINT: the linker's names */

void spin(void);

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* An emulator that is kept waiting lets time pass with no samples, so the rounds count too. */
static void repeat(void (*work)(void))
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + SPIN_NS;

	for (int i = 0; i < MIN_REPEATS || clock_ns(CLOCK_THREAD_CPUTIME_ID) < end; i++)
		work();
}

__attribute__((noinline, section("copied"))) static void alpha_spins(void)
{
	for (volatile int i = 0; i < ROUNDS; i++)
		;
}

void spin(void)
{
	repeat(alpha_spins);
}

static void announce(const char *comm, uintptr_t address)
{
	prctl(PR_SET_NAME, comm);
	if (address)
		dprintf(STDOUT_FILENO, "%s %#jx\n", comm, (uintmax_t)address);
}

static void spin_in_library(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*entry)(void) = library ? dlsym(library, "spin") : NULL;

	if (!entry)
		errx(1, "%s", dlerror());
	announce(basename(path), (uintptr_t)entry);
	entry();
	dlclose(library);
}

static void write_map(const char *name, uintptr_t start, size_t size)
{
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	if (!map)
		err(1, "%s", path);
	fprintf(map, "%jx %zx %s\n", (uintmax_t)start, size, name);
	fclose(map);
}

/* A profiler learns of the file from its executable mapping. */
static int create_jitdump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
	if (fd < 0 || write(fd, header, sizeof(header)) < 0 ||
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		err(1, "%s", path);
	return fd;
}

static void write_jitdump(const char *name, uintptr_t start, size_t size)
{
	static int fd = -1;
	const struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address, code_address, code_size, index;
	} load = {
		.size = sizeof(load) + strlen(name) + 1 + size,
		.time = clock_ns(CLOCK_MONOTONIC),
		.pid = getpid(),
		.tid = getpid(),
		.address = start,
		.code_address = start,
		.code_size = size,
		.index = clock_ns(CLOCK_MONOTONIC),
	};

	if (fd < 0)
		fd = create_jitdump();
	if (write(fd, &load, sizeof(load)) < 0 || write(fd, name, strlen(name) + 1) < 0 ||
	    write(fd, __start_copied, size) < 0)
		err(1, "jitdump");
}

static void spin_in_generated(const char *name,
			      void (*describe)(const char *name, uintptr_t start, size_t size))
{
	size_t size = (uintptr_t)__stop_copied - (uintptr_t)__start_copied;
	static char *code;

	if (!code)
		code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		err(1, "mmap");
	memcpy(code, __start_copied, size);
	__builtin___clear_cache(code, code + size);
	describe(name, (uintptr_t)code, size);
	announce(name, (uintptr_t)code);
	repeat((void (*)(void))code);
}

static int bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	int result = (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));

	if (result < 0)
		err(1, "bpf command %d", command);
	memset(attributes, 0, sizeof(*attributes));
	return result;
}

static int program;

static void run_program(void)
{
	static union bpf_attr attributes;
	static char packet[64];

	attributes.test.prog_fd = program;
	attributes.test.data_in = (uintptr_t)packet;
	attributes.test.data_size_in = sizeof(packet);
	attributes.test.repeat = ROUNDS / BPF_LENGTH;
	bpf(BPF_PROG_TEST_RUN, &attributes);
}

static void spin_in_bpf(const char *name)
{
	static struct bpf_insn code[BPF_LENGTH];
	static union bpf_attr attributes;

	for (int i = 0; i < BPF_LENGTH - 1; i++)
		code[i] =
			(struct bpf_insn){ .code = BPF_ALU64 | (i ? BPF_DIV : BPF_MOV), .imm = 3 };
	code[BPF_LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	attributes.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attributes.insn_cnt = BPF_LENGTH;
	attributes.insns = (uintptr_t)code;
	attributes.license = (uintptr_t) "GPL";
	snprintf(attributes.prog_name, sizeof(attributes.prog_name), "%s", name);
	program = bpf(BPF_PROG_LOAD, &attributes);
	announce(name, 0);
	repeat(run_program);
	close(program);
}

static void ask_the_time(void)
{
	for (int i = 0; i < ROUNDS / 20; i++)
		time(NULL);
}

static void become(pid_t pid)
{
	struct clone_args arguments = {
		.exit_signal = SIGCHLD,
		.set_tid = (uintptr_t)&pid,
		.set_tid_size = 1,
	};
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));
	int status;

	if (child < 0 || (child && wait(&status) < 0))
		err(1, "pid %d", pid);
	if (child)
		exit(status != 0);
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 1 < argc; i += 2) {
		const char *step = argv[i], *argument = argv[i + 1];

		if (!strcmp(step, "spin")) {
			announce(argument, (uintptr_t)spin);
			spin();
		} else if (!strcmp(step, "library")) {
			spin_in_library(argument);
		} else if (!strcmp(step, "map")) {
			spin_in_generated(argument, write_map);
		} else if (!strcmp(step, "jitdump")) {
			spin_in_generated(argument, write_jitdump);
		} else if (!strcmp(step, "bpf")) {
			spin_in_bpf(argument);
		} else if (!strcmp(step, "clock")) {
			announce(argument, 0);
			repeat(ask_the_time);
		} else if (!strcmp(step, "run")) {
			if (system(argument)) /* NOLINT(cert-env33-c) */
				errx(1, "%s failed", argument);
		} else if (!strcmp(step, "pid")) {
			become((pid_t)strtol(argument, NULL, 10));
		} else if (!strcmp(step, "exec")) {
			execv(argument, &argv[i + 1]);
			err(1, "%s", argument);
		} else {
			errx(1, "unknown step %s", step);
		}
		prctl(PR_SET_NAME, "changeling");
	}
	return 0;
}

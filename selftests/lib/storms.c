// SPDX-License-Identifier: GPL-2.0
#include "lib/storms.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/swap.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/forgery.h"
#include "lib/program.h"
#include "lib/subject.h"

#define SWAP_DEVICE "/dev/ram0"
#define SWAP_BYTES (4 * MIB)
#define MAPPING_THREADS 3
#define TRACING "/sys/kernel/tracing"
#define PROBE_GROUP "stackwell_storm"

static void *exec_ladder(void *unused __attribute__((unused)))
{
	must(dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO));
	must(execl(sibling_path("ladder-bare"), "ladder", "500", "300", NULL));
	return NULL;
}

static void *spin_in_thread(void *unused)
{
	spin_for_ever(unused);
	return NULL;
}

static void live_briefly(u64 seed)
{
	pthread_t thread;

	if (random_below(&seed, 2))
		require(!pthread_create(&thread, NULL, spin_in_thread, NULL));
	switch (random_below(&seed, 4)) {
	case 0:
		exec_ladder(NULL);
		break;
	case 1:
		/* An exec by a thread that is not the leader, which may have exited by then. */
		require(!pthread_create(&thread, NULL, exec_ladder, NULL));
		syscall(SYS_exit, 0);
		break;
	case 2:
		/* This one borrows its parent's memory until its exec. */
		require(!posix_spawn(&(pid_t){ 0 }, sibling_path("ladder-bare"), NULL, NULL,
				     (char *[]){ "ladder", "1", "1", NULL }, environ));
		wait(NULL);
		break;
	default:
		break;
	}
}

void storm_of_processes(u64 *seed)
{
	u64 childs_seed = random_next(seed);
	pid_t child;

	own_path();
	child = (pid_t)must(fork());
	if (!child) {
		must(dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO));
		live_briefly(childs_seed);
		_exit(0);
	}
	if (!random_below(seed, 4)) {
		sleep_for(random_below(seed, 50) * MILLISECOND);
		kill(child, SIGKILL);
	}
	must(waitpid(child, NULL, 0));
}

static void call_a_library(void)
{
	void *library = dlopen("libm.so.6", RTLD_LAZY);
	double (*gamma)(double) = library ? dlsym(library, "tgamma") : NULL;

	require(gamma);
	for (int i = 0; i < 500; i++)
		gamma(i / 7.0);
	dlclose(library);
}

static void map_some_code(u64 *seed)
{
	int fd = (int)must(open(own_path(), O_RDONLY));
	size_t size = (1 + random_below(seed, 8)) * page_size();
	char *code = mmap(NULL, size, PROT_READ | PROT_EXEC,
			  MAP_PRIVATE | (random_below(seed, 2) ? MAP_ANONYMOUS : 0), fd, 0);

	require(code != MAP_FAILED);
	close(fd);
	*(volatile char *)code;
	must(mprotect(code, page_size(), PROT_READ));
	must(munmap(code, size));
}

static void *change_mappings(void *seed)
{
	for (int i = 0; i < 5; i++)
		random_below(seed, 4) ? map_some_code(seed) : call_a_library();
	return NULL;
}

void storm_of_mappings(u64 *seed)
{
	pthread_t threads[MAPPING_THREADS];
	u64 seeds[MAPPING_THREADS];

	own_path();
	for (int i = 0; i < MAPPING_THREADS; i++) {
		seeds[i] = random_next(seed);
		require(!pthread_create(&threads[i], NULL, change_mappings, &seeds[i]));
	}
	for (int i = 0; i < MAPPING_THREADS; i++)
		pthread_join(threads[i], NULL);
}

#define WILD_FRAMES 1024

static u64 wild_seed;

static void *rewrite_frames(void *argument)
{
	struct forged_frame *frames = argument;

	for (;;) {
		forge_chain(frames, WILD_FRAMES);
		for (int i = 0; i < 3; i++) {
			u64 near = forged_frame_pointer(
				&frames[random_below(&wild_seed, WILD_FRAMES)]);

			forge_caller(&frames[random_below(&wild_seed, WILD_FRAMES)],
				     i ? near : random_next(&wild_seed) & ~15ULL);
			sleep_for(MILLISECOND);
		}
		/* Frees pages that a walk on another CPU may be holding. */
		must(madvise(frames, WILD_FRAMES * sizeof(*frames), MADV_DONTNEED));
	}
	return NULL;
}

static void spin_under_rewritten_frames(void *unused __attribute__((unused)))
{
	struct forged_frame *frames = map_memory(WILD_FRAMES * sizeof(*frames), MAP_PRIVATE);
	pthread_t rewriter;

	require(!pthread_create(&rewriter, NULL, rewrite_frames, frames));
	spin_under(forged_frame_pointer(frames));
}

void storm_of_wild_frames(u64 *seed)
{
	struct subject wild;

	wild_seed = random_next(seed);
	subject_fork(&wild, spin_under_rewritten_frames, NULL);
	subject_await(&wild);
	sleep_for(random_below(seed, 1000) * MILLISECOND);
	subject_kill(&wild);
}

static void exec_quietly(void *arguments)
{
	char **words = arguments;

	must(dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO));
	must(execv(words[0], words));
}

/* Runs a program to its end, which must be a good one. */
#define run_program(...) run_in_child(exec_quietly, (const char *[]){ __VA_ARGS__, NULL })

static const char *random_seconds(u64 *seed)
{
	return text("%.1f", 0.5 + random_below(seed, 20) / 10.0);
}

void storm_of_plugins(u64 *seed)
{
	/* NULL ends the arguments early. */
	const char *const ways[][2] = {
		{ NULL }, { "page-out" }, { "map" }, { "page-out", "map" }
	};
	const char *const *way = ways[random_below(seed, COUNT_OF(ways))];

	run_program(sibling_path("plugins"), sibling_path("."), random_seconds(seed), "20000",
		    way[0], way[1]);
}

void storm_of_servers(u64 *seed)
{
	run_program(sibling_path(random_below(seed, 2) ? "server" : "server-fp"), "-c1",
		    text("-m%u", 2 + random_below(seed, 7)), text("-j%u", random_below(seed, 600)),
		    text("-d%u", 1 + random_below(seed, 1000)), "-s", random_seconds(seed));
}

static void visit_a_mount(void *seed)
{
	mount_scratch();
	copy_file(sibling_path("ladder"), SCRATCH "/visitor");
	run_program(SCRATCH "/visitor", "100", text("%u", random_below(seed, 1000)));
	must(unlink(SCRATCH "/visitor"));
	/* The module may still hold the file, and is then the last to let go of the file system. */
	must(umount2(SCRATCH, MNT_DETACH));
}

void storm_of_mounts(u64 *seed)
{
	run_in_child(visit_a_mount, &(u64){ random_next(seed) });
}

static void define_probes(void)
{
	const char *const user_functions[] = { "outer", "middle", "inner" };
	/* The clock's samples are taken under the first, and may call the second. */
	const char *const kernel_functions[] = { "hrtimer_interrupt", "find_vma", "do_mmap" };

	for (const char *kind = "pr"; *kind; kind++) {
		for (size_t i = 0; i < COUNT_OF(user_functions); i++) {
			const char *name = user_functions[i], *program = sibling_path("returns");

			must(write_file(TRACING "/uprobe_events",
					text("%c:" PROBE_GROUP "/%c_%s %s:%#llx", *kind, *kind,
					     name, program, find_function(program, name).start)));
		}
		for (size_t i = 0; i < COUNT_OF(kernel_functions); i++)
			must(write_file(TRACING "/kprobe_events",
					text("%c:" PROBE_GROUP "/%c_%s %s", *kind, *kind,
					     kernel_functions[i], kernel_functions[i])));
	}
}

void storm_of_probes(u64 *seed)
{
	define_probes();
	must(write_file(TRACING "/events/" PROBE_GROUP "/enable", "1"));
	run_program(sibling_path("returns"), random_below(seed, 2) ? "return" : "longjmp",
		    random_seconds(seed));
	must(write_file(TRACING "/events/" PROBE_GROUP "/enable", "0"));
	must(write_file(TRACING "/dynamic_events", "-:" PROBE_GROUP "/"));
}

static void load_ram_disk(void *unused __attribute__((unused)))
{
	must(execlp("modprobe", "modprobe", "brd", "rd_nr=1", "rd_size=65536", NULL));
}

void swap_begin(void)
{
	const char signature[] = "SWAPSPACE2";
	const u32 version_and_last_page[] = { 1, SWAP_BYTES / page_size() - 1 };
	int disk;

	run_in_child(load_ram_disk, NULL);
	disk = (int)must(open(SWAP_DEVICE, O_WRONLY | O_EXCL));
	must(pwrite(disk, version_and_last_page, sizeof(version_and_last_page), 1024));
	must(pwrite(disk, signature, strlen(signature), (off_t)(page_size() - strlen(signature))));
	must(fsync(disk));
	close(disk);
	must(swapon(SWAP_DEVICE, 0));
}

void swap_end(void)
{
	must(swapoff(SWAP_DEVICE));
}

void swap_out_stack(pid_t pid)
{
	char *maps = read_file(text("/proc/%d/maps", pid), NULL), *field;
	int process = (int)must(syscall(SYS_pidfd_open, pid, 0));
	struct iovec stack;

	field = strstr(maps, "[stack]");
	require(field);
	stack.iov_base = (void *)strtoul(memrchr(maps, '\n', field - maps), &field, 16);
	stack.iov_len = strtoul(field + 1, NULL, 16) - (uintptr_t)stack.iov_base;
	must(syscall(SYS_process_madvise, process, &stack, 1, MADV_PAGEOUT, 0));
	close(process);
	free(maps);
}

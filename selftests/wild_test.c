// SPDX-License-Identifier: GPL-2.0
/* Programs whose frames lead where they should not. Each chain ends there, and says why. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/forgery.h"
#include "lib/program.h"
#include "lib/test.h"

#define NR_FRAMES 5

FIXTURE(wild)
{
	struct forged_frame *frames; /* shared with the subject */
	char *beyond; /* a private page above them */
	struct function decoy;
	struct function spinner;
	struct subject subject;
	struct sampler sampler;
};

FIXTURE_SETUP(wild)
{
	char *pages = map_memory(2 * page_size(), MAP_PRIVATE);

	module_prepare();
	self->frames = mmap(pages, page_size(), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	self->beyond = pages + page_size();
	self->decoy = find_function(own_path(), "decoy");
	self->spinner = find_function(own_path(), "spin_for_ever");
	forge_chain(self->frames, NR_FRAMES);
}

FIXTURE_TEARDOWN(wild)
{
	sampler_finish(&self->sampler);
	subject_kill(&self->subject);
}

static void spin_under_frames(void *frames)
{
	/* A child has to touch shared memory before it is in its page tables. */
	*(volatile char *)frames;
	spin_under(forged_frame_pointer(frames));
}

static void start(FIXTURE_DATA(wild) * self, void (*body)(void *))
{
	subject_fork(&self->subject, body, self->frames);
	subject_await(&self->subject);
	sampler_attach(&self->sampler, default_config(STACKWELL_SCOPE_TASKS), self->subject.pid);
	sampler_start(&self->sampler, user_clock_event(2 * MILLISECOND));
}

struct outcome {
	u32 decoys;
	u8 end;
};

/* Of the next sample from now on. Nothing but decoys may follow the first decoy. */
static struct outcome next_outcome(FIXTURE_DATA(wild) * self)
{
	struct outcome outcome = { 0 };
	struct sample sample;
	u64 since = now();

	do
		sampler_wait(&self->sampler, &sample);
	while (sample.head.time <= since || !function_has(&self->spinner, sample.head.ip) ||
	       was_cut_for_time(&sample));

	for (u32 i = 0; i < sample.user_length; i++) {
		if (function_has(&self->decoy, user_frame(&sample, i)))
			outcome.decoys++;
		else
			require(!outcome.decoys);
	}
	require(sample.user_length - outcome.decoys <= 4);
	outcome.end = sample.head.user_end;
	return outcome;
}

#define EXPECT_OUTCOME(nr_decoys, reason)                    \
	do {                                                 \
		struct outcome outcome = next_outcome(self); \
                                                             \
		EXPECT_EQ((u32)(nr_decoys), outcome.decoys); \
		EXPECT_EQ(reason, outcome.end);              \
	} while (0)

static void lead_to(FIXTURE_DATA(wild) * self, u64 frame_pointer)
{
	forge_caller(&self->frames[NR_FRAMES - 1], frame_pointer);
}

/* The page holds a sound frame, so a module that read it would give one decoy more. */
static void lead_beyond(FIXTURE_DATA(wild) * self)
{
	forge_chain((struct forged_frame *)self->beyond, 1);
	lead_to(self, forged_frame_pointer((struct forged_frame *)self->beyond));
}

TEST_F(wild, a_sound_forgery_is_followed)
{
	lead_beyond(self);
	start(self, spin_under_frames);
	EXPECT_OUTCOME(NR_FRAMES + 1, END_AT_NULL_FRAME);
}

/* The frames nearer the leaf stay as they were, so remembering those is not enough. */
TEST_F(wild, a_change_near_the_root_is_noticed)
{
	start(self, spin_under_frames);
	for (int count = NR_FRAMES; count > 0; count--) {
		forge_caller(&self->frames[count - 1], 0);
		EXPECT_OUTCOME(count, END_AT_NULL_FRAME);
		EXPECT_OUTCOME(count, END_AT_NULL_FRAME);
	}
}

TEST_F(wild, loops)
{
	start(self, spin_under_frames);
	for (int i = 0; i < NR_FRAMES; i++) {
		lead_to(self, forged_frame_pointer(&self->frames[i]));
		EXPECT_OUTCOME(NR_FRAMES, STACKWELL_END_BAD_FRAME);
	}
}

TEST_F(wild, a_misaligned_frame)
{
	lead_to(self, (uintptr_t)self->beyond + 65);
	start(self, spin_under_frames);
	EXPECT_OUTCOME(NR_FRAMES, END_AT_MISALIGNED_FRAME);
}

static u64 some_kernel_address(void)
{
	struct sampler sampler;
	struct sample sample;

	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	sampler_start(&sampler, tick_event());
	tick(1);
	sampler_wait(&sampler, &sample);
	sampler_finish(&sampler);
	return sample.head.ip & ~15ULL;
}

/* A module that read the kernel's text would find a bad return address in it. */
TEST_F(wild, frames_outside_user_space)
{
	const u64 addresses[] = { some_kernel_address(),
				  1UL << (LONG_BIT - 1),
				  1UL << (LONG_BIT - 2),
				  -4096ULL,
				  -16ULL,
				  -8ULL };

	start(self, spin_under_frames);
	for (size_t i = 0; i < COUNT_OF(addresses); i++) {
		struct outcome outcome;

		lead_to(self, addresses[i]);
		outcome = next_outcome(self);
		EXPECT_EQ((u32)NR_FRAMES, outcome.decoys);
		EXPECT_TRUE(outcome.end == STACKWELL_END_UNREADABLE ||
			    outcome.end == STACKWELL_END_BAD_FRAME)
		TH_LOG("%#llx gave the end %u", addresses[i], outcome.end);
	}
}

/* Page tables ignore the bits above those that they translate. */
TEST_F(wild, a_high_address_is_not_taken_for_a_low_one)
{
	lead_beyond(self);
	start(self, spin_under_frames);
	for (int bit = LONG_BIT == 64 ? 48 : 30; bit < (LONG_BIT == 64 ? 56 : 31); bit++) {
		lead_to(self,
			forged_frame_pointer((struct forged_frame *)self->beyond) | 1ULL << bit);
		EXPECT_EQ((u32)NR_FRAMES, next_outcome(self).decoys);
	}
}

TEST_F(wild, return_addresses_that_are_not_code)
{
	const u64 addresses[] = { (uintptr_t)&self->frames[1], 4096, some_kernel_address(),
				  STACKWELL_MARKER_SIGNAL,
				  STACKWELL_FRAME_IN_FILE | 1ULL << STACKWELL_FRAME_OFFSET_BITS |
					  4 };

	start(self, spin_under_frames);
	for (size_t i = 0; i < COUNT_OF(addresses); i++) {
		forge_return_address(&self->frames[2], addresses[i]);
		EXPECT_OUTCOME(2, STACKWELL_END_BAD_ADDRESS);
	}
}

TEST_F(wild, unmapped_memory)
{
	lead_beyond(self);
	must(munmap(self->beyond, page_size()));
	start(self, spin_under_frames);
	EXPECT_OUTCOME(NR_FRAMES, STACKWELL_END_UNREADABLE);
}

/* NUMA balancing does the same to pages that are in use. */
TEST_F(wild, memory_that_is_protected_is_still_read)
{
	lead_beyond(self);
	must(mprotect(self->beyond, page_size(), PROT_NONE));
	start(self, spin_under_frames);
	EXPECT_OUTCOME(NR_FRAMES + 1, END_AT_NULL_FRAME);
}

static bool is_resident(pid_t pid, const void *address)
{
	int map = (int)must(open(text("/proc/%d/pagemap", pid), O_RDONLY));
	u64 entry = 0;

	must(pread(map, &entry, sizeof(entry), (off_t)((uintptr_t)address / page_size() * 8)));
	close(map);
	return entry >> 63;
}

TEST_F(wild, memory_that_is_not_resident_stays_so)
{
	lead_beyond(self);
	must(madvise(self->beyond, page_size(), MADV_DONTNEED));
	start(self, spin_under_frames);
	EXPECT_OUTCOME(NR_FRAMES, STACKWELL_END_UNREADABLE);
	EXPECT_TRUE(is_resident(self->subject.pid, self->frames));
	EXPECT_FALSE(is_resident(self->subject.pid, self->beyond));
}

static void spin_under_two_pages(void *frames)
{
	*((volatile char *)frames + page_size());
	spin_under_frames(frames);
}

/* No mapping changes, so where a remembered walk is compared in place, that meets the hole. */
TEST_F(wild, a_page_that_goes_between_samples_is_not_faulted_in)
{
	require(mmap(self->beyond, page_size(), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == self->beyond);
	lead_beyond(self);
	start(self, spin_under_two_pages);
	for (int i = 0; i < 3; i++)
		EXPECT_OUTCOME(NR_FRAMES + 1, END_AT_NULL_FRAME);
	must(madvise(self->beyond, page_size(), MADV_REMOVE));
	EXPECT_OUTCOME(NR_FRAMES, STACKWELL_END_UNREADABLE);
	EXPECT_FALSE(is_resident(self->subject.pid, self->beyond));
}

/* Nobody answers the faults, so one would stop the program for good. */
static void spin_under_userfaultfd(void *frames)
{
	watch_missing_page((char *)frames + page_size(), 0);
	spin_under_frames(frames);
}

TEST_F(wild, userfaultfd_memory)
{
	lead_to(self, forged_frame_pointer((struct forged_frame *)self->beyond));
	start(self, spin_under_userfaultfd);
	EXPECT_OUTCOME(NR_FRAMES, STACKWELL_END_UNREADABLE);
	EXPECT_OUTCOME(NR_FRAMES, STACKWELL_END_UNREADABLE);
}

/* Returns a page of some PCI device's registers, which this program never touches; or NULL. */
static const void *map_pci_device(void)
{
	void *page = MAP_FAILED;
	glob_t files = {};

	glob("/sys/bus/pci/devices/*/resource[0-5]", 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc && page == MAP_FAILED; i++)
		page = mmap(NULL, page_size(), PROT_READ, MAP_SHARED,
			    open(files.gl_pathv[i], O_RDWR), 0);
	globfree(&files);
	return page == MAP_FAILED ? NULL : page;
}

/* In older kernels the vDSO's data is mapped by page frame number, as a device's memory is. */
static const void *vdso_data(void)
{
	char *maps = read_file("/proc/self/maps", NULL), *name = strstr(maps, "[vvar]");
	const char *data;

	require(name);
	data = (char *)(uintptr_t)strtoull(memrchr(maps, '\n', name - maps), NULL, 16);
	*(volatile const char *)data;
	return data;
}

static void spin_under_device_memory(void *unused __attribute__((unused)))
{
	spin_under(forged_frame_pointer(map_pci_device() ?: vdso_data()));
}

TEST_F(wild, device_memory)
{
	start(self, spin_under_device_memory);
	EXPECT_OUTCOME(0, STACKWELL_END_UNREADABLE);
}

/* Says that its signal stack is all the address space, nearly all of which is holes. */
static void spin_on_a_vast_signal_stack(void *frames)
{
	must(sigaltstack(&(stack_t){ .ss_sp = (void *)page_size(),
				     .ss_size = LONG_BIT == 64 ? SIZE_MAX / 16 : SIZE_MAX / 4 * 3 },
			 NULL));
	spin_under_frames(frames);
}

TEST_F(wild, a_vast_signal_stack_is_not_searched)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct stackwell_stats stats;
	struct sample sample;

	config.flags = 0;
	config.ring_size = 8 * MIB;
	config.max_stack_copy = 4 * MIB;
	subject_fork(&self->subject, spin_on_a_vast_signal_stack, self->frames);
	subject_await(&self->subject);
	sampler_attach(&self->sampler, config, self->subject.pid);
	sampler_start(&self->sampler, user_clock_event(50 * MILLISECOND));
	do
		sampler_wait(&self->sampler, &sample);
	while (!(sample.head.flags & STACKWELL_SAMPLE_STACK_COPY));
	while (!(stats = sampler_stats(&self->sampler)).longest_ns)
		continue;
	/* A search would go on until the walk's deadline, which is longer. */
	EXPECT_LT(stats.longest_ns, 1500 * MILLISECOND);
}

static void *rewrite_for_ever(void *argument)
{
	struct forged_frame *frames = argument;

	for (u64 seed = 1;;) {
		struct forged_frame *victim = &frames[random_below(&seed, NR_FRAMES)];

		forge_caller(victim, forged_frame_pointer(&frames[random_below(&seed, NR_FRAMES)]));
		if (!random_below(&seed, 4))
			forge_return_address(victim, random_next(&seed) >> 44);
		if (!random_below(&seed, 4))
			forge_chain(frames, NR_FRAMES);
	}
	return NULL;
}

static void spin_under_a_rewriter(void *frames)
{
	pthread_t rewriter;

	require(!pthread_create(&rewriter, NULL, rewrite_for_ever, frames));
	spin_under_frames(frames);
}

TEST_F(wild, frames_that_another_thread_rewrites)
{
	start(self, spin_under_a_rewriter);
	for (int i = 0; i < 10; i++) {
		struct outcome outcome = next_outcome(self);

		ASSERT_LE(outcome.decoys, (u32)NR_FRAMES);
		ASSERT_TRUE(outcome.end == STACKWELL_END_WHOLE ||
			    outcome.end == STACKWELL_END_BAD_FRAME ||
			    outcome.end == STACKWELL_END_BAD_ADDRESS);
	}
}

TEST_HARNESS_MAIN

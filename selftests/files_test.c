// SPDX-License-Identifier: GPL-2.0
/* Spaces and files: what their ids mean, when they change, and when the module lets go. */
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "lib/ladder.h"
#include "lib/mappings.h"
#include "lib/test.h"

#define FIRST SCRATCH "/first"
#define SECOND_FILE SCRATCH "/second"

/* Maps all of a file as code, over whatever is at @address unless that is NULL. */
static char *map_code(const char *path, void *address)
{
	int fd = (int)must(open(path, O_RDONLY));
	char *code = mmap(address, must(lseek(fd, 0, SEEK_END)), PROT_READ | PROT_EXEC,
			  MAP_PRIVATE | (address ? MAP_FIXED : 0), fd, 0);

	require(code != MAP_FAILED);
	close(fd);
	return code;
}

static void attach_to_self(struct sampler *sampler)
{
	sampler_attach(sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
}

/* Maps a copy of the ladder, and returns the file's id. */
static u32 attach_with_copy(struct sampler *sampler)
{
	mount_scratch();
	copy_file(sibling_path("ladder-bare"), FIRST);
	map_code(FIRST, NULL);
	attach_to_self(sampler);
	return file_id_of(sampler, getpid(), FIRST);
}

MODULE_TEST(a_space_has_the_executable_mappings_that_proc_shows)
{
	void *generated = map_memory(page_size(), MAP_PRIVATE);
	char *maps, *line;
	struct sampler sampler;
	struct space space;
	u32 count = 0;

	must(mprotect(generated, page_size(), PROT_READ | PROT_EXEC));
	attach_to_self(&sampler);
	must(space_make(&sampler, getpid(), &space));
	maps = read_file("/proc/self/maps", NULL);
	for (char *rest = maps; *(line = strsep(&rest, "\n"));) {
		const struct stackwell_mapping *mapping = &space.mappings[count];
		const char *path = strchr(line, '/');
		char *field = line;
		u64 start = strtoull(field, &field, 16), end = strtoull(field + 1, &field, 16);
		struct file file;

		if (field[3] != 'x' || strstr(line, "[vsyscall]") || strstr(line, "[vectors]"))
			continue;
		ASSERT_LT(count++, space.head.count);
		EXPECT_EQ(start, mapping->start);
		EXPECT_EQ(end, mapping->end);
		if (!path)
			continue;
		EXPECT_EQ(strtoull(field + strlen(" r-xp"), NULL, 16), mapping->offset);
		must(file_get(&sampler, mapping->file, 0, &file));
		EXPECT_STREQ(path, file.path);
		EXPECT_EQ(-1, file.head.fd);
	}
	EXPECT_EQ(count, space.head.count);
	EXPECT_EQ((u32)STACKWELL_MAPPING_ANONYMOUS, space_find(&space, (uintptr_t)generated)->type);
	EXPECT_LT(space.head.stack_start - (uintptr_t)&count, MIB);
	free(maps);
}

MODULE_TEST(the_vdso_is_a_file_that_cannot_be_opened)
{
	const struct stackwell_mapping *vdso;
	struct sampler sampler;
	struct space space;
	struct file file;

	attach_to_self(&sampler);
	must(space_make(&sampler, getpid(), &space));
	vdso = space_find(&space, getauxval(AT_SYSINFO_EHDR));
	ASSERT_NE(NULL, vdso);
	must(file_get(&sampler, vdso->file, STACKWELL_FILE_OPEN, &file));
	EXPECT_TRUE(file.head.flags & STACKWELL_FILE_VDSO);
	EXPECT_EQ(-1, file.head.fd);
}

MODULE_TEST(answers_stay_within_the_room_given)
{
	struct sampler sampler;
	u32 id = attach_with_copy(&sampler);
	struct space space;
	struct file file;

	must(space_make(&sampler, getpid(), &space));
	memset(space.mappings, 0, sizeof(space.mappings));
	space.head.count = 1;
	must(ioctl(sampler.fd, STACKWELL_IOC_SPACE, &space.head));
	EXPECT_GT(space.head.count, 1U);
	EXPECT_TRUE(is_zero(&space.mappings[1], sizeof(space.mappings[1])));

	must(file_get(&sampler, id, 0, &file));
	memset(file.path, 0, sizeof(file.path));
	file.head.path_size = 4;
	EXPECT_ERROR(ENAMETOOLONG, ioctl(sampler.fd, STACKWELL_IOC_FILE, &file.head));
	EXPECT_TRUE(is_zero(file.path + 4, sizeof(file.path) - 4));
}

MODULE_TEST(processes_share_files_but_not_images)
{
	struct space own, again, other;
	struct subject child;
	struct sampler sampler;

	subject_fork(&child, tick_on_demand, NULL);
	attach_to_self(&sampler);
	must(space_make(&sampler, getpid(), &own));
	map_code(sibling_path("ladder-bare"), NULL);
	must(space_make(&sampler, getpid(), &again));
	must(space_make(&sampler, child.pid, &other));
	EXPECT_NE(own.head.id, again.head.id);
	EXPECT_EQ(own.head.image, again.head.image);
	EXPECT_NE(own.head.image, other.head.image);
	EXPECT_EQ(file_id_of(&sampler, getpid(), own_path()),
		  file_id_of(&sampler, child.pid, own_path()));

	/* The earlier space still says what it said. */
	must(space_get(&sampler, own.head.id, &other));
	EXPECT_EQ(again.head.count - 1, other.head.count);
}

MODULE_TEST(a_deleted_file_can_still_be_read_and_only_read)
{
	struct sampler sampler;
	u32 id = attach_with_copy(&sampler);
	struct stat original, opened;
	struct file file;

	must(stat(FIRST, &original));
	must(unlink(FIRST));
	copy_file(own_path(), FIRST);
	must(file_get(&sampler, id, STACKWELL_FILE_OPEN, &file));
	must(fstat(file.head.fd, &opened));
	EXPECT_EQ(original.st_ino, opened.st_ino);
	EXPECT_EQ((u64)original.st_size, file.head.file_size);
	EXPECT_EQ(O_RDONLY, fcntl(file.head.fd, F_GETFL) & O_ACCMODE);
	EXPECT_EQ(FD_CLOEXEC, fcntl(file.head.fd, F_GETFD));
	EXPECT_ERROR(EBADF, write(file.head.fd, "x", 1));
	EXPECT_ERROR(EACCES, mmap(NULL, 1, PROT_WRITE, MAP_SHARED, file.head.fd, 0));
}

static void expect_new_id_after_writing_at(off_t offset)
{
	struct sampler sampler;
	u32 id = attach_with_copy(&sampler);
	int fd = (int)must(open(FIRST, O_WRONLY));
	struct stat before, after;
	struct file file;

	/* Times have the grain of a timer tick. */
	must(fstat(fd, &before));
	do {
		must(pwrite(fd, "x", 1, offset));
		must(fstat(fd, &after));
	} while (before.st_ctim.tv_nsec == after.st_ctim.tv_nsec);
	require(error_of(file_get(&sampler, id, STACKWELL_FILE_OPEN, &file)) == ESTALE);
	require(file_id_of(&sampler, getpid(), FIRST) > id);
}

MODULE_TEST(a_file_that_grew_is_another_file)
{
	expect_new_id_after_writing_at(MIB);
}

MODULE_TEST(a_file_rewritten_in_place_is_another_file)
{
	expect_new_id_after_writing_at(0);
}

/* Samples a copy of the ladder that nothing has listed, until it is killed. Returns its id. */
static u32 sample_and_kill_copy(struct sampler *sampler)
{
	struct ladder ladder;
	struct sample sample;

	mount_scratch();
	copy_file(sibling_path("ladder-bare"), FIRST);
	ladder_start_from(&ladder, FIRST, 10);
	sampler_open(sampler, default_config(STACKWELL_SCOPE_TASKS));
	must(sampler_add_target(sampler, STACKWELL_TARGET_PROCESS, ladder.process.pid));
	sampler_start(sampler, user_clock_event(2 * MILLISECOND));
	ladder_wait(&ladder, sampler, &sample);
	subject_kill(&ladder.process);
	return STACKWELL_FRAME_FILE(sample.head.ip);
}

static void release_files(const struct sampler *sampler, u64 before)
{
	struct stackwell_release release = { .size = sizeof(release), .before = before };

	must(ioctl(sampler->fd, STACKWELL_IOC_RELEASE, &release));
}

static void unmount_when_free(void)
{
	while (error_of(umount(SCRATCH)) == EBUSY)
		sleep_for(10 * MILLISECOND);
}

MODULE_TEST(the_deleted_file_of_a_dead_process_is_held_and_then_let_go_unasked)
{
	struct sampler sampler;
	u32 id = sample_and_kill_copy(&sampler);
	struct file file;

	must(unlink(FIRST));
	release_files(&sampler, 0);
	must(file_get(&sampler, id, STACKWELL_FILE_OPEN, &file));
	EXPECT_STREQ(FIRST " (deleted)", file.path);
	close(file.head.fd);

	unmount_when_free();
	EXPECT_ERROR(ESTALE, file_get(&sampler, id, STACKWELL_FILE_OPEN, &file));
	must(file_get(&sampler, id, 0, &file));
	EXPECT_STREQ(FIRST " (deleted)", file.path);
	sampler_finish(&sampler);
}

MODULE_TEST(a_released_file_is_opened_by_its_name_if_that_is_still_the_file)
{
	struct sampler sampler;
	u32 id = sample_and_kill_copy(&sampler);
	struct file file;

	release_files(&sampler, ~0ULL);
	must(file_get(&sampler, id, STACKWELL_FILE_OPEN, &file));
	close(file.head.fd);
	must(rename(FIRST, SECOND_FILE));
	copy_file(SECOND_FILE, FIRST);
	EXPECT_ERROR(ESTALE, file_get(&sampler, id, STACKWELL_FILE_OPEN, &file));
	sampler_finish(&sampler);
}

MODULE_TEST(a_released_file_is_found_in_a_process_that_still_has_it)
{
	struct sampler sampler;
	u32 id = attach_with_copy(&sampler);
	struct file file;

	must(unlink(FIRST));
	release_files(&sampler, ~0ULL);
	EXPECT_ERROR(0, file_get(&sampler, id, STACKWELL_FILE_OPEN, &file));
}

MODULE_TEST(an_idle_file_is_forgotten_and_its_id_never_used_again)
{
	struct sampler sampler;
	u32 id = attach_with_copy(&sampler);
	struct file file;
	int sweeps = 0;

	for (; sweeps < 100 && !file_get(&sampler, id, 0, &file); sweeps++)
		must(ioctl(sampler.fd, STACKWELL_IOC_SWEEP, 0));
	EXPECT_ERROR(ENOENT, file_get(&sampler, id, 0, &file));
	EXPECT_GT(sweeps, 32);
	EXPECT_GT(file_id_of(&sampler, getpid(), FIRST), id);
}

MODULE_TEST(sweeps_do_not_harm_a_process_that_runs_on)
{
	struct sampler sampler;
	struct ladder ladder;
	struct sample sample;
	struct space space;
	struct file file;

	ladder_start(&ladder, 10);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), ladder.process.pid);
	sampler_start(&sampler, user_clock_event(2 * MILLISECOND));
	for (int i = 0; i < 70; i++) {
		u64 swept_at = now();

		must(ioctl(sampler.fd, STACKWELL_IOC_SWEEP, 0));
		do
			ladder_wait(&ladder, &sampler, &sample);
		while (sample.head.time < swept_at);
		ASSERT_EQ(STACKWELL_END_WHOLE, sample.head.user_end);
		must(space_get(&sampler, sample.head.space, &space));
		must(file_get(&sampler, STACKWELL_FRAME_FILE(sample.head.ip), 0, &file));
		sampler_drain(&sampler);
	}
	sampler_finish(&sampler);
}

MODULE_TEST(a_reader_that_asks_for_few_spaces_gets_none_with_a_whole_chain)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler sampler;
	struct ladder ladder;
	struct sample sample;
	struct space space;

	config.flags |= STACKWELL_FEW_SPACES;
	ladder_start(&ladder, 10);
	sampler_attach(&sampler, config, ladder.process.pid);
	must(space_make(&sampler, ladder.process.pid, &space));
	sampler_start(&sampler, user_clock_event(2 * MILLISECOND));
	ladder_wait(&ladder, &sampler, &sample);
	EXPECT_EQ(STACKWELL_END_WHOLE, sample.head.user_end);
	EXPECT_EQ(0U, sample.head.space);
	EXPECT_EQ(space.head.image, sample.head.image);
	sampler_finish(&sampler);
}

#define NR_CODE_PAGES 100

static char *code_pages;

static char *code_page(int index)
{
	return code_pages + 2 * page_size() * index;
}

/* Has what could be return addresses on its stack, in another order each time. */
static __attribute__((noinline)) void tick_over_code_pages(int turn)
{
	char *volatile words[NR_CODE_PAGES];

	for (int i = 0; i < NR_CODE_PAGES; i++)
		words[i] = code_page((i + turn) % NR_CODE_PAGES) + 4;
	tick(1);
	(void)words[0];
}

MODULE_TEST(a_copy_has_the_mappings_of_its_words_until_its_space_is_overwritten)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler sampler;
	struct sample sample;
	struct space space;
	u32 first = 0;

	code_pages = map_memory(2 * page_size() * NR_CODE_PAGES, MAP_PRIVATE);
	for (int i = 0; i < NR_CODE_PAGES; i++)
		must(mprotect(code_page(i), 1, PROT_READ | PROT_EXEC));
	config.flags = STACKWELL_NO_KERNEL_FRAMES;
	config.max_stack_copy = config.ring_size;
	sampler_attach(&sampler, config, getpid());
	sampler_start(&sampler, tick_event());
	for (int turn = 0; !first || !space_get(&sampler, first, &space); turn++) {
		ASSERT_LT(turn, 100000);
		tick_over_code_pages(turn);
		sampler_wait(&sampler, &sample);
		if (!sample.registers || sample.head.space_end != STACKWELL_END_BAD_ADDRESS ||
		    sample.head.copy_end != STACKWELL_END_UNREADABLE)
			continue;
		must(space_get(&sampler, sample.head.space, &space));
		for (int i = 0; i < NR_CODE_PAGES; i++)
			ASSERT_NE(NULL, space_find(&space, (uintptr_t)code_page(i)));
		first = first ?: sample.head.space;
	}
	EXPECT_EQ(ENOENT, errno);
	sampler_finish(&sampler);
}

static volatile int *release;

static __attribute__((noinline, noipa)) void wait_for_release(void)
{
	while (!*release)
		continue;
	*release = 0;
}

/* A leaf may keep no frame, which hides its caller. This is there to be hidden. */
static __attribute__((noinline, noipa)) void hold(void)
{
	wait_for_release();
	__asm__ volatile("" ::: "memory");
}

/* 0 if there is none. */
static u32 file_of_frame_in(const struct function *function, const struct sample *sample)
{
	for (u32 i = 1; i <= 2 && i < sample->user_length; i++) {
		if (function_has(function, user_frame(sample, i)))
			return STACKWELL_FRAME_FILE(user_frame(sample, i));
	}
	return 0;
}

/* Uses nothing by address, so it runs wherever its file is mapped. */
static __attribute__((noinline, noipa, used, no_stack_protector)) void relay(void (*next)(void))
{
	next();
	__asm__ volatile("" ::: "memory");
}

/* The stack is the same, byte for byte, under both files. */
static void run_through_each_file(void *function)
{
	const char *const paths[] = { FIRST, SECOND_FILE };
	char *code = NULL;

	for (volatile int turn = 0;; turn++) {
		code = map_code(paths[turn % 2], code);
		subject_report((int64_t)now());
		((void (*)(void (*)(void)))(code + ((struct function *)function)->start))(hold);
	}
}

MODULE_TEST(another_library_at_the_same_address_is_noticed)
{
	struct function relay_code = find_function(own_path(), "relay");
	struct sampler sampler;
	struct subject subject;

	mount_scratch();
	copy_file(own_path(), FIRST);
	copy_file(FIRST, SECOND_FILE);
	release = map_memory(sizeof(*release), MAP_SHARED);
	subject_fork(&subject, run_through_each_file, &relay_code);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), subject.pid);
	sampler_start(&sampler, user_clock_event(2 * MILLISECOND));
	for (int turn = 0; turn < 4; turn++) {
		u64 mapped_at = subject_await(&subject);

		for (int seen = 0; seen < 5;) {
			struct sample sample;
			struct file file;
			u32 id;

			sampler_wait(&sampler, &sample);
			id = file_of_frame_in(&relay_code, &sample);
			if (!id || sample.head.time < mapped_at)
				continue;
			must(file_get(&sampler, id, 0, &file));
			ASSERT_STREQ(turn % 2 ? SECOND_FILE : FIRST, file.path);
			seen++;
		}
		*release = 1;
	}
	sampler_finish(&sampler);
}

enum change {
	NOT_CODE,
	NOT_CODE_FROM_CALLER_ON,
	OTHER_OFFSET,
	SHARED,
	NR_CHANGES
};

static enum change change;
static char *relaying_file;
static size_t relay_offset;

/* It cannot return to its caller. */
static __attribute__((noinline, noipa)) void change_mapping_between_holds(void)
{
	int fd = (int)must(open(FIRST, O_RDONLY));
	size_t size = must(lseek(fd, 0, SEEK_END));
	size_t from = change == NOT_CODE ? 0 : relay_offset & -page_size();

	hold();
	if (change == NOT_CODE || change == NOT_CODE_FROM_CALLER_ON)
		must(mprotect(relaying_file + from, size - from, PROT_READ));
	else
		require(mmap(relaying_file, size, PROT_READ | PROT_EXEC,
			     MAP_FIXED | (change == SHARED ? MAP_SHARED : MAP_PRIVATE), fd,
			     change == SHARED ? 0 : (off_t)page_size()) != MAP_FAILED);
	subject_report((int64_t)now());
	/* On mips, a walk without tables needs the code to have a way to return. */
	for (volatile bool goes_on = true; goes_on;)
		hold();
}

static void run_through_changing_file(void *function)
{
	relay_offset = ((struct function *)function)->start;
	relaying_file = map_code(FIRST, NULL);
	((void (*)(void (*)(void)))(relaying_file + relay_offset))(change_mapping_between_holds);
}

static bool has_frame_in(const struct function *function, const struct sample *sample)
{
	for (u32 i = 0; i < sample->user_length; i++) {
		if (function_has(function, user_frame(sample, i)))
			return true;
	}
	return false;
}

MODULE_TEST(a_caller_whose_mapping_changes_under_it_is_not_recalled)
{
	struct function relay_code = find_function(own_path(), "relay");
	u32 unnoticed = 0;

	mount_scratch();
	copy_file(own_path(), FIRST);
	release = map_memory(sizeof(*release), MAP_SHARED);
	for (change = 0; change < NR_CHANGES; change++) {
		struct sampler sampler;
		struct subject subject;
		struct sample sample;
		struct file file;
		u64 changed_at;

		subject_fork(&subject, run_through_changing_file, &relay_code);
		sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), subject.pid);
		sampler_start(&sampler, user_clock_event(2 * MILLISECOND));
		for (int seen = 0; seen < 5; seen += has_frame_in(&relay_code, &sample))
			sampler_wait(&sampler, &sample);
		/* Until a reader has opened it, each sample looks a file up in full. */
		must(file_get(&sampler, file_id_of(&sampler, subject.pid, FIRST),
			      STACKWELL_FILE_OPEN, &file));
		close(file.head.fd);
		*release = 1;
		changed_at = subject_await(&subject);
		for (int seen = 0; seen < 5;) {
			sampler_wait(&sampler, &sample);
			if (sample.head.time < changed_at)
				continue;
			unnoticed |= has_frame_in(&relay_code, &sample) << change;
			seen++;
		}
		sampler_finish(&sampler);
		subject_kill(&subject);
	}
	EXPECT_EQ(0U, unnoticed);
}

TEST_HARNESS_MAIN

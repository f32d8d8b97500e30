// SPDX-License-Identifier: GPL-2.0
/* From a ring's records to a recording, with copies of this program's own stack. x86-64 only. */
#define TH_LOG_STREAM stdout /* standard error is kept for the tests to read */
#include "harness.h"

#include <dirent.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <ucontext.h>

#include <stackwell/portable.h>

#include "base/text.h"
#include "fake_device.h"
#include "record/drain.h"
#include "recording/reader.h"

#define UNCHECKED __attribute__((noinline, no_sanitize("address")))

/* What the module would send of this thread. */
static struct {
	struct stackwell_registers registers;
	struct stackwell_segment segment;
	u64 words[(1 << 20) / sizeof(u64)];
} copy;
static u64 stack_end;

FIXTURE(drain)
{
	struct fake_device *fake;
	struct catalog catalog;
	struct sink sink;
	struct record_summary summary;
	struct drain *drain;
	int file;
	u32 program; /* the id of this one */
	u64 time;
	FILE *real_stderr;
	char messages[4096];
	struct buffer stacks;
};
typedef FIXTURE_DATA(drain) bench;

static void add_own_mappings(bench *self)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	struct fake_device *fake = self->fake;
	char line[PATH_MAX + 100];

	while (fgets(line, sizeof(line), maps)) {
		struct stackwell_mapping mapping = { 0 };
		char *rest = line, *path = strchr(line, '/');

		line[strcspn(line, "\n")] = '\0';
		mapping.start = strtoull(rest, &rest, 16);
		mapping.end = strtoull(rest + 1, &rest, 16);
		mapping.offset = strtoull(rest + strlen(" r-xp "), NULL, 16);
		if (strstr(line, "[stack]"))
			stack_end = mapping.end;
		if (!path || !starts_with(rest, " r-x"))
			continue;
		mapping.file = fake_add_file(fake, path);
		fake->mappings[fake->nr_mappings++] = mapping;
		if ((uintptr_t)add_own_mappings - mapping.start < mapping.end - mapping.start)
			self->program = mapping.file;
	}
	fclose(maps);
}

FIXTURE_SETUP(drain)
{
	const struct recording_event event = { "cpu-clock", true };

	self->real_stderr = stderr;
	stderr = fmemopen(self->messages, sizeof(self->messages), "w");
	setbuf(stderr, NULL);
	self->fake = fake_device_create();
	add_own_mappings(self);
	catalog_init(&self->catalog, &self->fake->sampler);
	sink_init(&self->sink, kernel_names_create(NULL, NULL), &self->catalog.images);
	self->drain =
		drain_create(&self->fake->sampler, &self->catalog, &self->sink, &self->summary);
	self->file = memfd_create("recording", 0);
	ASSERT_EQ(0, sink_open(&self->sink, self->file, "recording",
			       &(struct recording_info){ .events = &event, .nr_events = 1 }));
}

FIXTURE_TEARDOWN(drain)
{
	catalog_end_workers(&self->catalog);
	vector_free(&self->stacks);
	fclose(stderr);
	stderr = self->real_stderr;
}

static UNCHECKED void copy_own_stack(void)
{
	const volatile u64 *stack;
	ucontext_t context;

	getcontext(&context);
	copy.registers = (struct stackwell_registers){
		.pc = context.uc_mcontext.gregs[REG_RIP],
		.address_mask = ~0ULL,
		.known = 1 << 3 | 1 << 6 | 1 << 7,
		.r = { [3] = context.uc_mcontext.gregs[REG_RBX],
		       [6] = context.uc_mcontext.gregs[REG_RBP],
		       [7] = context.uc_mcontext.gregs[REG_RSP] },
	};
	copy.segment.address = copy.registers.r[7] & -(u64)BLOCK_BYTES;
	copy.segment.size = stack_end - copy.segment.address;
	assert(copy.segment.size <= sizeof(copy.words));
	stack = fake_pointer(copy.segment.address);
	for (size_t i = 0; i < copy.segment.size / sizeof(u64); i++)
		copy.words[i] = stack[i];
}

/* Each level has its @depth in rbx. */
static UNCHECKED void descend(int depth)
{
	register u64 rbx __asm__("rbx") = depth;

	__asm__ volatile("" : "+r"(rbx));
	if (depth > 1)
		descend(depth - 1);
	else
		copy_own_stack();
	__asm__ volatile("" : : "r"(rbx));
}

static UNCHECKED void north(void)
{
	__asm__ volatile("nop");
}

static UNCHECKED void south(void)
{
	__asm__ volatile("nop; nop");
}

/* A frame in this program's @function, as if that were in @file. */
static u64 frame_in(const bench *self, u32 file, void (*function)(void))
{
	const struct stackwell_mapping *mapping = &self->fake->mappings[self->program - 1];

	return fake_frame(file, (uintptr_t)function + 1 - mapping->start + mapping->offset);
}

/* Another id for this program. */
static u32 add_twin(bench *self, bool hangs)
{
	char *path = xstrdup(self->fake->files[self->program].path);
	u32 id = fake_add_file(self->fake, path);

	self->fake->files[id].hangs = hangs;
	free(path);
	return id;
}

static void send_sample(bench *self, struct stackwell_sample header, const void *body, size_t size)
{
	header.header = (struct stackwell_record){ sizeof(header) + size, STACKWELL_RECORD_SAMPLE,
						   sizeof(header) };
	header.time = ++self->time;
	header.isa = STACKWELL_ISA_X86_64;
	fake_write(self->fake, &header, sizeof(header));
	fake_write(self->fake, body, size);
}

static const struct stackwell_sample copy_header = {
	.space = FAKE_SPACE,
	.flags = STACKWELL_SAMPLE_STACK_COPY,
	.slot = STACKWELL_NO_SLOT,
	.user_end = STACKWELL_END_TABLE_NOT_READY,
	.copy_end = STACKWELL_END_TABLE_NOT_READY,
};

static void send_copy(bench *self)
{
	send_sample(self, copy_header, &copy, offsetof(typeof(copy), words) + copy.segment.size);
}

/* Keeps so many frames of the last chain, and adds a leaf. */
static void send_change(bench *self, u32 keep, u64 leaf)
{
	send_sample(self,
		    (struct stackwell_sample){
			    .nr_user = 1, .keep = keep, .user_end = STACKWELL_END_WHOLE },
		    &leaf, sizeof(leaf));
}

static void drain_once(bench *self)
{
	int more;

	drain_begin(self->drain);
	while ((more = drain_continue(self->drain)))
		assert(more > 0);
}

#define drain_until(self, condition)                           \
	for (drain_once(self); !(condition); drain_once(self)) \
	files_wait(&(self)->catalog.files)
#define drain_all(self) drain_until(self, !drain_has_waiting((self)->drain))

/* Ends the recording. Returns a line for each sample: its frames from the leaf, and its end. */
static const char *recorded(bench *self)
{
	struct reader *reader;
	struct batch batch;

	if (sink_close(&self->sink, self->time) || lseek(self->file, 0, SEEK_SET))
		abort();
	reader = reader_open_fd(self->file, "recording");
	while (reader_next(reader, &batch) > 0) {
		for (size_t i = 0; i < batch.nr_samples; i++) {
			for (u32 node = batch.samples[i].user_stack; node;
			     node = batch.nodes[node].parent)
				text_printf(&self->stacks, "%s ",
					    batch.names[batch.nodes[node].location].name ?: "?");
			text_printf(&self->stacks, "[%s]\n",
				    end_reason_name(batch.samples[i].user_end));
		}
	}
	reader_close(reader);
	return text_string(&self->stacks);
}

static size_t occurrences(const char *text, const char *part)
{
	size_t count = 0;

	while ((text = memmem(text, strlen(text), part, strlen(part)))) {
		text++;
		count++;
	}
	return count;
}

TEST_F(drain, a_copy_is_walked_to_the_root_and_its_tables_are_loaded_once)
{
	unsigned int nr_tables;
	const char *stacks;

	descend(3);
	send_copy(self);
	drain_all(self);
	nr_tables = self->fake->files[self->program].nr_tables;
	EXPECT_GT(nr_tables, 0);
	EXPECT_NE(getpid(), self->fake->files[self->program].opened_by);

	send_copy(self);
	drain_once(self);
	EXPECT_FALSE(drain_has_waiting(self->drain));
	EXPECT_EQ(nr_tables, self->fake->files[self->program].nr_tables);
	stacks = recorded(self);
	EXPECT_EQ(2, occurrences(stacks, "copy_own_stack descend descend descend "))
	TH_LOG("%s", stacks);
	EXPECT_EQ(6, occurrences(stacks, "descend "));
	EXPECT_EQ(2, occurrences(stacks, " __libc_start_main _start [whole]\n"));
	EXPECT_STREQ("", self->messages);
}

/* The copy's first blocks, with a join at the caller of copy_own_stack(). */
static void send_copy_with_join(bench *self, u32 keep, u64 fp_error)
{
	const u64 *record = fake_pointer(copy.registers.r[6]);
	struct {
		struct stackwell_segment segment;
		struct stackwell_join join;
	} part = { .segment = { copy.registers.r[6] + 2 * sizeof(u64), sizeof(part.join),
				STACKWELL_SEGMENT_JOIN } };
	struct buffer body = { 0 };

	record = &copy.words[((uintptr_t)record - copy.segment.address) / sizeof(u64)];
	part.join =
		(struct stackwell_join){ record[1], record[0] + fp_error,	1,
					 keep,	    .end = STACKWELL_END_WHOLE, .knows_aux = true };
	copy.segment.size = 2 * BLOCK_BYTES;
	put_bytes(&body, &copy, offsetof(typeof(copy), words) + copy.segment.size);
	put_bytes(&body, &part, sizeof(part));
	send_sample(self, copy_header, body.items, body.count);
	vector_free(&body);
}

TEST_F(drain, a_copy_goes_on_with_the_callers_that_its_slot_had_when_it_was_made)
{
	descend(10000);
	send_change(self, 0, frame_in(self, self->program, north));
	send_change(self, 1, frame_in(self, self->program, south));
	send_change(self, 2, frame_in(self, self->program, north));
	send_copy_with_join(self, 2, 0);
	send_change(self, 0, frame_in(self, self->program, south));
	drain_all(self);
	EXPECT_EQ(1, occurrences(recorded(self), "copy_own_stack south north [whole]\n"))
	TH_LOG("%s", text_string(&self->stacks));
}

TEST_F(drain, a_copy_that_passes_its_join_with_other_registers_is_broken)
{
	descend(10000);
	send_change(self, 0, frame_in(self, self->program, north));
	send_copy_with_join(self, 1, 16);
	drain_all(self);
	EXPECT_EQ(1, self->summary.cut[STACKWELL_END_TABLE_NOT_READY]);
	EXPECT_EQ(1, occurrences(recorded(self), "north"));
}

TEST_F(drain, all_tables_are_compiled_only_once_cut_copies_teach_nothing_more)
{
	const struct files *files = &self->catalog.files;

	descend(10000);
	copy.segment.size = 2 * BLOCK_BYTES;
	send_copy(self);
	drain_all(self);
	EXPECT_EQ(1, self->summary.cut[STACKWELL_END_TABLE_NOT_READY]);
	EXPECT_EQ(0, files->queue.count);

	drain_once(self);
	send_copy(self);
	drain_once(self);
	EXPECT_GT(files->queue.count, 0);
	recorded(self);
}

TEST_F(drain, a_waiting_sample_keeps_its_chain_while_the_slot_changes)
{
	u32 twin = add_twin(self, false);

	send_change(self, 0, frame_in(self, self->program, north));
	send_change(self, 1, frame_in(self, twin, south));
	send_change(self, 2, frame_in(self, self->program, north));
	send_change(self, 0, frame_in(self, twin, south));
	drain_all(self);
	send_change(self, 1, frame_in(self, self->program, north));
	drain_all(self);
	EXPECT_STREQ("north [whole]\nsouth north [whole]\nnorth south north [whole]\n"
		     "south [whole]\nnorth south [whole]\n",
		     recorded(self));
}

TEST_F(drain, a_file_that_hangs_costs_only_its_own_names_and_only_meanwhile)
{
	u32 hung = add_twin(self, true);

	send_change(self, 0, frame_in(self, hung, south));
	send_change(self, 0, frame_in(self, self->program, north));
	drain_all(self);
	send_change(self, 0, frame_in(self, hung, south));
	drain_once(self);
	EXPECT_FALSE(drain_has_waiting(self->drain));
	EXPECT_EQ(1, occurrences(self->messages, "does not answer"));

	/* One worker waits for its names, and one for a table. */
	sem_post(&self->fake->answer);
	sem_post(&self->fake->answer);
	drain_until(self, self->catalog.files.recoveries == 2);
	send_change(self, 0, frame_in(self, hung, south));
	drain_all(self);
	EXPECT_STREQ("? [whole]\nnorth [whole]\n? [whole]\nsouth [whole]\n", recorded(self));
}

TEST_F(drain, a_sample_passes_one_that_waits)
{
	u64 mark;

	send_change(self, 0, frame_in(self, self->program, north));
	drain_all(self);
	mark = drain_mark(self->drain);
	send_change(self, 0, frame_in(self, add_twin(self, true), south));
	send_change(self, 0, frame_in(self, self->program, north));
	drain_once(self);
	EXPECT_EQ(self->fake->control.head, self->fake->control.tail);
	EXPECT_TRUE(drain_has_passed(self->drain, mark));
	EXPECT_FALSE(drain_has_passed(self->drain, drain_mark(self->drain)));
	EXPECT_STREQ("north [whole]\nnorth [whole]\n", recorded(self));
}

TEST_F(drain, copies_that_wait_for_a_hung_file_take_bounded_memory_and_say_why_they_end)
{
	size_t sent = 0;

	self->fake->files[self->program].hangs = true;
	descend(10000);
	/* On a slow machine, patience with the file runs out before the room does. */
	while (!drain_is_full(self->drain) && !self->summary.samples) {
		send_copy(self);
		drain_once(self);
		ASSERT_LE(++sent * copy.segment.size, 66U << 20);
	}
	send_copy(self);
	drain_all(self);
	EXPECT_EQ(sent + 1, self->summary.cut[STACKWELL_END_FILE_UNREADABLE]);
	ASSERT_EQ(1, self->summary.culprits.count);
	EXPECT_EQ(ETIMEDOUT, self->summary.culprits.items[0].error);
	recorded(self);
}

TEST_F(drain, more_files_than_workers_are_all_read_though_some_hang)
{
	for (int i = 0; i < 60; i++)
		send_change(self, 0, frame_in(self, add_twin(self, i < 20), north));
	drain_all(self);
	recorded(self);
	EXPECT_EQ(40, occurrences(text_string(&self->stacks), "north [whole]"));
	EXPECT_EQ(20, occurrences(text_string(&self->stacks), "? [whole]"));
}

TEST_F(drain, a_file_that_cannot_be_opened_ends_its_copies_and_stops_the_module_asking)
{
	strcpy(self->fake->files[self->program].path, "/no/such/program");
	descend(1);
	send_copy(self);
	drain_all(self);
	EXPECT_EQ(1, self->summary.cut[STACKWELL_END_FILE_UNREADABLE]);
	EXPECT_EQ(1, self->fake->files[self->program].nr_tables);
	EXPECT_TRUE(starts_with(recorded(self), "? [broken"));
}

TEST_F(drain, a_file_whose_worker_was_killed_is_read_after_the_next_sweep)
{
	u32 id = add_twin(self, true);

	send_change(self, 0, frame_in(self, id, north));
	drain_once(self);
	kill(files_get(&self->catalog.files, id)->for_names.worker->pid, SIGKILL);
	kill(files_get(&self->catalog.files, id)->for_tables.worker->pid, SIGKILL);
	drain_until(self, !self->catalog.files.active.count && !drain_has_waiting(self->drain));
	self->fake->files[id].hangs = false;
	catalog_sweep(&self->catalog);
	send_change(self, 0, frame_in(self, id, north));
	drain_all(self);
	EXPECT_STREQ("? [whole]\nnorth [whole]\n", recorded(self));
}

TEST_F(drain, a_file_that_shrinks_while_it_is_compiled_costs_only_its_tables)
{
	int original = open("/bin/bash", O_RDONLY), shrinking = memfd_create("bash", 0);
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", getpid(), shrinking);
	struct files *files = &self->catalog.files;
	struct code_file *file = files_get(files, fake_add_file(self->fake, path));

	ASSERT_GT(sendfile(shrinking, original, NULL, 1 << 30), 12 * TABLE_SPAN);
	drain_until(self, files_part(files, file, 3, &(struct origin){ 0 }) && file->shared);
	ASSERT_EQ(0, ftruncate(shrinking, 0));
	files_part(files, file, 10, &(struct origin){ 0 });
	drain_until(self, !if_awaited(&file->for_tables));
	EXPECT_EQ(EIO, file->error);
	send_change(self, 0, frame_in(self, self->program, north));
	drain_all(self);
	EXPECT_STREQ("north [whole]\n", recorded(self));
}

static int descriptors_of(pid_t pid)
{
	char *path = xasprintf("/proc/%d/fd", pid);
	DIR *folder = opendir(path);
	int count = 0;

	for (const struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	free(path);
	return count;
}

TEST_F(drain, a_worker_keeps_nothing_open_but_its_socket_once_its_file_is_idle)
{
	struct files *files = &self->catalog.files;
	pid_t worker;

	files_part(files, files_get(files, self->program), 0, &(struct origin){ 0 });
	worker = files_get(files, self->program)->for_tables.worker->pid;
	drain_until(self, files->active.count == 1 && files->nr_tables);
	EXPECT_TRUE(files_close_idle(files));
	EXPECT_GT(descriptors_of(worker), 1);
	EXPECT_TRUE(files_close_idle(files));
	drain_until(self, !files->active.count);
	EXPECT_EQ(1, descriptors_of(worker));
	recorded(self);
}

TEST_F(drain, a_queued_file_has_each_table_of_its_code_loaded)
{
	const struct stackwell_mapping *code = &self->fake->mappings[self->program - 1];
	u64 last = code->offset + code->end - code->start - 1;

	files_queue(&self->catalog.files, self->program, &(struct origin){ 0 });
	drain_until(self, !self->catalog.files.queue.count);
	EXPECT_EQ(last / TABLE_SPAN - code->offset / TABLE_SPAN + 1,
		  self->fake->files[self->program].nr_tables);
	recorded(self);
}

TEST_HARNESS_MAIN

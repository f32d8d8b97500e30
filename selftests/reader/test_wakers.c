// SPDX-License-Identifier: GPL-2.0
/* Waits and their wakers on the way to a recording and back, and the blame of a lock's holders. */
#include "harness.h"

#include <sys/mman.h>

#include "record/wait_writer.h"
#include "recording/reader.h"
#include "views/locks/locks.h"

#define WAITER 7

FIXTURE(wakers)
{
	struct sink sink;
	struct record_summary summary;
	struct wait_writer waits;
	int file;
	u32 stack;
	struct reader *reader;
	struct batch batch;
};
typedef FIXTURE_DATA(wakers) bench;

FIXTURE_SETUP(wakers)
{
	const struct recording_event event = { "probe", false };
	struct location location = { 0 };
	struct writer *writer;

	self->file = memfd_create("recording", 0);
	writer = writer_create(self->file, "recording",
			       &(struct recording_info){ .events = &event, .nr_events = 1 });
	location.object = writer_object(writer, &(struct object){ OBJECT_FILE, .path = "/app" });
	self->stack = writer_node(writer, 0, writer_location(writer, &location));
	self->sink.writer = writer;
	self->waits = (struct wait_writer){ &self->sink, &self->summary,
					    .flags = STACKWELL_OFF_CPU | STACKWELL_WAKERS };
}

FIXTURE_TEARDOWN(wakers)
{
	reader_close(self->reader);
	vector_free(&self->waits.kept);
	map_free(&self->waits.places);
}

/* It sleeps for 10, and is then runnable for @runnable. */
static void add_wait(bench *self, u64 start, u64 runnable, u64 throttled_at)
{
	struct stackwell_segment segment = { throttled_at, 0, STACKWELL_SEGMENT_THROTTLED };
	struct stackwell_sample header = { .tid = WAITER, .runnable_ns = runnable };
	struct ring_sample from = { &header, .segments = (const u8 *)&segment,
				    .end = (const u8 *)(&segment + !!throttled_at) };

	wait_writer_add(&self->waits, &from,
			&(struct sample){ start, 10, .kind = STACKWELL_KIND_SLEEP }, 0);
}

static void add_waker(bench *self, u32 woken, u64 start, u16 flags)
{
	const struct sample waker = { start + 10,      .address = start,
				      .detail = woken, .user_stack = self->stack,
				      .flags = flags,  .kind = STACKWELL_KIND_WAKER };

	wait_writer_add(&self->waits,
			&(struct ring_sample){ .header = &(struct stackwell_sample){ .tid = 1 } },
			&waker, 1);
}

/* Returns how many samples there are. */
static size_t read_back(bench *self)
{
	if (writer_finish(self->sink.writer, 1000) || lseek(self->file, 0, SEEK_SET))
		return 0;
	self->reader = reader_open_fd(self->file, "recording");
	while (!self->batch.nr_samples && reader_next(self->reader, &self->batch) > 0)
		continue;
	return self->batch.nr_samples;
}

TEST_F(wakers, either_may_come_first_or_not_at_all)
{
	const u8 kinds[] = { WAKER_THREAD, WAKER_INTERRUPT, WAKER_UNSEEN };

	add_waker(self, WAITER, 100, 0);
	add_wait(self, 200, 0, 0);
	add_wait(self, 300, 0, 0);
	add_waker(self, WAITER + 1, 300, 0);
	for (int i = 0; i < 10; i++)
		wait_writer_next_round(&self->waits, true);
	add_waker(self, WAITER, 200, STACKWELL_SAMPLE_INTERRUPT);
	for (int i = 0; i < 10; i++)
		wait_writer_next_round(&self->waits, false);
	add_wait(self, 100, 0, 0);
	ASSERT_EQ(ARRAY_SIZE(kinds), read_back(self));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		EXPECT_EQ(kinds[i], self->batch.samples[i].waker.kind);
		EXPECT_EQ(kinds[i] == WAKER_UNSEEN ? 0 : self->stack,
			  self->batch.samples[i].waker.user_stack);
	}
}

TEST_F(wakers, the_end_of_an_epoch_loses_no_part_of_a_wait)
{
	const u64 weights[] = { 10, 5, 25 };

	add_wait(self, 100, 30, 115);
	wait_writer_flush(&self->waits);
	ASSERT_EQ(ARRAY_SIZE(weights), read_back(self));
	for (size_t i = 0; i < ARRAY_SIZE(weights); i++) {
		const struct sample *part = &self->batch.samples[i];

		EXPECT_EQ(weights[i], part->weight);
		EXPECT_EQ(i ? WAKER_NONE : WAKER_UNSEEN, part->waker.kind);
		EXPECT_EQ(i == 2 ? STACKWELL_SAMPLE_THROTTLED : 0, part->flags);
	}
}

TEST_F(wakers, fields_are_not_repeated)
{
	static const char fields[] = "a=1\0b=\0";

	writer_sample(self->sink.writer, &(struct sample){ 1, .fields = fields });
	writer_sample(self->sink.writer, &(struct sample){ .time = 2 });
	ASSERT_EQ(2U, read_back(self));
	EXPECT_EQ(0, memcmp(fields, self->batch.samples[0].fields, sizeof(fields)));
	EXPECT_EQ(NULL, self->batch.samples[1].fields);
}

/* Three queue behind one that holds on until 100, and pass the lock on. Another lock is apart. */
TEST(a_slow_holder_gets_the_whole_queue)
{
	struct lock_release releases[] = { { 30, 103, .lock = 1 },
					   { 0, 50, .lock = 2 },
					   { 10, 100, .lock = 1 },
					   { 500, 507, .lock = 1 },
					   { 20, 101, .lock = 1 } };
	const u64 blames[] = { 90 + 80 + 70, 2, 2, 7, 50 };

	lock_releases_blame(releases, ARRAY_SIZE(releases));
	for (size_t i = 0; i < ARRAY_SIZE(blames); i++)
		EXPECT_EQ(blames[i], releases[i].blame);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
#include "record/delivery.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/message.h"

#define SWITCH_RETRY_NS (20 * NSEC_PER_MSEC)
/* For pieces that do not end by time. */
#define FULL_DISK_RETRY_NS (60 * NSEC_PER_SEC)

static bool disk_is_full(const struct delivery *delivery)
{
	return series_is_lasting(&delivery->file->series) && (errno == ENOSPC || errno == EDQUOT);
}

/* After a write. If that found no room, the samples since the last one count as lost. */
static int settle(struct delivery *delivery, int result)
{
	struct record_summary *summary = delivery->summary, *saved = &delivery->saved;

	if (delivery->nowhere || (result && disk_is_full(delivery))) {
		summary->stats.lost[STACKWELL_LOST_DISK_FULL] += summary->samples - saved->samples;
		summary->samples = saved->samples;
		memcpy(summary->cut, saved->cut, sizeof(saved->cut));
	} else {
		*saved = *summary;
	}
	return result;
}

static int add_losses(struct delivery *delivery)
{
	const struct stackwell_stats *before = &delivery->saved.stats;
	struct stackwell_stats *stats = &delivery->summary->stats;
	u64 to_full_disk = stats->lost[STACKWELL_LOST_DISK_FULL];
	struct losses losses;

	if (sampler_read_stats(delivery->sampler, stats))
		return -1;
	stats->lost[STACKWELL_LOST_DISK_FULL] = to_full_disk;
	for (size_t i = 0; i < ARRAY_SIZE(losses.lost); i++)
		losses.lost[i] = stats->lost[i] - before->lost[i];
	losses.throttled = stats->throttled - before->throttled;
	losses.unpaired_waits = stats->unpaired_waits - before->unpaired_waits;
	writer_losses(delivery->sink->writer, &losses);
	return 0;
}

static int open_sink(struct delivery *delivery, int fd, u64 length_ns)
{
	const struct record_file *file = delivery->file;
	struct recording_info info = preamble_info(&delivery->preamble, file->series.serial);

	delivery->switch_mark = NEVER;
	delivery->switch_at = length_ns ? info.start_time + length_ns : NEVER;
	return sink_open(delivery->sink, fd, file->path ?: "the view", &info);
}

static int close_sink(struct delivery *delivery, u64 end_time)
{
	if (!delivery->sink->writer)
		return 0;
	record_summary_hide_progress(delivery->summary);
	drain_end_epoch(delivery->drain);
	return settle(delivery, sink_close(delivery->sink, end_time));
}

static int begin_piece(struct delivery *delivery)
{
	struct record_file *file = delivery->file;

	if (record_file_open(file))
		return -1;
	if (!open_sink(delivery, file->fd, file->switch_ns))
		return 0;
	if (disk_is_full(delivery))
		record_file_remove(file);
	return -1;
}

static int end_piece(struct delivery *delivery, u64 end_time)
{
	int result = close_sink(delivery, end_time);

	if (delivery->nowhere)
		close(delivery->nowhere);
	delivery->nowhere = 0;
	return result ?: record_file_close(delivery->file, delivery->quiet);
}

/* After a failure. For the length of one piece, samples are only counted. */
static int outlast_full_disk(struct delivery *delivery)
{
	struct record_file *file = delivery->file;

	if (!disk_is_full(delivery))
		return -1;
	close_sink(delivery, now_ns());
	record_file_close(file, delivery->quiet);
	delivery->nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	return open_sink(delivery, delivery->nowhere, file->switch_ns ?: FULL_DISK_RETRY_NS);
}

int delivery_begin(struct delivery *delivery)
{
	return begin_piece(delivery) ? outlast_full_disk(delivery) : 0;
}

int delivery_write(struct delivery *delivery)
{
	if (add_losses(delivery))
		return -1;
	return settle(delivery, sink_flush(delivery->sink)) ? outlast_full_disk(delivery) : 0;
}

/* The samples that wait for files belong to the piece that ends, so it ends after them. */
static bool may_switch(struct delivery *delivery, u64 now)
{
	u64 limit = delivery->file->switch_bytes;

	if (now < delivery->switch_at && (!limit || sink_bytes_written(delivery->sink) < limit))
		return false;
	delivery->switch_mark = MIN(delivery->switch_mark, drain_mark(delivery->drain));
	delivery->switch_at = now + SWITCH_RETRY_NS;
	return drain_has_passed(delivery->drain, delivery->switch_mark);
}

int delivery_flush(struct delivery *delivery, u64 now)
{
	int result = 0;

	if (delivery_write(delivery))
		return -1;
	if (may_switch(delivery, now)) {
		result = end_piece(delivery, now) ?: begin_piece(delivery);
	} else if (writer_epoch_is_full(delivery->sink->writer, now)) {
		drain_end_epoch(delivery->drain);
		result = sink_next_epoch(delivery->sink, now);
	}
	return result ? outlast_full_disk(delivery) : 0;
}

int delivery_end(struct delivery *delivery, u64 end_time)
{
	bool was_full = delivery->nowhere;
	int result = end_piece(delivery, end_time);

	if (was_full)
		warning("the disk is still full, so no piece tells of the last %llu samples that were lost",
			delivery->summary->stats.lost[STACKWELL_LOST_DISK_FULL] -
				delivery->saved.stats.lost[STACKWELL_LOST_DISK_FULL]);
	record_file_close(delivery->file, delivery->quiet);
	series_trim(&delivery->file->series, delivery->file->path);
	return result;
}

// SPDX-License-Identifier: GPL-2.0
#include "profile/stream.h"

#include <stdint.h>
#include <string.h>

#include "base/message.h"
#include "profile/traits.h"

#define NO_EVENT UINT32_MAX
/* No machine is started twice within this time, and its clock is seldom set by more. */
#define SAME_BOOT_NS (10 * NSEC_PER_SEC)

static const enum show default_shows[] = {
	[PURPOSE_CPU] = SHOW_CPU, [PURPOSE_OFF_CPU] = SHOW_OFF_CPU, [PURPOSE_LOCK] = SHOW_LOCK
};

int stream_init(struct stream *stream, const struct selection *selection, struct frame_table *table,
		enum frame_detail detail)
{
	*stream = (struct stream){
		.epoch = { .selection = selection, .table = table, .detail = detail },
		.summary.show = selection->show,
		.summary.shows_guesses = selection->resolver.inlines,
	};
	stream->epoch.resolver = resolver_open(&selection->resolver);
	return stream->epoch.resolver ? 0 : -1;
}

static u32 find_event(const struct stream *stream, const char *wanted)
{
	for (u32 i = 0; i < stream->event_names.count; i++) {
		if (!strcmp(stream->event_names.items[i], wanted))
			return i;
	}
	/* "cycles" finds "cycles:u". */
	for (u32 i = 0; i < stream->event_names.count; i++) {
		const char *recorded = stream->event_names.items[i];

		if (starts_with(recorded, wanted) && recorded[strlen(wanted)] == ':')
			return i;
	}
	return NO_EVENT;
}

static u32 find_clock(const struct recording_info *info)
{
	for (u32 i = 0; i < info->nr_events; i++) {
		if (info->events[i].in_nanoseconds)
			return i;
	}
	return NO_EVENT;
}

static int fail_for_event(const struct stream *stream, const char *name, const char *wanted)
{
	AUTO_FREE struct buffer events = { 0 };

	for (size_t i = 0; i < stream->event_names.count; i++)
		text_printf(&events, "%s%s", i ? ", " : "", stream->event_names.items[i]);
	return fail("%s has no event '%s'; it has %s", name, wanted,
		    events.count ? text_string(&events) : "none");
}

/* Weights of different events cannot be added up, except that all clocks count the same time. */
static int choose_event(struct stream *stream, const char *name)
{
	const struct recording_info *info = reader_info(stream->reader);
	struct summary *summary = &stream->summary;
	const char *wanted = stream->epoch.selection->event;

	if (wanted)
		stream->event = find_event(stream, wanted);
	else if (summary->show == SHOW_WALL || (stream->has_begun && summary->in_nanoseconds))
		stream->event = find_clock(info);
	else if (stream->has_begun)
		stream->event = find_event(stream, summary->event);
	else
		stream->event = info->nr_events ? 0 : NO_EVENT;

	if (stream->event == NO_EVENT && wanted)
		return fail_for_event(stream, name, wanted);
	if (summary->show == SHOW_OFF_CPU || summary->show == SHOW_LOCK) {
		if (wanted && !stream->has_begun)
			warning("--event has no effect on %s; --show cpu shows its samples",
				summary_subject(summary));
		return 0;
	}
	if (summary->show == SHOW_WALL && info->nr_events &&
	    (stream->event == NO_EVENT || !info->events[stream->event].in_nanoseconds))
		return fail(
			"--show wall adds up times, and these samples of %s are not of a clock; "
			"record with --off-cpu -e cpu-clock",
			name);
	if (stream->event == NO_EVENT && info->nr_events && !stream->takes_all_events)
		return fail_for_event(stream, name, summary->event);
	return 0;
}

static bool has_bound(const time_ranges *ranges, unsigned int type)
{
	for (size_t i = 0; i < ranges->count; i++) {
		if (ranges->items[i].start.type == type || ranges->items[i].end.type == type)
			return true;
	}
	return false;
}

/* Recordings that were named one by one need have nothing to do with each other. */
static u32 number_boot(struct stream *stream, const char *host)
{
	struct boot boot = { host, moment_of(stream->anchor, 0) };

	for (size_t i = 0; stream->plan.is_series && i < stream->boots.count; i++) {
		const struct boot *known = &stream->boots.items[i];

		if (known->host == host &&
		    MAX(known->moment, boot.moment) - MIN(known->moment, boot.moment) <
			    SAME_BOOT_NS)
			return i;
	}
	*vector_push(&stream->boots) = boot;
	if (stream->boots.count == 2 && stream->plan.is_series &&
	    has_bound(&stream->plan.times, TIME_MONOTONIC))
		warning("those seconds occur after several boots, and all are shown; a clock time chooses one");
	return stream->boots.count - 1;
}

static int begin_recording(struct stream *stream)
{
	const char *path = stream_input(stream)->path;
	const struct recording_info *info = reader_info(stream->reader);
	struct frame_table *table = stream->epoch.table;
	const struct selection *selection = stream->epoch.selection;
	struct summary *summary = &stream->summary;

	stream->event_names.count = 0;
	for (u32 i = 0; i < info->nr_events; i++)
		*vector_push(&stream->event_names) = frames_string(table, info->events[i].name);
	if (summary->show == SHOW_DEFAULT)
		summary->show = selection->event ? SHOW_CPU : default_shows[info->purpose];
	if (summary->show == SHOW_CPU && selection->min_wait_ns)
		return fail("--min-wait is for waits, and samples on a CPU are being shown; "
			    "see --show");
	summary->has_wakers = *recording_property(info, "wakers");
	if (choose_event(stream, path ?: "the recording") ||
	    traits_check(selection, recording_property(info, "fields"), path ?: "the recording"))
		return -1;
	stream->anchor = anchor_of(info->start_time, info->start_realtime);
	stream->boot = number_boot(stream, frames_string(table, recording_property(info, "host")));
	time_spans_choose(&stream->times, &stream->plan.times, stream->anchor);
	summary->nr_read++;
	if (stream->has_begun)
		return 0;

	stream->has_begun = true;
	summary->command = frames_string(table, recording_property(info, "command"));
	summary->target = frames_string(table, recording_property(info, "target"));
	summary->host = frames_string(table, recording_property(info, "host"));
	summary->start_time = info->start_time;
	summary->start_realtime = info->start_realtime;
	summary->event = "cpu-clock";
	summary->in_nanoseconds = true;
	summary->weight_field = NULL;
	if (stream->event != NO_EVENT) {
		AUTO_FREE char *key = xasprintf("weight.%u", stream->event);

		if (summary->show == SHOW_CPU && *recording_property(info, key))
			summary->weight_field = frames_string(table, recording_property(info, key));
		summary->event = stream->event_names.items[stream->event];
		summary->in_nanoseconds =
			summary->show != SHOW_CPU || info->events[stream->event].in_nanoseconds;
	}
	return 0;
}

static int make_plan(struct stream *stream, struct reader *live)
{
	const struct selection *selection = stream->epoch.selection;
	struct summary *summary = &stream->summary;
	const struct plan *plan = &stream->plan;

	if (plan_make(&stream->plan, selection, live))
		return -1;
	summary->nr_read = 0;
	summary->nr_found = plan->nr_found;
	summary->span = (struct time_span){ 0 };
	if (!plan->has_pipe && (plan->is_series || has_bound(&selection->times, TIME_CLOCK) ||
				has_bound(&selection->times, TIME_MOMENT)))
		summary->span = plan->selected;
	return 0;
}

int stream_attach(struct stream *stream, int fd)
{
	struct reader *live = reader_open_fd(fd, "the live recording");

	if (live && !make_plan(stream, live))
		return stream_open(stream);
	/* This closes the pipe that the recorder may be waiting to write to. */
	plan_free(&stream->plan);
	return -1;
}

void stream_restart(struct stream *stream)
{
	plan_free(&stream->plan);
	stream->input = stream->boots.count = 0;
}

static bool is_shown(const struct stream *stream, const struct sample *sample)
{
	enum show show = stream->summary.show;

	switch (sample->kind) {
	case STACKWELL_KIND_EVENT:
		if (show == SHOW_CPU && stream->takes_all_events && !stream->epoch.selection->event)
			return sample->detail < stream->event_names.count;
		return (show == SHOW_CPU || show == SHOW_WALL) && sample->detail == stream->event;
	case STACKWELL_KIND_SLEEP:
	case STACKWELL_KIND_DISK:
	case STACKWELL_KIND_RUNNABLE:
		return show == SHOW_OFF_CPU || show == SHOW_WALL;
	case STACKWELL_KIND_FUTEX:
		return show != SHOW_CPU;
	case STACKWELL_KIND_LOCK:
		return show == SHOW_LOCK;
	default:
		return false;
	}
}

static u8 match_marker(const struct epoch_frames *epoch, u32 frame)
{
	return frame ? selection_match(epoch->selection, frames_get(epoch->table, frame)->name) : 0;
}

static u8 match_frames(struct stream *stream, const struct sample *sample)
{
	struct epoch_frames *epoch = &stream->epoch;
	u32 names[2] = { 0 };

	if (sample->waker.kind)
		epoch_frames_waker(epoch, &sample->waker, names);
	return epoch->matches.items[sample->waker.kernel_stack] |
	       epoch->matches.items[sample->waker.user_stack] | match_marker(epoch, names[0]) |
	       match_marker(epoch, names[1]) | epoch->matches.items[sample->kernel_stack] |
	       epoch->matches.items[sample->user_stack] |
	       match_marker(epoch, epoch_frames_cut(epoch, sample->kernel_end)) |
	       match_marker(epoch, epoch_frames_cut(epoch, sample->user_end)) |
	       match_marker(epoch, epoch_frames_state(epoch, sample, stream->summary.show));
}

/* Applies the filters, some of which change @sample. */
static bool select_sample(struct stream *stream, struct sample *sample)
{
	const struct selection *selection = stream->epoch.selection;

	if (!stream->threads.items[sample->thread] ||
	    !id_ranges_allow(&selection->cpus, sample->cpu) ||
	    (sample->kind != STACKWELL_KIND_EVENT && sample->weight < selection->min_wait_ns) ||
	    !time_spans_select(&stream->times, sample))
		return false;
	if (selection->no_wakers)
		sample->waker = (struct waker){ 0 };
	if ((selection->focus.count || selection->ignore.count) &&
	    match_frames(stream, sample) != (selection->focus.count ? MATCHES_FOCUS : 0))
		return false;
	if (selection->kernel_only) {
		sample->user_stack = sample->waker.user_stack = 0;
		sample->user_end = sample->waker.user_end = STACKWELL_END_ABSENT;
		return sample->kernel_stack || end_is_cut(sample->kernel_end);
	}
	if (selection->user_only) {
		sample->kernel_stack = sample->waker.kernel_stack = 0;
		sample->kernel_end = sample->waker.kernel_end = STACKWELL_END_ABSENT;
		return sample->user_stack || end_is_cut(sample->user_end);
	}
	return true;
}

const struct thread *stream_thread(const struct stream *stream, u32 number)
{
	static const struct thread unknown;

	return number ? &stream->epoch.batch.threads[number] : &unknown;
}

static void take_batch(struct stream *stream, const struct batch *batch)
{
	for (size_t i = batch->starts_epoch ? 1 : MAX(stream->epoch.objects.count, 1);
	     i < batch->nr_objects; i++)
		stream->summary.guessed_languages |= batch->objects[i].is_guessed
						     << batch->objects[i].language;
	resolver_begin_batch(stream->epoch.resolver, reader_info(stream->reader), batch);
	epoch_frames_update(&stream->epoch, batch);
	summary_add_losses(&stream->summary, &batch->losses);
	if (batch->starts_epoch)
		stream->threads.count = 0;
	for (size_t i = stream->threads.count; i < MAX(batch->nr_threads, 1); i++)
		*vector_push(&stream->threads) =
			selection_has_thread(stream->epoch.selection, stream_thread(stream, i));

	stream->samples.count = 0;
	for (size_t i = 0; i < batch->nr_samples; i++) {
		struct sample sample = batch->samples[i];

		if (!is_shown(stream, &sample))
			continue;
		stream->summary.without_cgroup += !stream_thread(stream, sample.thread)->cgroup;
		if (!select_sample(stream, &sample)) {
			stream->summary.unselected++;
			continue;
		}
		/* With no frames between them, two cuts for one reason are one gap. */
		if (!sample.user_stack && sample.user_end == sample.kernel_end)
			sample.user_end = STACKWELL_END_ABSENT;
		summary_add_sample(&stream->summary, &sample,
				   epoch_frames_depth(&stream->epoch, &sample));
		*vector_push(&stream->samples) = sample;
	}
}

int stream_open(struct stream *stream)
{
	if (stream->reader)
		return 0;
	if (!stream->plan.inputs.count && make_plan(stream, NULL))
		return -1;
	for (; stream->input < stream->plan.inputs.count; stream->input++) {
		if (input_open(&stream->plan.inputs.items[stream->input], &stream->reader))
			return -1;
		if (stream->reader)
			return begin_recording(stream);
	}
	return stream->summary.nr_read ? 0 : fail("none of the recordings can be read");
}

static int check_cgroups(const struct stream *stream)
{
	static const char why[] = "Stackwell 0.1.0 recorded none, and cgroup v1 gives none";
	const struct selection *selection = stream->epoch.selection;
	const struct summary *summary = &stream->summary;
	u64 total = summary->samples + summary->unselected;

	if (!summary->without_cgroup)
		return 0;
	if (selection->cgroups.count && summary->without_cgroup == total)
		return fail("--cgroup cannot choose, since no sample has a cgroup: %s", why);
	if (selection->cgroups.count || selection->shows_cgroups)
		warning("%llu of %llu samples have no cgroup, and are %s: %s",
			summary->without_cgroup, total,
			selection->cgroups.count ? "left out" : "shown as " UNKNOWN_CGROUP, why);
	return 0;
}

static int finish(struct stream *stream)
{
	struct summary *summary = &stream->summary;

	if (summary->span.last) {
		summary->start_realtime = summary->span.first;
		summary->duration =
			MIN(summary->duration, summary->span.last + 1 - summary->span.first);
	}
	epoch_frames_free(&stream->epoch);
	return check_cgroups(stream);
}

int stream_next(struct stream *stream)
{
	while (!stream_open(stream)) {
		struct batch batch;
		u64 start;
		int result;

		if (!stream->reader)
			return finish(stream);
		result = stream->read ? stream->read(stream->read_context, stream->reader, &batch) :
					reader_next(stream->reader, &batch);
		if (result > 0)
			take_batch(stream, &batch);
		if (result)
			return result;
		start = reader_info(stream->reader)->start_time;
		stream->summary.duration += MAX(reader_end_time(stream->reader), start) - start;
		reader_close(stream->reader);
		stream->reader = NULL;
		stream->input++;
	}
	return -1;
}

void stream_note_other_events(const struct stream *stream)
{
	const struct summary *summary = &stream->summary;

	if (stream->event_names.count > 1 && summary->show == SHOW_CPU &&
	    !stream->epoch.selection->event)
		note("showing %s, one of %zu events; --event %s chooses another", summary->event,
		     stream->event_names.count, stream->event_names.items[stream->event == 0]);
}

void stream_explain_emptiness(const struct stream *stream)
{
	static const char *const hints[] = {
		[SHOW_OFF_CPU] = "; `stackwell record --off-cpu` records them",
		[SHOW_LOCK] = "; `stackwell lock record` records them",
	};
	const struct summary *summary = &stream->summary;

	if (summary->samples || plan_explain_miss(&stream->plan))
		return;
	if (summary->unselected)
		warning("the filters left out all %llu samples", summary->unselected);
	else
		warning("there are no samples of %s%s", summary_subject(summary),
			hints[summary->show] ?: "");
}

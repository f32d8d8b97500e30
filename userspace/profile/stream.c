// SPDX-License-Identifier: GPL-2.0
#include "profile/stream.h"

#include <stdint.h>
#include <string.h>

#include "base/message.h"

#define NO_EVENT UINT32_MAX

int source_init(struct source *source, const struct selection *selection, struct frame_table *table,
		enum frame_detail detail)
{
	*source = (struct source){
		.epoch = { .selection = selection, .table = table, .detail = detail },
		.summary.show = selection->show,
	};
	source->epoch.resolver = resolver_create(&selection->resolver);
	return source->epoch.resolver ? 0 : -1;
}

void source_deinit(struct source *source)
{
	if (source->reader)
		reader_close(source->reader);
	if (source->epoch.resolver)
		resolver_destroy(source->epoch.resolver);
	epoch_frames_free(&source->epoch);
	summary_free(&source->summary);
	vector_free(&source->samples);
	vector_free(&source->event_names);
	vector_free(&source->threads);
	vector_free(&source->times.list);
	*source = (struct source){ 0 };
}

const char *recording_property(const struct recording_info *info, const char *key)
{
	for (u32 i = 0; i < info->nr_properties; i++) {
		if (!strcmp(info->properties[i].key, key))
			return info->properties[i].value;
	}
	return "";
}

static u32 find_event(const struct source *source, const char *name)
{
	const struct recording_info *info = reader_info(source->reader);

	for (u32 i = 0; i < info->nr_events; i++) {
		if (!strcmp(source->event_names.items[i], name))
			return i;
	}
	/* "cycles" finds "cycles:u". */
	for (u32 i = 0; i < info->nr_events; i++) {
		const char *recorded = source->event_names.items[i];

		if (!strncmp(recorded, name, strlen(name)) && recorded[strlen(name)] == ':')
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

static int fail_for_event(const struct source *source, const char *name, const char *wanted)
{
	struct text events = { 0 };

	for (size_t i = 0; i < source->event_names.count; i++)
		text_printf(&events, "%s%s", i ? ", " : "", source->event_names.items[i]);
	fail("%s has no event '%s'; it has %s", name, wanted,
	     events.count ? text_string(&events) : "none");
	vector_free(&events);
	return -1;
}

/* Weights of different events cannot be added up, except that all clocks count the same time. */
static int choose_event(struct source *source, const char *name)
{
	const struct recording_info *info = reader_info(source->reader);
	struct summary *summary = &source->summary;
	const char *wanted = source->epoch.selection->event;

	if (wanted)
		source->event = find_event(source, wanted);
	else if (summary->show == SHOW_WALL || (source->has_begun && summary->in_nanoseconds))
		source->event = find_clock(info);
	else if (source->has_begun)
		source->event = find_event(source, summary->event);
	else
		source->event = info->nr_events ? 0 : NO_EVENT;

	if (summary->show == SHOW_OFF_CPU || summary->show == SHOW_LOCK)
		return 0;
	if (source->event == NO_EVENT && wanted)
		return fail_for_event(source, name, wanted);
	if (summary->show == SHOW_WALL && info->nr_events &&
	    (source->event == NO_EVENT || !info->events[source->event].in_nanoseconds))
		return fail(
			"--show wall adds up times, and these samples of %s are not of a clock; "
			"record with --off-cpu -e cpu-clock",
			name);
	if (source->event == NO_EVENT && info->nr_events && !source->takes_all_events)
		return fail_for_event(source, name, summary->event);
	return 0;
}

static enum show default_show(enum purpose purpose)
{
	if (purpose == PURPOSE_LOCK)
		return SHOW_LOCK;
	return purpose == PURPOSE_OFF_CPU ? SHOW_OFF_CPU : SHOW_CPU;
}

/* @path is NULL for a live recording. */
static int begin_recording(struct source *source, const char *path)
{
	const struct recording_info *info = reader_info(source->reader);
	struct frame_table *table = source->epoch.table;
	struct summary *summary = &source->summary;

	source->event_names.count = 0;
	for (u32 i = 0; i < info->nr_events; i++)
		*vector_push(&source->event_names) = frames_string(table, info->events[i].name);
	if (summary->show == SHOW_DEFAULT)
		summary->show = default_show(info->purpose);
	if (choose_event(source, path ?: "the recording") ||
	    time_spans_choose(&source->times, source->epoch.selection, info->start_time, path))
		return -1;
	if (source->has_begun)
		return 0;

	source->has_begun = true;
	summary->command = frames_string(table, recording_property(info, "command"));
	summary->start_time = info->start_time;
	summary->start_realtime = info->start_realtime;
	summary->event = "cpu-clock";
	summary->in_nanoseconds = true;
	if (source->event != NO_EVENT) {
		summary->event = source->event_names.items[source->event];
		summary->in_nanoseconds =
			summary->show != SHOW_CPU || info->events[source->event].in_nanoseconds;
	}
	return 0;
}

int source_attach(struct source *source, int fd)
{
	source->reader = reader_open_fd(fd, "the live recording");
	source->input = SIZE_MAX - 1;
	return source->reader ? begin_recording(source, NULL) : -1;
}

static bool is_shown(const struct source *source, const struct sample *sample)
{
	enum show show = source->summary.show;

	switch (sample->kind) {
	case STACKWELL_KIND_EVENT:
		if (show == SHOW_CPU && source->takes_all_events && !source->epoch.selection->event)
			return sample->detail < source->event_names.count;
		return (show == SHOW_CPU || show == SHOW_WALL) && sample->detail == source->event;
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

static u8 match_marker(const struct source *source, u32 frame)
{
	const struct selection *selection = source->epoch.selection;
	const char *name;

	if (!frame)
		return 0;
	name = frames_get(source->epoch.table, frame)->name;
	return (pattern_list_matches(&selection->focus, name) ? MATCHES_FOCUS : 0) |
	       (pattern_list_matches(&selection->ignore, name) ? MATCHES_IGNORE : 0);
}

static u8 match_frames(struct source *source, const struct sample *sample)
{
	struct epoch_frames *epoch = &source->epoch;

	return epoch->matches.items[sample->kernel_stack] |
	       epoch->matches.items[sample->user_stack] |
	       match_marker(source, epoch_frames_cut(epoch, sample->kernel_end)) |
	       match_marker(source, epoch_frames_cut(epoch, sample->user_end)) |
	       match_marker(source, epoch_frames_state(epoch, sample, source->summary.show));
}

/* Applies the filters, some of which change @sample. */
static bool select_sample(struct source *source, struct sample *sample)
{
	const struct selection *selection = source->epoch.selection;

	if (!source->threads.items[sample->thread] ||
	    !id_list_allows(&selection->cpus, sample->cpu) ||
	    !time_spans_select(&source->times, sample))
		return false;
	if (selection->focus.list.count || selection->ignore.list.count) {
		if (match_frames(source, sample) !=
		    (selection->focus.list.count ? MATCHES_FOCUS : 0))
			return false;
	}
	if (selection->kernel_only) {
		sample->user_stack = 0;
		sample->user_end = STACKWELL_END_ABSENT;
		return sample->kernel_stack || end_is_cut(sample->kernel_end);
	}
	if (selection->user_only) {
		sample->kernel_stack = 0;
		sample->kernel_end = STACKWELL_END_ABSENT;
		return sample->user_stack || end_is_cut(sample->user_end);
	}
	return true;
}

const struct thread *source_thread(const struct source *source, u32 number)
{
	static const struct thread unknown;

	return number ? &source->epoch.batch.threads[number] : &unknown;
}

static void take_batch(struct source *source, const struct batch *batch)
{
	epoch_frames_update(&source->epoch, batch);
	summary_add_losses(&source->summary, &batch->losses);
	if (batch->starts_epoch)
		source->threads.count = 0;
	for (size_t i = source->threads.count; i < MAX(batch->nr_threads, 1); i++)
		*vector_push(&source->threads) =
			selection_has_thread(source->epoch.selection, source_thread(source, i));

	source->samples.count = 0;
	for (size_t i = 0; i < batch->nr_samples; i++) {
		struct sample sample = batch->samples[i];

		if (!is_shown(source, &sample))
			continue;
		if (!select_sample(source, &sample)) {
			source->summary.unselected++;
			continue;
		}
		/* With no frames between them, two cuts for one reason are one gap. */
		if (!sample.user_stack && sample.user_end == sample.kernel_end)
			sample.user_end = STACKWELL_END_ABSENT;
		summary_add_sample(&source->summary, &sample,
				   epoch_frames_depth(&source->epoch, &sample));
		*vector_push(&source->samples) = sample;
	}
}

static int read_batch(struct source *source, struct batch *batch)
{
	int result;

	if (!source->lock)
		return reader_next(source->reader, batch);
	pthread_mutex_unlock(source->lock);
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	result = reader_next(source->reader, batch);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_mutex_lock(source->lock);
	return result;
}

int source_open(struct source *source)
{
	const char *path;

	if (source->reader)
		return 0;
	path = source->epoch.selection->inputs.items[source->input];
	source->reader = reader_open(path);
	return source->reader ? begin_recording(source, path) : -1;
}

int source_next(struct source *source)
{
	while (source->reader || source->input < source->epoch.selection->inputs.count) {
		struct batch batch;
		u64 start;
		int result;

		if (source_open(source))
			return -1;
		result = read_batch(source, &batch);
		if (result > 0)
			take_batch(source, &batch);
		if (result)
			return result;
		start = reader_info(source->reader)->start_time;
		source->summary.duration += MAX(reader_end_time(source->reader), start) - start;
		reader_close(source->reader);
		source->reader = NULL;
		source->input++;
	}
	epoch_frames_free(&source->epoch);
	return 0;
}

void source_note_other_events(const struct source *source)
{
	const struct summary *summary = &source->summary;

	if (source->event_names.count > 1 && summary->show == SHOW_CPU &&
	    !source->epoch.selection->event)
		note("showing %s, one of %zu events; --event %s chooses another", summary->event,
		     source->event_names.count, source->event_names.items[source->event == 0]);
}

void source_explain_emptiness(const struct source *source)
{
	static const char *const hints[] = {
		[SHOW_CPU] = "",
		[SHOW_OFF_CPU] = "; `stackwell record --off-cpu` records them",
		[SHOW_WALL] = "",
		[SHOW_LOCK] = "; `stackwell lock record` records them",
	};
	const struct summary *summary = &source->summary;

	if (summary->samples)
		return;
	if (summary->unselected)
		warning("the filters left out all %llu samples",
			(unsigned long long)summary->unselected);
	else
		warning("there are no samples of %s%s", summary_subject(summary),
			hints[summary->show]);
}

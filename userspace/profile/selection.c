// SPDX-License-Identifier: GPL-2.0
#include "profile/selection.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cgroup_path.h"
#include "base/message.h"
#include "base/text.h"
#include "recording/reader.h"

const char *const show_names[SHOW_LOCK + 1] = {
	[SHOW_CPU] = "cpu",
	[SHOW_OFF_CPU] = "off-cpu",
	[SHOW_WALL] = "wall",
	[SHOW_LOCK] = "lock",
};

bool id_ranges_allow(const id_ranges *ids, u32 id)
{
	for (size_t i = 0; i < ids->count; i++) {
		if (id >= ids->items[i].first && id <= ids->items[i].last)
			return true;
	}
	return !ids->count;
}

static bool is_called(const struct thread *thread, const char *name)
{
	size_t length = strlen(thread->comm);

	if (thread->name)
		return !strcmp(name, thread->name) || !strcmp(name, thread->comm);
	/* The kernel keeps 15 bytes of a name; people give all of it. */
	return !strncmp(name, thread->comm, length < 15 ? length + 1 : length);
}

static bool is_in_any(const struct thread *thread, const name_list *cgroups)
{
	for (size_t i = 0; thread->cgroup && i < cgroups->count; i++) {
		if (cgroup_path_is_under(thread->cgroup, cgroups->items[i]))
			return true;
	}
	return !cgroups->count;
}

bool selection_has_thread(const struct selection *selection, const struct thread *thread)
{
	if (!id_ranges_allow(&selection->pids, thread->pid) ||
	    !id_ranges_allow(&selection->tids, thread->tid) ||
	    !is_in_any(thread, &selection->cgroups))
		return false;
	/* A thread of another pid namespace may have the number 0 too. */
	if (selection->without_idle && !thread->tid && starts_with(thread->comm, "swapper"))
		return false;
	for (size_t i = 0; i < selection->comms.count; i++) {
		if (is_called(thread, selection->comms.items[i]))
			return true;
	}
	return !selection->comms.count;
}

bool selection_has_row(const struct selection *selection, const char *dso, const char *function)
{
	bool has_dso = !selection->dsos.count, has_function = !selection->symbols.count;

	for (size_t i = 0; i < selection->dsos.count; i++)
		has_dso |= !strcmp(dso, basename(selection->dsos.items[i]));
	for (size_t i = 0; i < selection->symbols.count; i++)
		has_function |= function_is_called(function, selection->symbols.items[i]);
	return has_dso && has_function;
}

static bool matches_any(const regex_list *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (!regexec(patterns->items[i], name, 0, NULL, 0))
			return true;
	}
	return false;
}

u8 selection_match(const struct selection *selection, const char *name)
{
	return (matches_any(&selection->focus, name) ? MATCHES_FOCUS : 0) |
	       (matches_any(&selection->ignore, name) ? MATCHES_IGNORE : 0);
}

bool can_be_read_again(const char *path)
{
	struct stat status;

	return path && strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode);
}

static int find_end_time(const char *path, u64 *end)
{
	struct reader *reader;
	struct batch batch;
	int result;

	if (!can_be_read_again(path))
		return fail("--time in percent needs a file; for a pipe, give seconds: +1,+2");
	reader = reader_open(path);
	if (!reader)
		return -1;
	do {
		result = reader_next(reader, &batch);
	} while (result > 0);
	*end = reader_end_time(reader);
	reader_close(reader);
	return result;
}

static u64 bound_time(const struct time_bound *bound, u64 start, u64 end)
{
	if (bound->type == TIME_FRACTION)
		return start + (u64)(bound->fraction * (double)(MAX(start, end) - start));
	return bound->type == TIME_FROM_START ? start + bound->ns : bound->ns;
}

int time_spans_choose(time_spans *spans, const struct selection *selection, u64 start,
		      const char *path)
{
	u64 end = 0;

	spans->count = 0;
	for (size_t i = 0; i < selection->times.count; i++) {
		const struct time_range *range = &selection->times.items[i];
		bool in_shares = range->start.type == TIME_FRACTION;
		struct time_span span;

		if (in_shares && !end && find_end_time(path, &end))
			return -1;
		span.first = bound_time(&range->start, start, end);
		span.last = bound_time(&range->end, start, end);
		/*
		 * A share leaves its end to the next share. A time copied from dump, which prints
		 * whole microseconds, takes in all of its microsecond.
		 */
		if (range->end.type == TIME_OPEN || range->end.fraction >= 1)
			span.last = UINT64_MAX;
		else if (in_shares)
			span.last--;
		else if (range->end.type == TIME_ABSOLUTE && span.last % NSEC_PER_USEC == 0)
			span.last += NSEC_PER_USEC - 1;
		if (in_shares && range->start.fraction <= 0)
			span.first = 0;
		*vector_push(spans) = span;
	}
	return 0;
}

bool time_spans_select(const time_spans *spans, struct sample *sample)
{
	u64 start = sample->time, inside = 0;
	u64 end = start + (sample->kind == STACKWELL_KIND_EVENT ? 0 : sample->weight);

	for (size_t i = 0; i < spans->count; i++) {
		const struct time_span *span = &spans->items[i];
		u64 from = MAX(start, span->first), to = end > span->last ? span->last + 1 : end;

		if (start >= span->first && end <= span->last)
			return true;
		if (from < to)
			inside += to - from;
	}
	if (inside)
		sample->weight = MIN(inside, sample->weight);
	return inside || !spans->count;
}

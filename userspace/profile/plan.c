// SPDX-License-Identifier: GPL-2.0
#include "profile/plan.h"

#include <stdint.h>

#include "base/message.h"
#include "base/sort.h"
#include "base/text.h"

/* A sample that waited for its file's tables can be in the piece after that of its time. */
#define LATE_NS (10 * NSEC_PER_SEC)
/*
 * A piece starts where the one before it ended, unless several machines' were put in one folder.
 * So that is relied on only this far from the time in question.
 */
#define OVERLAP_NS NSEC_PER_HOUR

static void widen(struct time_span *span, u64 first, u64 last)
{
	if (span->last)
		first = MIN(first, span->first);
	*span = (struct time_span){ first, MAX(last, span->last) };
}

static int take_in(struct plan *plan, struct input *input)
{
	if (input_survey(input))
		return -1;
	if (input->is_known)
		widen(&plan->whole, input_moments(input).first, input_moments(input).last);
	plan->has_pipe |= input->reader != NULL;
	return 0;
}

/* Surveys the inputs whose names do not rule out that they are the first or the last. */
static int find_whole(struct plan *plan)
{
	struct input *inputs = plan->inputs.items;

	for (size_t i = 0; i < plan->inputs.count; i++) {
		if ((!plan->whole.last ||
		     inputs[i].previous_end <= plan->whole.first + OVERLAP_NS) &&
		    take_in(plan, &inputs[i]))
			return -1;
	}
	for (size_t i = plan->inputs.count; i--;) {
		if (inputs[i].named_end + LATE_NS >= plan->whole.last && take_in(plan, &inputs[i]))
			return -1;
	}
	return 0;
}

/* A wait is recorded when it ends, so any later piece may have one that began in a range. */
static bool shows_waits(const struct plan *plan, const struct selection *selection)
{
	if (selection->show)
		return selection->show != SHOW_CPU;
	for (size_t i = 0; !selection->event && i < plan->inputs.count; i++) {
		if (plan->inputs.items[i].extent.purpose != PURPOSE_CPU)
			return true;
	}
	return false;
}

/* Whether a range may have moments from @before ahead of the name's span up to its end. */
static bool is_named_in_range(const struct plan *plan, const struct input *input, u64 before)
{
	for (size_t i = 0; i < plan->times.count; i++) {
		struct time_span range = time_range_moments(&plan->times.items[i]);

		if (range.first <= input->named_end + LATE_NS &&
		    range.last >= input->previous_end - MIN(before, input->previous_end))
			return true;
	}
	return !plan->times.count;
}

/* Whether the known @input has times that are selected, if they may be @before its start. */
static bool select_from(struct plan *plan, const struct input *input, u64 before)
{
	const struct recording_extent *extent = &input->extent;
	struct time_anchor anchor = input_anchor(input);
	AUTO_FREE time_spans spans = { 0 };
	bool is_needed = false;

	time_spans_choose(&spans, &plan->times, anchor);
	for (size_t i = 0; i < spans.count; i++) {
		u64 first = MAX(spans.items[i].first, extent->start_time);
		u64 last = MIN(spans.items[i].last, extent->end_time);

		if (first <= last)
			widen(&plan->selected, moment_of(anchor, first), moment_of(anchor, last));
		is_needed |= spans.items[i].first <= extent->end_time &&
			     spans.items[i].last >= anchor.time - MIN(before, anchor.time);
	}
	return is_needed;
}

static bool is_needed(struct plan *plan, struct input *input, bool has_waits)
{
	if (!input->is_surveyed &&
	    !is_named_in_range(plan, input, has_waits ? UINT64_MAX : OVERLAP_NS))
		return false;
	input_survey(input);
	input->order = input->is_known ? input_moments(input).first : input->named_end;
	if (input->is_known)
		return select_from(plan, input, has_waits ? UINT64_MAX : LATE_NS) ||
		       !input->is_listed;
	/* Opening it will say what is wrong. */
	return !input->is_listed || is_named_in_range(plan, input, 0);
}

static void keep_needed(struct plan *plan, bool has_waits)
{
	struct input *inputs = plan->inputs.items;
	size_t count = 0, spare = plan->inputs.count - 1;
	AUTO_FREE bool *needs = xcalloc(plan->inputs.count, sizeof(*needs));
	bool has_readable = false;

	for (size_t i = 0; i < plan->inputs.count; i++) {
		needs[i] = is_needed(plan, &inputs[i], has_waits);
		has_readable |= needs[i] && (inputs[i].is_known || !inputs[i].is_listed);
		spare = inputs[i].is_known ? i : spare;
	}
	needs[spare] |= !has_readable;
	for (size_t i = 0; i < plan->inputs.count; i++) {
		if (needs[i])
			inputs[count++] = inputs[i];
		else
			input_deinit(&inputs[i]);
	}
	plan->inputs.count = count;
}

/* A copy that was made while its piece was being written is the shorter one. */
static void drop_copies(input_list *list)
{
	struct input *inputs = list->items;
	size_t count = 1;

	for (size_t i = 1; i < list->count; i++) {
		struct input *kept = &inputs[count - 1];
		bool are_alike =
			kept->order == inputs[i].order && kept->is_known && inputs[i].is_known;

		if (are_alike && input_is_copy_of(&inputs[i], kept)) {
			input_deinit(&inputs[i]);
			continue;
		}
		if (are_alike && input_is_copy_of(kept, &inputs[i]))
			input_deinit(&inputs[--count]);
		inputs[count++] = inputs[i];
	}
	list->count = count;
}

int plan_make(struct plan *plan, const struct selection *selection, struct reader *live)
{
	if (live)
		*vector_push(&plan->inputs) = (struct input){ .reader = live, .fd = -1 };
	else if (inputs_list(&plan->inputs, selection))
		return -1;
	plan->nr_found = plan->inputs.count;
	for (size_t i = 0; i < plan->inputs.count; i++)
		plan->is_series |= plan->inputs.items[i].is_listed;
	if (!plan->is_series && !selection->times.count && !selection->shows_times)
		return 0;

	if (find_whole(plan))
		return -1;
	for (size_t i = 0; i < selection->times.count; i++) {
		*vector_push(&plan->times) = selection->times.items[i];
		if (time_range_settle(&plan->times.items[i], plan->whole, !plan->has_pipe))
			return -1;
	}
	keep_needed(plan, shows_waits(plan, selection));
	if (plan->is_series) {
		sort_by_address(plan->inputs.items, plan->inputs.count, sizeof(struct input));
		drop_copies(&plan->inputs);
	}
	return 0;
}

void plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->inputs.count; i++)
		input_deinit(&plan->inputs.items[i]);
	vector_free(&plan->inputs);
	vector_free(&plan->times);
	*plan = (struct plan){ 0 };
}

bool plan_explain_miss(const struct plan *plan)
{
	AUTO_FREE struct buffer text = { 0 };
	struct time_span asked;

	if (!plan->times.count || plan->selected.last || plan->has_pipe)
		return false;
	asked = time_range_moments(plan->times.items);
	if (plan->times.count == 1 && asked.first && asked.last < LAST_MOMENT) {
		text_add(&text, "from ");
		text_add_moments(&text, asked);
	} else {
		text_add(&text, "at that time");
	}
	text_add(&text, "; the recordings go from ");
	text_add_moments(&text, plan->whole);
	warning("nothing was recorded %s", text_string(&text));
	return true;
}

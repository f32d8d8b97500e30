// SPDX-License-Identifier: GPL-2.0
#include "profile/traits.h"

#include "base/message.h"

bool is_trait(const char *key)
{
	return starts_with(key, FIELD_PREFIX) || !strcmp(key, "state") || !strcmp(key, "caller");
}

static const char *field_value(const struct sample *sample, const char *wanted)
{
	for (const char *field = sample->fields; field && *field; field = next_field(field)) {
		if (starts_with(field, wanted) && field[strlen(wanted)] == '=')
			return field + strlen(wanted) + 1;
	}
	return "-";
}

/* The innermost function of the user part that is not the C library's. */
static const char *caller_name(struct epoch_frames *epoch, const struct sample *sample)
{
	u32 cut = epoch_frames_cut(epoch, sample->user_end);

	for (u32 node = sample->user_stack; node; node = epoch->batch.nodes[node].parent) {
		const u32 *frames;

		if (epoch_frames_at(epoch, epoch->batch.nodes[node].location, &frames) &&
		    frames_role(epoch->table, *frames) == ROLE_WAITER)
			return frames_get(epoch->table, *frames)->label;
	}
	return cut ? frames_get(epoch->table, cut)->name : "-";
}

static const char *state_name(struct stream *stream, const struct sample *sample)
{
	u32 state = epoch_frames_state(&stream->epoch, sample, stream->summary.show);

	if (state)
		return frames_get(stream->epoch.table, state)->name;
	return sample->kind == STACKWELL_KIND_EVENT ? "[running]" : "[waiting for a lock]";
}

void traits_add(struct stream *stream, const struct sample *sample, struct buffer *text)
{
	const struct selection *selection = stream->epoch.selection;

	for (size_t i = 0; i < selection->traits.count; i++) {
		const char *key = selection->traits.items[i];

		text_add(text, i ? " " : "");
		if (starts_with(key, FIELD_PREFIX))
			text_add(text, field_value(sample, key + strlen(FIELD_PREFIX)));
		else if (!strcmp(key, "state"))
			text_add(text, state_name(stream, sample));
		else
			text_add(text, caller_name(&stream->epoch, sample));
	}
}

int traits_check(const struct selection *selection, const char *recorded, const char *file)
{
	AUTO_FREE char *all = xasprintf(" %s ", recorded);

	for (size_t i = 0; i < selection->traits.count; i++) {
		const char *key = selection->traits.items[i];
		AUTO_FREE char *word = NULL;

		if (!starts_with(key, FIELD_PREFIX))
			continue;
		key += strlen(FIELD_PREFIX);
		word = xasprintf(" %s ", key);
		if (!*key || !strstr(all, word))
			return fail(
				"%s has no field '%s'; it has %s, and `record --keep-fields` keeps others",
				file, key, *recorded ? recorded : "none");
	}
	return 0;
}

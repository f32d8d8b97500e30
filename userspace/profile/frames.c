// SPDX-License-Identifier: GPL-2.0
#include "profile/frames.h"

#include <string.h>

/* Empties the scratch text into a string of the table. */
static const char *keep_scratch(struct frame_table *table)
{
	const char *string = text_string(&table->scratch);
	size_t length = table->scratch.count;

	table->scratch.count = 0;
	return intern_text(&table->strings, string, length);
}

const char *frames_string(struct frame_table *table, const char *string)
{
	text_add_clean(&table->scratch, string);
	return keep_scratch(table);
}

static const char *label_with_line(struct frame_table *table, const struct view_frame *frame)
{
	struct buffer *text = &table->scratch;

	if (frame_is_programs(frame) && frame->kind != FRAME_JAVA)
		text_printf(text, "%.*s", (int)strlen(frame->name) - 1, frame->name);
	else
		text_printf(text, "%s (%s", frame->name,
			    table->has_full_paths ? frame->file : basename(frame->file));
	if (frame->line || !frame_is_programs(frame))
		text_printf(text, ":%u", frame->line);
	text_add_char(text, ')');
	return keep_scratch(table);
}

u32 frames_add(struct frame_table *table, struct view_frame *frame)
{
	frame->label = frame->file ? label_with_line(table, frame) : frame->name;
	if (!frame->dso)
		frame->dso = frames_string(table, "");
	return intern(&table->frames, frame, sizeof(*frame));
}

u32 frames_add_marker(struct frame_table *table, enum frame_kind kind, const char *name)
{
	struct view_frame frame = { .kind = kind };

	text_printf(&table->scratch, "[%s]", name);
	frame.name = keep_scratch(table);
	return frames_add(table, &frame);
}

void frames_set_role(struct frame_table *table, u32 number, enum wait_role role)
{
	while (table->roles.count <= number)
		*vector_push(&table->roles) = ROLE_WAITER;
	table->roles.items[number] = role;
}

u32 frames_add_object(struct frame_table *table, const struct object *object)
{
	struct view_object shown = { .kind = object->kind };

	shown.path = frames_string(table, *object->path ? object->path : "[unknown]");
	shown.dso = frames_string(table, short_file_name(shown.path));
	for (u32 i = 0; i < object->build_id_size; i++)
		text_printf(&table->scratch, "%02x", object->build_id[i]);
	shown.build_id = keep_scratch(table);
	return intern(&table->objects, &shown, sizeof(shown));
}

void pattern_add_count(struct buffer *text, const struct pattern_item *item)
{
	if (item->min != item->max)
		text_printf(text, " x%u-%u", item->min, item->max);
	else if (item->max > 1)
		text_printf(text, " x%u", item->max);
}

bool pattern_widen(struct pattern_item *items, const struct pattern_item *other, u32 count)
{
	bool changed = false;

	for (u32 i = 0; i < count; i++) {
		changed |= other[i].min < items[i].min || other[i].max > items[i].max;
		items[i].min = MIN(items[i].min, other[i].min);
		items[i].max = MAX(items[i].max, other[i].max);
	}
	return changed;
}

static struct pattern_item *copy_pattern(const struct pattern_item *items, u32 count)
{
	return memcpy(xreallocarray(NULL, count, sizeof(*items)), items, count * sizeof(*items));
}

static u32 add_recursion(struct frame_table *table, const struct pattern_item *items, u32 count,
			 u32 shape)
{
	struct view_frame frame = { .nr_items = count, .shape = shape, .is_named = true };

	for (u32 i = 0; i < count; i++) {
		if (i && items[i - 1].frame != PATTERN_OPEN && items[i].frame != PATTERN_CLOSE)
			text_add(&table->scratch, " > ");
		if (pattern_is_frame(&items[i])) {
			const struct view_frame *member = frames_get(table, items[i].frame);

			text_add(&table->scratch, member->label);
			if (member->inlining == INLINED_NEARBY)
				text_add(&table->scratch, APPROXIMATE_MARK);
			frame.dso = frame.dso ?: member->dso;
			frame.kind = MAX(frame.kind, member->kind);
		} else {
			text_add_char(&table->scratch, items[i].frame == PATTERN_OPEN ? '(' : ')');
		}
		pattern_add_count(&table->scratch, &items[i]);
	}
	frame.name = keep_scratch(table);
	frame.pattern = (const void *)intern_text(&table->strings, items, count * sizeof(*items));
	return frames_add(table, &frame);
}

u32 frames_add_pattern(struct frame_table *table, const struct pattern_item *items, u32 count)
{
	struct pattern_item *bare;
	u32 shape;

	if (count == 1 && items->max == 1)
		return items->frame;
	if (count == 1)
		return add_recursion(table, items, count, items->frame);
	bare = copy_pattern(items, count);
	for (u32 i = 0; i < count; i++)
		bare[i].min = bare[i].max = 1;
	shape = add_recursion(table, bare, count, 0);
	free(bare);
	return add_recursion(table, items, count, shape);
}

u32 frames_widen(struct frame_table *table, u32 first, u32 second)
{
	const struct view_frame *a = frames_get(table, first), *b = frames_get(table, second);
	const struct pattern_item once = { frames_shape(table, first), 1, 1 };
	u32 count = a->nr_items ?: 1;
	struct pattern_item *items;

	if (first == second)
		return first;
	items = copy_pattern(a->pattern ?: &once, count);
	if (pattern_widen(items, b->pattern ?: &once, count))
		first = frames_add_pattern(table, items, count);
	free(items);
	return first;
}

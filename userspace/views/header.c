// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <stdint.h>

static void add_line(struct buffer *text, const char *key, const char *value)
{
	size_t start = text->count;

	text_add(text, "# ");
	text_add_clean(text, key);
	text_printf(text, ":%*s", (int)MAX(1, 19 - (ssize_t)(text->count - start)), "");
	text_add_clean(text, value);
	text_add_char(text, '\n');
}

void header_add_settings(const struct stream *stream, struct buffer *text)
{
	const struct recording_info *info = reader_info(stream->reader);
	static const char *const purposes[] = { "cpu", "off-cpu", "lock" };
	AUTO_FREE struct buffer date = { 0 };

	add_date(&date, info->start_realtime);
	add_line(text, "recording", stream_input(stream)->path ?: "live");
	add_line(text, "started", text_string(&date));
	add_line(text, "made for",
		 info->purpose < ARRAY_SIZE(purposes) ? purposes[info->purpose] : "unknown");
	for (u32 i = 0; i < info->nr_properties; i++)
		add_line(text, info->properties[i].key, info->properties[i].value);
	for (u32 i = 0; i < info->nr_events; i++)
		add_line(text, "event", info->events[i].name);
}

static void count_nameless(struct header *header, const struct epoch_frames *epoch)
{
	const struct batch *batch = &epoch->batch;

	if (batch->starts_epoch)
		header->nr_counted = 0;
	while (header->nr_counted + 1 < batch->nr_locations) {
		const struct location *location = &batch->locations[++header->nr_counted];
		const struct function_name *recorded = &batch->names[header->nr_counted];
		const struct object *object = &batch->objects[location->object];
		const struct display_frame *frames;
		size_t count;

		if (!location->object || object->kind != OBJECT_FILE || object->language)
			continue;
		count = recorded->name ? 0 :
					 resolver_frames(epoch->resolver, object, location,
							 recorded, &frames);
		nameless_count(&header->nameless, object->path, object->build_id_size,
			       !count || frames[count - 1].is_named);
	}
}

void header_finish(struct header *header, struct buffer *text)
{
	nameless_describe(&header->nameless, "# ", SIZE_MAX, text);
}

void header_add_batch(struct header *header, struct stream *stream, struct buffer *text)
{
	struct epoch_frames *epoch = &stream->epoch;

	if (header->nr_inputs <= stream->input) {
		header_finish(header, text);
		text_add(text, header->nr_inputs ? "#\n" : "");
		header_add_settings(stream, text);
		text_printf(text, "#\n# %-40s  %-8s  %s\n", "Build-id", "Names", "File");
		header->nr_inputs = stream->input + 1;
		map_clear(&header->listed);
	}
	count_nameless(header, epoch);
	for (u32 i = 1; i < epoch->batch.nr_objects; i++) {
		const struct view_object *shown =
			frames_object(epoch->table, epoch->objects.items[i]);
		const struct object *object = &epoch->batch.objects[i];
		u32 *is_listed;

		if (object->kind == OBJECT_UNKNOWN)
			continue;
		is_listed = map_slot(&header->listed, epoch->objects.items[i], 0);
		if (*is_listed)
			continue;
		*is_listed = true;
		text_printf(text, "# %-40s  %-8s  %s\n", *shown->build_id ? shown->build_id : "-",
			    resolver_has_names(epoch->resolver, object) ? "found" : "missing",
			    shown->path);
	}
}

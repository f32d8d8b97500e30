// SPDX-License-Identifier: GPL-2.0
#include "profile/epoch_frames.h"

#include <stdint.h>

#include "profile/summary.h"

void epoch_frames_free(struct epoch_frames *epoch)
{
	vector_free(&epoch->objects);
	vector_free(&epoch->locations);
	vector_free(&epoch->depths);
	vector_free(&epoch->matches);
	vector_free(&epoch->key);
	map_free(&epoch->waker_frames);
	intern_set_free(&epoch->sourced);
	vector_free(&epoch->sourced_first);
	vector_free(&epoch->sourced_pool);
}

static u32 add_frame(struct epoch_frames *epoch, const struct location *location,
		     const struct display_frame *shown)
{
	static const u8 kinds[LANGUAGE_COUNT] = {
		[LANGUAGE_PYTHON] = FRAME_PYTHON,
		[LANGUAGE_RUBY] = FRAME_RUBY,
		[LANGUAGE_JAVA] = FRAME_JAVA,
		[LANGUAGE_JAVASCRIPT] = FRAME_JAVASCRIPT,
	};
	struct frame_table *table = epoch->table;
	u32 number = epoch->objects.items[location->object];
	const struct view_object *object = frames_object(table, number);
	u8 language = location->object ? epoch->batch.objects[location->object].language : 0;
	struct view_frame frame = {
		.name = frames_string(table, *shown->function ? shown->function : "[unknown]"),
		.kind = object->kind == OBJECT_KERNEL ? FRAME_KERNEL : FRAME_USER,
	};

	if (language)
		frame.kind = kinds[language];
	if (shown->file) {
		frame.file = frames_string(table, shown->file);
		frame.line = shown->line;
	}
	if (epoch->detail != DETAIL_NAME) {
		frame.dso = object->dso;
		frame.inlining = shown->is_inline ? INLINED : NOT_INLINED;
		frame.is_named = shown->is_named;
		if (object->kind == OBJECT_JIT)
			frame.kind = FRAME_JIT;
	}
	if (shown->is_guessed)
		frame.inlining = INLINED_NEARBY;
	if (epoch->detail == DETAIL_ADDRESS) {
		frame.symbol = frames_string(table, shown->symbol);
		frame.address = location->offset;
		frame.offset = shown->offset;
		frame.is_return = location->is_return;
		frame.object = number;
	}
	return frames_add(table, &frame);
}

/* The resolver's strings stay in place, so their addresses stand for them. */
static void make_key(struct epoch_frames *epoch, const struct location *location,
		     const struct display_frame *shown, u32 count)
{
	epoch->key.count = 0;
	*vector_push(&epoch->key) = location->offset;
	*vector_push(&epoch->key) =
		2ULL * epoch->objects.items[location->object] + location->is_return;
	for (; count--; shown++) {
		*vector_push(&epoch->key) = (uintptr_t)shown->symbol;
		*vector_push(&epoch->key) = (uintptr_t)shown->file;
		*vector_push(&epoch->key) = shown->offset;
		*vector_push(&epoch->key) = 8ULL * shown->line + 4ULL * shown->is_guessed +
					    2ULL * shown->is_inline + shown->is_named;
	}
}

/*
 * Frames with lines are dear to make, and later epochs mostly have the same ones. Returns where
 * they are in the pool.
 */
static u32 sourced_frames(struct epoch_frames *epoch, const struct location *location,
			  const struct display_frame *shown, u32 count)
{
	u32 number;

	make_key(epoch, location, shown, count);
	number = intern(&epoch->sourced, epoch->key.items, epoch->key.count * sizeof(u64));
	if (number > epoch->sourced_first.count) {
		*vector_push(&epoch->sourced_first) = epoch->sourced_pool.count;
		for (u32 i = 0; i < count; i++)
			*vector_push(&epoch->sourced_pool) = add_frame(epoch, location, &shown[i]);
	}
	return epoch->sourced_first.items[number - 1];
}

static bool is_hidden(const struct selection *selection, const struct object *object)
{
	if (!object || selection->frames == FRAMES_ALL)
		return false;
	return selection->frames == FRAMES_NATIVE ? object->language : object->is_interpreter;
}

bool is_c_library(const char *path)
{
	static const char *const prefixes[] = { "libc.",       "libc-",	   "libpthread.",
						"libpthread-", "ld-musl-", "ld-linux" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (starts_with(basename(path), prefixes[i]))
			return true;
	}
	return false;
}

static bool is_means_of_waiting(const struct object *object, const struct function_name *name)
{
	return name->is_locking ||
	       (object && (object->kind == OBJECT_VDSO || is_c_library(object->path) ||
			   starts_with(basename(object->path), "libstdc++.") ||
			   !strcmp(object->path, "[stackwell]")));
}

static const u32 *frames_of(const struct epoch_frames *epoch, const struct location_frames *known)
{
	return known->plain ? &known->plain : &epoch->sourced_pool.items[known->first];
}

static const struct location_frames *resolve(struct epoch_frames *epoch, u32 number)
{
	struct location_frames *known = &epoch->locations.items[number];
	const struct batch *batch = &epoch->batch;
	const struct location *location = &batch->locations[number];
	const struct object *object = location->object ? &batch->objects[location->object] : NULL;
	const struct display_frame *shown;

	if (known->count)
		return known;
	known->count =
		resolver_frames(epoch->resolver, object, location, &batch->names[number], &shown);
	if (object && object->is_gap)
		known->plain = frames_add_marker(epoch->table, FRAME_CUT,
						 end_reason_name(STACKWELL_END_FRAMES_MISSING));
	else if (known->count > 1 || shown->file)
		known->first = sourced_frames(epoch, location, shown, known->count);
	else
		known->plain = add_frame(epoch, location, shown);
	for (u32 i = 0; i < known->count; i++) {
		known->matches |= selection_match(epoch->selection, shown[i].function);
		if (is_means_of_waiting(object, &batch->names[number]))
			frames_set_role(epoch->table, frames_of(epoch, known)[i], ROLE_MEANS);
	}
	if (object && object->language)
		known->matches |= selection_match(epoch->selection, shown->symbol);
	known->is_hidden = is_hidden(epoch->selection, object);
	if (shown->is_guessed && !epoch->selection->resolver.inlines) {
		known->is_hidden = true;
		known->matches = 0;
	}
	return known;
}

u32 epoch_frames_at(struct epoch_frames *epoch, u32 location, const u32 **frames)
{
	const struct location_frames *known = resolve(epoch, location);

	*frames = frames_of(epoch, known);
	return known->is_hidden ? 0 : known->count;
}

static void start_epoch(struct epoch_frames *epoch)
{
	static const struct object unknown = { .kind = OBJECT_UNKNOWN, .path = "" };

	map_clear(&epoch->waker_frames);
	epoch->objects.count = epoch->locations.count = 0;
	epoch->depths.count = epoch->matches.count = 0;
	*vector_push(&epoch->objects) = frames_add_object(epoch->table, &unknown);
	*vector_push(&epoch->depths) = 0;
	*vector_push(&epoch->matches) = 0;
}

void epoch_frames_update(struct epoch_frames *epoch, const struct batch *batch)
{
	epoch->batch = *batch;
	if (batch->starts_epoch || !epoch->objects.count)
		start_epoch(epoch);
	for (size_t i = epoch->objects.count; i < batch->nr_objects; i++)
		*vector_push(&epoch->objects) = frames_add_object(epoch->table, &batch->objects[i]);
	while (epoch->locations.count < batch->nr_locations)
		*vector_push(&epoch->locations) = (struct location_frames){ 0 };
	for (size_t i = epoch->depths.count; i < batch->nr_nodes; i++) {
		u32 depth = epoch->depths.items[batch->nodes[i].parent] + 1;

		*vector_push(&epoch->depths) = depth;
	}
	if (!epoch->selection->focus.count && !epoch->selection->ignore.count)
		return;
	for (size_t i = epoch->matches.count; i < batch->nr_nodes; i++) {
		u8 matches = epoch->matches.items[batch->nodes[i].parent] |
			     resolve(epoch, batch->nodes[i].location)->matches;

		*vector_push(&epoch->matches) = matches;
	}
}

u32 epoch_frames_cut(struct epoch_frames *epoch, u8 end)
{
	/* That one's frame is where the gap is. */
	if (end_is_cut(end) && end != STACKWELL_END_FRAMES_MISSING && !epoch->cut_frames[end])
		epoch->cut_frames[end] =
			frames_add_marker(epoch->table, FRAME_CUT, end_reason_name(end));
	return epoch->cut_frames[end];
}

u32 epoch_frames_state(struct epoch_frames *epoch, const struct sample *sample, enum show show)
{
	static const char *const states[] = {
		[STACKWELL_KIND_EVENT] = "guest",
		[STACKWELL_KIND_SLEEP] = "sleeping",
		[STACKWELL_KIND_DISK] = "disk wait",
		[STACKWELL_KIND_RUNNABLE] = "waiting for a CPU",
		[STACKWELL_KIND_FUTEX] = "sleeping",
		[STATE_THROTTLED] = "throttled",
	};
	u8 state = sample->flags & STACKWELL_SAMPLE_THROTTLED ? STATE_THROTTLED : sample->kind;
	u32 *frame = &epoch->state_frames[state];

	if (show == SHOW_LOCK ||
	    (sample->kind == STACKWELL_KIND_EVENT && !(sample->flags & STACKWELL_SAMPLE_GUEST)))
		return 0;
	if (!*frame) {
		*frame = frames_add_marker(epoch->table, FRAME_STATE, states[state]);
		if (sample->kind != STACKWELL_KIND_EVENT)
			frames_set_role(epoch->table, *frame, ROLE_STATE);
	}
	return *frame;
}

void epoch_frames_waker(struct epoch_frames *epoch, const struct waker *waker, u32 frames[2])
{
	u32 *name = map_slot(&epoch->waker_frames, waker->thread, waker->kind);

	if (!epoch->woken_by_frame) {
		epoch->woken_by_frame = frames_add_marker(epoch->table, FRAME_STATE, WOKEN_BY);
		frames_set_role(epoch->table, epoch->woken_by_frame, ROLE_STATE);
	}
	if (!*name && waker->kind == WAKER_THREAD && waker->thread) {
		const struct thread *thread = &epoch->batch.threads[waker->thread];
		AUTO_FREE char *text = xasprintf(
			"thread %s", frames_string(epoch->table, thread->name ?: thread->comm));

		*name = frames_add_marker(epoch->table, FRAME_STATE, text);
	} else if (!*name) {
		*name = frames_add_marker(epoch->table, FRAME_STATE,
					  waker->kind == WAKER_INTERRUPT ? "interrupt" :
									   "not seen");
	}
	frames[0] = epoch->woken_by_frame;
	frames[1] = *name;
}

u32 epoch_frames_depth(const struct epoch_frames *epoch, const struct sample *sample)
{
	return epoch->depths.items[sample->kernel_stack] + epoch->depths.items[sample->user_stack];
}

void epoch_frames_list(struct epoch_frames *epoch, const struct sample *sample, frame_list *list)
{
	const u32 parts[] = { sample->kernel_stack, sample->user_stack };
	const u8 ends[] = { sample->kernel_end, sample->user_end };
	u32 room = epoch->selection->max_stack ?: UINT32_MAX;

	list->count = 0;
	for (size_t part = 0; part < ARRAY_SIZE(parts); part++) {
		u32 node = parts[part], cut;

		for (; node && room; node = epoch->batch.nodes[node].parent) {
			const u32 *frames;
			u32 count =
				epoch_frames_at(epoch, epoch->batch.nodes[node].location, &frames);

			for (u32 i = 0; i < count; i++)
				*vector_push(list) = frames[i];
			room -= !!count;
		}
		cut = epoch_frames_cut(epoch, node ? STACKWELL_END_MAX_STACK : ends[part]);
		if (cut)
			*vector_push(list) = cut;
		if (node)
			break;
	}
}

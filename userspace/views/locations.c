// SPDX-License-Identifier: GPL-2.0
#include "views/locations.h"

#include <ctype.h>

#define PAGE_MASK 0xfffULL

void locations_init(struct locations *locations, const struct profile *profile)
{
	*locations = (struct locations){
		.profile = profile,
		.plain = xcalloc(frames_limit(&profile->frames), sizeof(u32)),
		.mappings = xcalloc(profile->frames.objects.strings.count + 1,
				    sizeof(struct export_mapping)),
	};
	tree_init(&locations->paths);
}

/* Recordings hold offsets in files, not addresses, so each file gets a range of its own. */
static u64 load_address(const struct locations *locations, u32 object)
{
	u64 kind = frames_object(&locations->profile->frames, object)->kind;

	return kind == OBJECT_FILE || kind == OBJECT_VDSO ? (u64)object << 36 : 0;
}

u64 locations_address(const struct locations *locations, const struct view_frame *frame)
{
	if (!frame->object)
		return 0;
	return load_address(locations, frame->object) + frame->address -
	       (frame->is_return && frame->address);
}

const struct view_frame *locations_frames(const struct locations *locations, u32 location,
					  frame_list *frames)
{
	const struct tree_node *nodes = locations->paths.nodes.items;
	u32 outermost = locations->paths.stacks.items[location - 1].node;

	for (u32 node = outermost; node; node = nodes[node].parent)
		*vector_push(frames) = nodes[node].frame;
	return frames_get(&locations->profile->frames, nodes[outermost].frame);
}

static void widen_mapping(struct locations *locations, u32 location)
{
	AUTO_FREE frame_list frames = { 0 };
	const struct view_frame *frame = locations_frames(locations, location, &frames);
	struct export_mapping *mapping = &locations->mappings[frame->object];
	u64 address = locations_address(locations, frame), base;

	if (!frame->object)
		return;
	base = load_address(locations, frame->object);
	mapping->start = (mapping->limit ? MIN(mapping->start, address) : address) & ~PAGE_MASK;
	mapping->limit = MAX(mapping->limit, address + 1);
	mapping->file_offset = base ? mapping->start - base : 0;
	for (size_t i = 0; i < frames.count; i++) {
		frame = frames_get(&locations->profile->frames, frames.items[i]);
		mapping->has_names |= frame->is_named && !strstr(frame->name, "@plt");
		mapping->has_lines |= frame->line != 0;
		mapping->has_inlines |= frame->inlining != NOT_INLINED;
	}
}

/* The inlined functions of a runtime's program each have an address of their own. */
static bool is_inlined_into(const struct view_frame *frame, const struct view_frame *caller)
{
	if (!frame->inlining)
		return false;
	if (frame_is_programs(frame))
		return caller->kind == frame->kind && caller->object;
	return caller->object == frame->object && caller->address == frame->address;
}

u32 locations_take(struct locations *locations, u32 *node)
{
	const struct frame_table *frames = &locations->profile->frames;
	const struct tree_node *nodes = locations->profile->tree.nodes.items;
	u32 first = nodes[*node].frame, location = locations->plain[first], path = 0;
	const struct view_frame *frame, *caller = NULL;

	if (location) {
		*node = nodes[*node].parent;
		return location;
	}
	do {
		frame = caller ?: frames_get(frames, first);
		path = tree_child(&locations->paths, path, nodes[*node].frame);
		*node = nodes[*node].parent;
		caller = frames_get(frames, nodes[*node].frame);
	} while (is_inlined_into(frame, caller));
	if (!tree_self(&locations->paths, path)) {
		tree_add(&locations->paths, path, &(struct tally){ 0 });
		widen_mapping(locations, locations->paths.stacks.count);
	}
	location = locations->paths.nodes.items[path].stack;
	if (!frames_get(frames, first)->inlining)
		locations->plain[first] = location;
	return location;
}

/* pprof takes a name for C++ if it is the symbol too, and erases what is in brackets. */
const char *frame_system_name(const struct view_frame *frame)
{
	const char *symbol = frame->symbol && *frame->symbol ? frame->symbol : frame->name;

	return symbol == frame->name && (strpbrk(symbol, "<>[]") || strstr(symbol, "::")) ? "" :
											    symbol;
}

const char *frame_lasting_name(struct frame_table *frames, const struct view_frame *frame)
{
	AUTO_FREE char *name = NULL;

	if (!frame->shape)
		return frame->name;
	name = xasprintf("%s xN", frames_get(frames, frame->shape)->name);
	return intern_text(&frames->strings, name, strlen(name));
}

/* Pyroscope refuses a '-' here, and parts the id of a profile's type at each ':'. */
char *summary_value_type(const struct summary *summary, bool for_store)
{
	char *type = xstrdup(summary->in_nanoseconds ? show_names[summary->show] : summary->event);

	for (char *c = type; for_store && *c; c++) {
		if (!isalnum((u8)*c))
			*c = '_';
	}
	return type;
}

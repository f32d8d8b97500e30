// SPDX-License-Identifier: GPL-2.0
#include "recording/jit_stacks.h"

#include <stdint.h>

#define ALWAYS ((struct time_span){ .last = UINT64_MAX })

struct naming {
	struct jit_stacks *stacks;
	struct epoch *epoch;
	struct jit_names *names;
	u64 time;
};

static bool holds(const struct naming *naming, const struct stand_in *stand_in)
{
	return stand_in->generation == naming->stacks->generation &&
	       stand_in->span.first <= naming->time && naming->time <= stand_in->span.last;
}

static bool is_generated(const struct epoch *epoch, u32 location)
{
	return epoch->objects.items[epoch->locations.items[location].object].kind == OBJECT_JIT;
}

static struct function_name look_up(const struct naming *naming, u32 number, struct time_span *span)
{
	const struct location *location = &naming->epoch->locations.items[number];

	return jit_names_find(naming->names, naming->epoch->objects.items[location->object].base,
			      location->offset - location->is_return, naming->time, span);
}

static u32 copy_location(const struct naming *naming, u32 number, struct function_name name)
{
	struct epoch *epoch = naming->epoch;
	struct location location = epoch->locations.items[number];
	/* Names are interned, so their addresses tell them apart. */
	u32 *copy = map_slot(&naming->stacks->location_copies, (uintptr_t)name.name, number);

	if (!*copy) {
		*copy = epoch->locations.count;
		*vector_push(&epoch->locations) = location;
		*vector_push(&epoch->names) = name;
	}
	return *copy;
}

static const struct stand_in *resolve_location(const struct naming *naming, u32 number)
{
	struct jit_stacks *stacks = naming->stacks;
	struct stand_in *stand_in = &stacks->locations.items[number];
	bool is_unused = !stand_in->generation && number >= stacks->nr_shown;
	struct function_name name;

	if (holds(naming, stand_in))
		return stand_in;
	*stand_in = (struct stand_in){ ALWAYS, number, stacks->generation };
	if (!is_generated(naming->epoch, number))
		return stand_in;
	name = look_up(naming, number, &stand_in->span);
	if (is_unused && name.name)
		naming->epoch->names.items[number] = name;
	else if (!is_unused && name.name != naming->epoch->names.items[number].name)
		stand_in->number = copy_location(naming, number, name);
	return stand_in;
}

static u32 copy_node(const struct naming *naming, struct node node)
{
	u32 *copy = map_slot(&naming->stacks->node_copies, node.location, node.parent);

	if (!*copy) {
		*copy = naming->epoch->nodes.count;
		*vector_push(&naming->epoch->nodes) = node;
	}
	return *copy;
}

static u32 resolve_stack(const struct naming *naming, u32 leaf)
{
	struct jit_stacks *stacks = naming->stacks;
	struct epoch *epoch = naming->epoch;
	struct stand_in result = { ALWAYS, 0, stacks->generation };
	u32 number;

	for (number = leaf; number && !holds(naming, &stacks->nodes.items[number]);
	     number = epoch->nodes.items[number].parent)
		*vector_push(&stacks->path) = number;
	if (number)
		result = stacks->nodes.items[number];
	while (stacks->path.count) {
		const struct stand_in *location;
		struct node node, wanted;

		number = stacks->path.items[--stacks->path.count];
		node = epoch->nodes.items[number];
		location = resolve_location(naming, node.location);
		wanted = (struct node){ result.number, location->number };
		result.span.first = MAX(result.span.first, location->span.first);
		result.span.last = MIN(result.span.last, location->span.last);
		result.number = number;
		if (wanted.parent != node.parent || wanted.location != node.location)
			result.number = copy_node(naming, wanted);
		stacks->nodes.items[number] = result;
	}
	return result.number;
}

bool jit_stacks_apply(struct jit_stacks *stacks, struct epoch *epoch, struct jit_names *names)
{
	struct naming naming = { .stacks = stacks, .epoch = epoch, .names = names };
	size_t nr_in_file = epoch->locations.count;

	if (!stacks->generation || stacks->nr_names != names->nr_added)
		stacks->generation++;
	stacks->nr_names = names->nr_added;
	while (stacks->locations.count < epoch->locations.count)
		*vector_push(&stacks->locations) = (struct stand_in){ 0 };
	while (stacks->nodes.count < epoch->nodes.count)
		*vector_push(&stacks->nodes) = (struct stand_in){ 0 };

	for (size_t i = 0; i < epoch->samples.count; i++) {
		struct sample *sample = &epoch->samples.items[i];

		naming.time = sample->time;
		sample->user_stack = resolve_stack(&naming, sample->user_stack);
		naming.time += sample->weight;
		sample->waker.user_stack = resolve_stack(&naming, sample->waker.user_stack);
		if (stacks->location_copies.count + stacks->node_copies.count > LIMIT_JIT_COPIES)
			return false;
	}
	/* Those that no sample has needed yet get their latest name. */
	naming.time = UINT64_MAX;
	for (u32 i = stacks->nr_shown; i < nr_in_file; i++) {
		if (!stacks->locations.items[i].generation)
			resolve_location(&naming, i);
	}
	stacks->nr_shown = epoch->locations.count;
	for (size_t i = 1; i < epoch->objects.count; i++) {
		struct object *object = &epoch->objects.items[i];

		if (object->kind == OBJECT_JIT && !object->has_names)
			object->has_names = jit_names_has_image(names, object->base);
	}
	return true;
}

void jit_stacks_deinit(struct jit_stacks *stacks)
{
	vector_free(&stacks->locations);
	vector_free(&stacks->nodes);
	map_free(&stacks->location_copies);
	map_free(&stacks->node_copies);
	vector_free(&stacks->path);
	*stacks = (struct jit_stacks){ 0 };
}

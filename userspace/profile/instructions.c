// SPDX-License-Identifier: GPL-2.0
#include "profile/instructions.h"

#include <stdint.h>

static const char *keep_string(struct sampled_code *set, const char *string)
{
	return string ? intern_text(&set->strings, string, strlen(string)) : NULL;
}

static u32 find_function(struct sampled_code *set, struct epoch_frames *epoch, u32 number)
{
	const struct location *location = &epoch->batch.locations[number];
	const struct object *object =
		location->object ? &epoch->batch.objects[location->object] : NULL;
	const struct display_frame *frames;
	size_t count = resolver_frames(epoch->resolver, object, location,
				       &epoch->batch.names[number], &frames);
	const struct display_frame *outer = &frames[count - 1];
	const u64 key[] = { (uintptr_t)outer->symbol, epoch->objects.items[location->object],
			    object ? object->base : 0, location->offset - outer->offset };
	u32 found = intern(&set->function_keys, key, sizeof(key));
	struct sampled_function *function;

	if (found <= set->functions.count)
		return found;
	function = vector_push(&set->functions);
	*function = (struct sampled_function){
		.name = frames_string(epoch->table, outer->function),
		.symbol = frames_string(epoch->table, outer->symbol),
		.dso = frames_object(epoch->table, key[1])->dso,
		.object = object ? *object : (struct object){ .path = "" },
		.recorded = { keep_string(set, epoch->batch.names[number].name), .start = key[3] },
	};
	function->object.path = keep_string(set, function->object.path);
	return found;
}

static void add_sample(struct sampled_code *set, struct epoch_frames *epoch, u32 location,
		       u64 weight)
{
	const struct location *at = &epoch->batch.locations[location];
	u32 *number = &set->function_at.items[location], *place;
	u64 offset = at->offset - at->is_return;
	struct sampled_function *function;

	*number = *number ?: find_function(set, epoch, location);
	function = &set->functions.items[*number - 1];
	place = map_slot(&set->by_offset, offset, *number);
	if (!*place) {
		*vector_push(&function->instructions) =
			(struct sampled_instruction){ .offset = offset };
		*place = function->instructions.count;
	}
	function->instructions.items[*place - 1].count++;
	function->instructions.items[*place - 1].weight += weight;
	function->count++;
	function->weight += weight;
}

void instructions_add_batch(struct sampled_code *set, struct stream *stream)
{
	const struct batch *batch = &stream->epoch.batch;

	if (batch->starts_epoch)
		set->function_at.count = 0;
	while (set->function_at.count < batch->nr_locations)
		*vector_push(&set->function_at) = 0;
	for (size_t i = 0; i < stream->samples.count; i++) {
		const struct sample *sample = &stream->samples.items[i];
		u32 leaf = sample->kernel_stack ?: sample->user_stack;

		set->weight += sample->weight;
		if (leaf && sample->kind == STACKWELL_KIND_EVENT)
			add_sample(set, &stream->epoch, batch->nodes[leaf].location,
				   sample->weight);
	}
}

void instructions_fade(struct sampled_code *set, u64 divisor)
{
	set->weight -= set->weight / divisor;
	for (size_t i = 0; i < set->functions.count; i++) {
		struct sampled_function *function = &set->functions.items[i];

		function->count = function->weight = 0;
		for (size_t j = 0; j < function->instructions.count; j++) {
			struct sampled_instruction *instruction = &function->instructions.items[j];

			instruction->weight -= instruction->weight / divisor;
			instruction->count = instruction->weight ? instruction->count : 0;
			function->count += instruction->count;
			function->weight += instruction->weight;
		}
	}
}

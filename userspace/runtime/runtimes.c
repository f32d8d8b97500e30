// SPDX-License-Identifier: GPL-2.0
#include "runtime/runtimes.h"

#include "device/ring_decoder.h"
#include "runtime/python.h"
#include "runtime/ruby.h"

/* Twice what the module promises, for samples that lie in a ring or wait for a file. */
#define KEPT_SWEEPS (2 * STACKWELL_DESCRIPTION_SWEEPS)
/* A program can make functions without end. Past this, new ones are unknown until a sweep. */
#define MAX_FUNCTIONS (1U << 20)

bool runtimes_add(struct runtimes *runtimes, u32 file, const struct interpreter *facts,
		  struct recipe *recipe)
{
	for (u32 number = 0; number < STACKWELL_RECIPE_NUMBERS; number++) {
		if (runtimes->interpreters[number])
			continue;
		recipe->number = number;
		runtimes->interpreters[number] = xmalloc(sizeof(struct known_interpreter));
		*runtimes->interpreters[number] =
			(struct known_interpreter){ *facts, file, recipe };
		*map_slot(&runtimes->by_file, file, 0) = number + 1;
		runtimes->generation++;
		return true;
	}
	return false;
}

void runtimes_remove(struct runtimes *runtimes, u32 file)
{
	if (!runtimes_of_file(runtimes, file))
		return;
	map_clear(&runtimes->by_file);
	for (u32 number = 0; number < STACKWELL_RECIPE_NUMBERS; number++) {
		struct known_interpreter *known = runtimes->interpreters[number];

		if (known && known->file != file) {
			*map_slot(&runtimes->by_file, known->file, 0) = number + 1;
		} else if (known) {
			free(known->recipe);
			free(known);
			runtimes->interpreters[number] = NULL;
		}
	}
	runtimes->generation++;
}

static struct function_description read_fields(const struct stackwell_segment *segment)
{
	const u8 *next = (const u8 *)(segment + 1), *end = next + segment->size;
	struct function_description description = { 0 };

	while (next < end) {
		struct stackwell_field field = *(const struct stackwell_field *)next;

		next += sizeof(field);
		if (STACKWELL_FIELD_BYTES(field) > (size_t)(end - next))
			break;
		if (field.tag < MAX_FIELD_TAGS)
			description.fields[field.tag] =
				cursor_over(next + field.skipped, field.size);
		next += STACKWELL_FIELD_BYTES(field);
	}
	return description;
}

static void free_function(struct program_function *function)
{
	free(function->name);
	free(function->file);
	vector_free(&function->lines);
}

/* A page may have been missing from an earlier description, so a longer one takes its place. */
static void take_description(struct runtimes *runtimes, const struct interpreter *interpreter,
			     const struct stackwell_segment *segment)
{
	u32 number = map_get(&runtimes->by_key, segment->address, 0);
	struct program_function *known = number ? &runtimes->functions.items[number - 1] : NULL;
	struct program_function function = { .key = segment->address,
					     .described_at = runtimes->sweeps,
					     .described_in = segment->size,
					     .language = interpreter->language };
	struct function_description description;

	if (known)
		known->described_at = runtimes->sweeps;
	if (known ? known->described_in >= segment->size :
		    runtimes->functions.count == MAX_FUNCTIONS)
		return;
	description = read_fields(segment);
	if (function.language == LANGUAGE_PYTHON)
		python_function(&function, &description, interpreter);
	else
		ruby_function(&function, &description, interpreter);
	if (!function.name) {
		free_function(&function);
	} else if (known) {
		free_function(known);
		*known = function;
		runtimes->generation++;
	} else {
		*vector_push(&runtimes->functions) = function;
		*map_slot(&runtimes->by_key, function.key, 0) = runtimes->functions.count;
	}
}

void runtimes_describe(struct runtimes *runtimes, u32 number, const u8 *next, const u8 *end)
{
	const struct known_interpreter *known = runtimes->interpreters[number];
	const struct stackwell_segment *segment;

	while (known && (segment = ring_next_segment(&next, end))) {
		if (segment->type == STACKWELL_SEGMENT_OBJECT)
			take_description(runtimes, &known->facts, segment);
	}
}

void runtimes_sweep(struct runtimes *runtimes)
{
	size_t kept = 0;

	if (++runtimes->sweeps % KEPT_SWEEPS)
		return;
	map_clear(&runtimes->by_key);
	for (size_t i = 0; i < runtimes->functions.count; i++) {
		struct program_function *function = &runtimes->functions.items[i];

		if (runtimes->sweeps - function->described_at > KEPT_SWEEPS) {
			free_function(function);
			continue;
		}
		runtimes->functions.items[kept++] = *function;
		*map_slot(&runtimes->by_key, function->key, 0) = kept;
	}
	runtimes->generation += kept != runtimes->functions.count;
	runtimes->functions.count = kept;
}

// SPDX-License-Identifier: GPL-2.0
#include "runtime/runtimes.h"

#include "device/ring_decoder.h"
#include "runtime/languages.h"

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

static struct function_description read_fields(const struct stackwell_segment *segment,
					       struct program_function *function)
{
	struct cursor all = cursor_over((const u8 *)(segment + 1), segment->size), field;
	struct function_description description = { .all = all };

	for (u8 tag; description_next(&all, &tag, &field);) {
		if (tag < MAX_FIELD_TAGS)
			description.fields[tag] = field;
		while (tag == STACKWELL_TAG_OF_PARTS && cursor_left(&field) >= sizeof(u64)) {
			memcpy(vector_push(&function->parts), cursor_here(&field), sizeof(u64));
			field.at += sizeof(u64);
		}
	}
	return description;
}

static void free_function(struct program_function *function)
{
	free(function->name);
	free(function->file);
	vector_free(&function->lines);
	vector_free(&function->parts);
	vector_free(&function->expanded);
	vector_free(&function->places);
	vector_free(&function->unfinished);
}

static size_t count_known_parts(const struct program_function *function)
{
	size_t count = 0;

	for (size_t i = 0; i < function->parts.count; i++)
		count += function->parts.items[i] != 0;
	return count;
}

static bool lacks_parts(const struct program_function *function)
{
	return count_known_parts(function) < function->parts.count;
}

/* Of two objects whose frames look the same, neither is named until both are forgotten. */
static void confuse(struct runtimes *runtimes, struct program_function *known)
{
	runtimes->generation += known->key != 0;
	known->key = 0;
}

static void list_function(struct runtimes *runtimes, size_t index)
{
	*map_slot(&runtimes->by_key, runtimes->functions.items[index].word, 0) = index + 1;
}

/* A page may have been missing from an earlier description, so a longer one takes its place. */
static void take_description(struct runtimes *runtimes, const struct interpreter *interpreter,
			     const struct stackwell_segment *segment)
{
	u64 word = frame_word_described(segment->address, 0);
	u32 number = map_get(&runtimes->by_key, word, 0);
	struct program_function *known = number ? &runtimes->functions.items[number - 1] : NULL;
	struct program_function function = { .key = segment->address,
					     .word = word,
					     .described_at = runtimes->sweeps,
					     .described_in = segment->size,
					     .language = interpreter->language };
	struct function_description description;

	if (known)
		known->described_at = runtimes->sweeps;
	if (known && known->key != function.key) {
		confuse(runtimes, known);
		return;
	}
	if (known ? known->described_in >= segment->size + lacks_parts(known) :
		    runtimes->functions.count == MAX_FUNCTIONS)
		return;
	description = read_fields(segment, &function);
	languages[function.language].function(&function, &description, interpreter);
	if (function.role >= ROLE_SITE ? !function.parts.count : !function.name) {
		free_function(&function);
	} else if (!known) {
		*vector_push(&runtimes->functions) = function;
		list_function(runtimes, runtimes->functions.count - 1);
	} else if (known->described_in < segment->size ||
		   count_known_parts(known) < count_known_parts(&function)) {
		free_function(known);
		*known = function;
		runtimes->generation++;
	} else {
		free_function(&function);
	}
}

void runtimes_describe(struct runtimes *runtimes, u32 number, const u8 *first, const u8 *end)
{
	const struct known_interpreter *known = runtimes->interpreters[number];
	const struct stackwell_segment *segment;
	const struct language_support *support;

	if (!known)
		return;
	support = &languages[known->facts.language];
	for (const u8 *next = first; (segment = ring_next_segment(&next, end));) {
		if (segment->type == STACKWELL_SEGMENT_OBJECT)
			take_description(runtimes, &known->facts, segment);
	}
	for (const u8 *next = first;
	     support->finish && (segment = ring_next_segment(&next, end));) {
		struct program_function *function =
			segment->type == STACKWELL_SEGMENT_OBJECT ?
				runtimes_function(runtimes, segment->address) :
				NULL;

		if (!function || !function->parts.count)
			continue;
		support->finish(function, runtimes);
		runtimes->generation += function->has_waited && !function->unfinished.count;
		function->has_waited = function->unfinished.count;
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
		runtimes->functions.items[kept] = *function;
		list_function(runtimes, kept++);
	}
	runtimes->generation += kept != runtimes->functions.count;
	runtimes->functions.count = kept;
}

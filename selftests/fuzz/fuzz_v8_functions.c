// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever V8's recipe has copied, lines are in order, and places lead to a root. An input is a
 * byte for the version, and then objects: a key, a count of fields, and for each a tag, a size and
 * its bytes. A part is the one byte of its key.
 */
#include <assert.h>
#include <stackwell/words.h>
#include <stdint.h>

#include "base/buffer.h"
#include "runtime/runtimes.h"

#define MAX_SIZE 4096

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static u64 next_key(struct cursor *input)
{
	return cursor_integer(input, 1) << 56 | 1;
}

static void add_field(struct buffer *object, struct cursor *input)
{
	struct stackwell_field field = { .tag = cursor_integer(input, 1) };
	size_t count = cursor_integer(input, 1);
	bool has_parts = field.tag == STACKWELL_TAG_OF_PARTS;

	field.size = has_parts ? count * sizeof(u64) : count;
	put_bytes(object, &field, sizeof(field));
	for (size_t done = 0; done < field.size; done += sizeof(u64)) {
		u64 word = has_parts ? frame_word_described(next_key(input), 0) :
				       cursor_integer(input, MIN(sizeof(u64), count - done));

		put_bytes(object, &word, sizeof(word));
	}
}

static void describe(struct runtimes *runtimes, struct cursor *input)
{
	struct stackwell_segment segment = { next_key(input), 0, STACKWELL_SEGMENT_OBJECT };
	AUTO_FREE struct buffer object = { 0 };

	put_bytes(&object, &segment, sizeof(segment));
	for (u32 count = cursor_integer(input, 1) % 16; count; count--)
		add_field(&object, input);
	segment.size = object.count - sizeof(segment);
	memcpy(object.items, &segment, sizeof(segment));
	runtimes_describe(runtimes, 0, object.items, object.items + object.count);
}

static void check(const struct program_function *function)
{
	for (size_t i = 0; i < function->lines.count; i++) {
		const struct line_span *span = &function->lines.items[i];

		assert(!i || span[-1].start <= span->start);
		assert(function->role != ROLE_COMPILED || span->line <= function->places.count);
	}
	for (size_t i = 0; i < function->places.count; i++) {
		assert(function->places.items[i].part < function->parts.count);
		assert(function->places.items[i].caller <= i);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const u8 versions[][2] = { { 11, 3 }, { 12, 4 }, { 13, 6 }, { 14, 6 } };
	struct cursor input = cursor_over(data, MIN(size, MAX_SIZE));
	const u8 *version = versions[cursor_integer(&input, 1) % ARRAY_SIZE(versions)];
	struct interpreter facts = { .language = LANGUAGE_JAVASCRIPT,
				     .major = version[0],
				     .minor = version[1] };
	struct runtimes runtimes = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(facts.bytecodes); i++) {
		facts.bytecodes[i].fixed = i % 3;
		facts.bytecodes[i].scaled = i % 5;
	}
	runtimes_add(&runtimes, 1, &facts, xmalloc(sizeof(struct recipe)));
	while (cursor_left(&input) && !input.failed)
		describe(&runtimes, &input);
	for (size_t i = 0; i < runtimes.functions.count; i++)
		check(&runtimes.functions.items[i]);

	while (runtimes.functions.count)
		runtimes_sweep(&runtimes);
	runtimes_remove(&runtimes, 1);
	vector_free(&runtimes.functions);
	map_free(&runtimes.by_file);
	map_free(&runtimes.by_key);
	return 0;
}

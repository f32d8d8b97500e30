// SPDX-License-Identifier: GPL-2.0
#include "views/annotate/annotate.h"

#include <fcntl.h>
#include <stdint.h>

#include "base/line_reader.h"
#include "base/safe_open.h"
#include "base/sort.h"
#include "symbols/kernel/kallsyms.h"
#include "views/columns.h"

#define NR_HOTTEST 5
#define LONGEST_INSTRUCTION 16
/* Of a source file, and of what is shown of one of its lines. */
#define MAX_SOURCE_SIZE (64 << 20)
#define MAX_SOURCE_WIDTH 200

struct annotation {
	const struct annotate_options *options;
	const struct sampled_function *function;
	bool has_full_paths;
	struct buffer *text;
	struct function_code code;
	listing instructions;
	listing lines; /* of the source, each with its samples, and its text if that is at hand */
	struct map line_numbers; /* from a file and a line to a place in @lines */
};

static void explain_absence(const struct sampled_function *function, struct buffer *text)
{
	const struct object *object = &function->object;

	text_printf(text, "%s cannot be annotated: ", function->name);
	if (object->language) {
		text_printf(text, "it is %s; `stackwell report --sort srcline` has its lines",
			    language_name(object->language));
	} else if (is_kernel_image(object)) {
		text_add(text,
			 "the recorded kernel's image is not at hand; name it with --vmlinux");
	} else if (object->kind != OBJECT_FILE) {
		text_printf(
			text,
			"no file holds the code of %s as it ran; `stackwell report --sort symoff` has its offsets",
			function->dso);
	} else {
		text_add_clean(text, object->path);
		text_add(
			text,
			" is missing here, or is another build; give the folder of the recorded one to --debug-dir or --symfs");
	}
}

static struct listed *line_of(struct annotation *annotation, const struct listed *instruction)
{
	u32 *number = map_slot(&annotation->line_numbers, (uintptr_t)instruction->file,
			       instruction->line);

	if (!*number) {
		*vector_push(&annotation->lines) =
			(struct listed){ instruction->address, .file = instruction->file,
					 instruction->line };
		*number = annotation->lines.count;
	}
	return &annotation->lines.items[*number - 1];
}

static void place_samples(struct annotation *annotation, struct resolver *resolver)
{
	const struct sampled_function *function = annotation->function;
	listing *all = &annotation->instructions;

	for (size_t i = 0; i < function->instructions.count; i++) {
		const struct sampled_instruction *sampled = &function->instructions.items[i];
		size_t after = count_up_to_address(all->items, all->count, sizeof(*all->items),
						   sampled->offset + annotation->code.bias);

		all->items[MAX(after, 1) - 1].count += sampled->count;
		all->items[MAX(after, 1) - 1].weight += sampled->weight;
	}
	for (struct listed *each = all->items; each < all->items + all->count; each++) {
		each->file =
			resolver_find_line(resolver, &function->object, each->address, &each->line);
		if (each->file) {
			line_of(annotation, each)->count += each->count;
			line_of(annotation, each)->weight += each->weight;
		}
	}
}

/* Gives their texts to the lines of the file @path. */
static void read_source(struct annotation *annotation, const char *path, const char *symfs)
{
	AUTO_CLOSE int root = symfs ? safe_open_directory(AT_FDCWD, symfs) : -1;
	AUTO_CLOSE int fd = safe_open(symfs ? root : AT_FDCWD, path, true);
	AUTO_FREE struct line_reader *reader =
		fd < 0 ? NULL : line_reader_create(fd, MAX_SOURCE_SIZE);
	char *line;

	for (u32 number = 1; reader && (line = line_reader_next(reader)); number++) {
		u32 place = map_get(&annotation->line_numbers, (uintptr_t)path, number);
		struct buffer text = { 0 };

		if (!place)
			continue;
		line[strnlen(line, MAX_SOURCE_WIDTH)] = '\0';
		for (char *tab = line; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		text_add_clean(&text, line);
		annotation->lines.items[place - 1].text = (char *)text_string(&text);
	}
}

static void read_sources(struct annotation *annotation, const char *symfs)
{
	AUTO_FREE struct map is_read = { 0 };

	for (size_t i = 0; i < annotation->lines.count; i++) {
		const char *path = annotation->lines.items[i].file;

		if (!(*map_slot(&is_read, (uintptr_t)path, 0))++)
			read_source(annotation, path, symfs);
	}
}

static void add_samples(const struct annotation *annotation, const struct listed *entry)
{
	if (entry->count)
		add_share(annotation->text, 8, percent(entry->weight, annotation->function->weight),
			  annotation->options->has_colour);
	else
		text_printf(annotation->text, "%8s", "");
	if (annotation->options->with_counts)
		text_printf(annotation->text, " %8.0llu", entry->count);
}

static void add_position(const struct annotation *annotation, const struct listed *entry)
{
	text_add(annotation->text, "  ");
	text_add_clean(annotation->text,
		       annotation->has_full_paths ? entry->file : short_file_name(entry->file));
	text_printf(annotation->text, ":%u", entry->line);
}

static void add_source_line(const struct annotation *annotation, const struct listed *line)
{
	add_position(annotation, line);
	text_printf(annotation->text, "%s%s\n", line->text ? "  " : "", line->text ?: "");
}

static void add_instruction(const struct annotation *annotation, const struct listed *instruction)
{
	add_samples(annotation, instruction);
	text_printf(annotation->text, "  %8llx  +0x%-4llx  %s", instruction->address,
		    instruction->address - annotation->code.start, instruction->text);
}

static int compare_weights(const void *first, const void *second)
{
	const struct listed *a = first, *b = second;

	return compare_numbers(b->weight, a->weight) ?: compare_numbers(a->address, b->address);
}

static void add_hottest(const struct annotation *annotation, const listing *all)
{
	bool are_lines = all == &annotation->lines;
	AUTO_FREE listing hot = { 0 };

	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].count)
			*vector_push(&hot) = all->items[i];
	}
	if (!hot.count)
		return;
	qsort(hot.items, hot.count, sizeof(*hot.items), compare_weights);
	text_printf(annotation->text, "#\n# Hottest %s\n", are_lines ? "lines" : "instructions");
	for (size_t i = 0; i < MIN(hot.count, NR_HOTTEST); i++) {
		if (are_lines) {
			add_samples(annotation, &hot.items[i]);
			add_source_line(annotation, &hot.items[i]);
			continue;
		}
		add_instruction(annotation, &hot.items[i]);
		if (hot.items[i].file)
			add_position(annotation, &hot.items[i]);
		text_add_char(annotation->text, '\n');
	}
}

static void add_listing(struct annotation *annotation)
{
	const struct listed *shown = NULL;

	text_add(annotation->text, "#\n# All instructions\n");
	for (size_t i = 0; i < annotation->instructions.count; i++) {
		const struct listed *instruction = &annotation->instructions.items[i];

		if (instruction->file && line_of(annotation, instruction) != shown) {
			shown = line_of(annotation, instruction);
			add_samples(annotation, &(struct listed){ 0 });
			add_source_line(annotation, shown);
		}
		add_instruction(annotation, instruction);
		text_add_char(annotation->text, '\n');
	}
}

static void add_title(const struct annotation *annotation, const struct sampled_code *set)
{
	const struct sampled_function *function = annotation->function;

	text_printf(annotation->text, "# %s in ", function->name);
	text_add_clean(annotation->text, annotation->code.path);
	text_printf(annotation->text, ": Self %.2f%%, samples ",
		    percent(function->weight, set->weight));
	text_add_count(annotation->text, function->count);
	text_add(annotation->text,
		 "\n# A sample often lands on the instruction after the slow one.\n");
}

static void listing_free(listing *entries)
{
	for (size_t i = 0; i < entries->count; i++)
		free(entries->items[i].text);
	vector_free(entries);
}

/* Where the file does not say how long the function is, it is shown as far as its samples go. */
static void cover_samples(const struct sampled_function *function, struct function_code *code)
{
	for (size_t i = 0; i < function->instructions.count; i++) {
		u64 address = function->instructions.items[i].offset + code->bias;

		code->start = MIN(code->start, address);
		if (address >= code->end)
			code->end = address + LONGEST_INSTRUCTION;
	}
}

int annotate_function(const struct annotate_options *options, const struct stream *stream,
		      const struct sampled_code *set, const struct sampled_function *function,
		      struct buffer *text)
{
	const struct selection *selection = stream->epoch.selection;
	struct annotation annotation = { options, function, selection->has_full_paths,
					 .text = text };
	int result;

	if (!resolver_find_code(stream->epoch.resolver, &function->object, &function->recorded,
				&annotation.code)) {
		explain_absence(function, text);
		return -1;
	}
	cover_samples(function, &annotation.code);
	result = disassemble(options, &annotation.code, &annotation.instructions, text);
	if (!result) {
		place_samples(&annotation, stream->epoch.resolver);
		if (!options->without_source)
			read_sources(&annotation, selection->resolver.symfs);
		add_title(&annotation, set);
		add_hottest(&annotation, &annotation.instructions);
		add_hottest(&annotation, &annotation.lines);
		add_listing(&annotation);
	}
	listing_free(&annotation.instructions);
	listing_free(&annotation.lines);
	map_free(&annotation.line_numbers);
	return result;
}

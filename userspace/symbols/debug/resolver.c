// SPDX-License-Identifier: GPL-2.0
/* A recorded name always stands. Files at hand add the missing names, lines and inline frames. */
#include "symbols/debug/resolver.h"

#include <errno.h>
#include <stdio.h>

#include "base/intern.h"
#include "base/message.h"
#include "base/text.h"
#include "symbols/debug/debug_object.h"
#include "symbols/debug/demangle.h"
#include "symbols/kernel/kallsyms.h"

struct known_object {
	struct debug_object *debug;
	bool has_text;
	u64 text; /* the kernel's _stext in its file */
};

/* What debug information says of one address. */
struct answer {
	u32 first; /* in resolver->answered */
	u32 count;
};

struct resolver {
	struct resolver_options options;
	bool opens_files;
	struct locator locator;
	struct kallsyms kallsyms;
	bool warned_of_kernel;

	struct intern_set strings;
	VECTOR(const char *) demangled; /* by the number of a string; NULL until it is asked for */
	struct map strings_by_address; /* of libdw's strings, which stay in place */

	struct intern_set object_keys;
	VECTOR(struct known_object) objects; /* by the number of the key, less 1 */
	VECTOR(char) key;

	struct map answers_by_address;
	VECTOR(struct answer) answers;
	VECTOR(struct display_frame) answered;
	struct source_frames source;
	VECTOR(struct display_frame) frames;
};

static int read_kallsyms(struct resolver *resolver, const char *path)
{
	if (!kallsyms_read(&resolver->kallsyms, path, KALLSYMS_IMAGE | KALLSYMS_ADDED))
		return fail("cannot read %s: %s", path, strerror(errno));
	if (resolver->kallsyms.is_hidden)
		return fail(
			"%s has its addresses hidden: copy /proc/kallsyms as root, with kernel.kptr_restrict at most 1",
			path);
	if (!resolver->kallsyms.image.code.spans.list.count)
		return fail("%s is not a list of kernel symbols, such as /proc/kallsyms", path);
	return 0;
}

struct resolver *resolver_create(const struct resolver_options *options)
{
	struct resolver *resolver = xcalloc(1, sizeof(*resolver));

	resolver->options = *options;
	resolver->locator.options = &resolver->options;
	resolver->opens_files =
		options->inlines || options->lines || options->nr_debug_dirs || options->symfs;
	if (options->kallsyms && read_kallsyms(resolver, options->kallsyms)) {
		resolver_destroy(resolver);
		return NULL;
	}
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	for (size_t i = 0; i < resolver->objects.count; i++)
		debug_object_destroy(resolver->objects.items[i].debug);
	locator_deinit(&resolver->locator);
	kallsyms_free(&resolver->kallsyms);
	intern_set_free(&resolver->strings);
	intern_set_free(&resolver->object_keys);
	map_free(&resolver->strings_by_address);
	map_free(&resolver->answers_by_address);
	vector_free(&resolver->demangled);
	vector_free(&resolver->objects);
	vector_free(&resolver->key);
	vector_free(&resolver->answers);
	vector_free(&resolver->answered);
	vector_free(&resolver->source.list);
	vector_free(&resolver->frames);
	free(resolver);
}

static u32 number_of(struct resolver *resolver, const char *text)
{
	return intern(&resolver->strings, text, strlen(text));
}

static const char *text_of(const struct resolver *resolver, u32 number)
{
	return resolver->strings.strings.items[number - 1].bytes;
}

/* Frees @text. */
static u32 number_of_new(struct resolver *resolver, char *text)
{
	u32 number = number_of(resolver, text);

	free(text);
	return number;
}

static void set_name(struct resolver *resolver, struct display_frame *frame, u32 symbol)
{
	frame->is_named = true;
	frame->function = frame->symbol = text_of(resolver, symbol);
	if (resolver->options.no_demangle || frame->symbol[0] != '_')
		return;
	while (resolver->demangled.count <= symbol)
		*vector_push(&resolver->demangled) = NULL;
	if (!resolver->demangled.items[symbol]) {
		char *name = demangle(frame->symbol);

		resolver->demangled.items[symbol] =
			name ? text_of(resolver, number_of_new(resolver, name)) : frame->symbol;
	}
	frame->function = resolver->demangled.items[symbol];
}

static bool is_kernel_image(const struct object *object)
{
	return object->kind == OBJECT_KERNEL && !strcmp(object->path, KERNEL_OBJECT_NAME);
}

static bool is_user_file(const struct object *object)
{
	return object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO;
}

/* Returns the number, from 1, of what files say about @object; or 0 if none are to be asked. */
static u32 known_object(struct resolver *resolver, const struct object *object)
{
	bool is_image = is_kernel_image(object);
	size_t path_size;
	u32 number;

	if (!is_image && !is_user_file(object))
		return 0;
	if (!resolver->opens_files && !(is_image && resolver->options.vmlinux) &&
	    !(object->build_id_size && debuginfod_is_wanted()))
		return 0;
	path_size = strlen(object->path) + 1;
	vector_reserve(&resolver->key, path_size + BUILD_ID_MAX);
	memcpy(mempcpy(resolver->key.items, object->path, path_size), object->build_id,
	       object->build_id_size);
	number = intern(&resolver->object_keys, resolver->key.items,
			path_size + object->build_id_size);
	if (number > resolver->objects.count) {
		struct known_object *known = vector_push(&resolver->objects);

		known->debug = debug_object_create(&resolver->locator, object);
		known->has_text =
			is_image && debug_object_address_of(known->debug, "_stext", &known->text);
	}
	return number;
}

/* Sets what to add to an offset in @object to get an address in its file. */
static bool find_bias(struct resolver *resolver, const struct known_object *known,
		      const struct object *object, u64 *bias)
{
	u64 loaded_at = object->base ?: resolver->kallsyms.text.start;

	*bias = object->base;
	if (is_user_file(object))
		return true;
	*bias = known->text - loaded_at;
	if (known->has_text && !loaded_at && !resolver->warned_of_kernel) {
		warning("the kernel's image is of no use, as its load address was hidden: add --kallsyms with a copy from the same boot");
		resolver->warned_of_kernel = true;
	}
	return known->has_text && loaded_at;
}

static bool listed_symbol(const struct resolver *resolver, const struct object *object, u64 address,
			  struct symbol *symbol)
{
	const struct kallsyms *kallsyms = &resolver->kallsyms;
	u64 slide = object->base && kallsyms->text.start ? object->base - kallsyms->text.start : 0;

	if (!is_kernel_image(object))
		return false;
	/* After another boot the image has moved as a whole, but the modules each their own way. */
	if (!symbol_table_find(&kallsyms->image.code, address - slide, symbol) &&
	    (slide || !symbol_table_find(&kallsyms->added.code, address, symbol)))
		return false;
	symbol->start += slide;
	return true;
}

static const char *source_path(struct resolver *resolver, const struct source_frame *source)
{
	u32 *number = map_slot(&resolver->strings_by_address, (uintptr_t)source->file,
			       (u32)(uintptr_t)source->directory | 1);

	if (!*number && source->file[0] != '/' && source->directory && source->directory[0] == '/')
		*number = number_of_new(resolver,
					xasprintf("%s/%s", source->directory, source->file));
	else if (!*number)
		*number = number_of(resolver, source->file);
	return text_of(resolver, *number);
}

static void add_answered_frame(struct resolver *resolver, const struct source_frame *source,
			       bool is_inline)
{
	struct display_frame frame = { .is_inline = is_inline };

	if (source->file) {
		frame.file = source_path(resolver, source);
		frame.line = source->line;
	}
	if (source->symbol && source->symbol[0]) {
		u32 *number = map_slot(&resolver->strings_by_address, (uintptr_t)source->symbol, 0);

		if (!*number)
			*number = number_of(resolver, source->symbol);
		set_name(resolver, &frame, *number);
	}
	if (frame.is_named || !is_inline)
		*vector_push(&resolver->answered) = frame;
}

static void add_source_frames(struct resolver *resolver, u32 object, u64 address)
{
	u32 *number = map_slot(&resolver->answers_by_address, address, object);
	const struct answer *answer;

	if (!*number) {
		struct source_frames *source = &resolver->source;
		u32 first = resolver->answered.count;

		debug_object_source(resolver->objects.items[object - 1].debug, address,
				    (resolver->options.lines ? SOURCE_LINES : 0) |
					    (resolver->options.inlines ? SOURCE_INLINES : 0),
				    source);
		for (size_t i = 0; i < source->list.count; i++)
			add_answered_frame(resolver, &source->list.items[i],
					   i + 1 < source->list.count);
		*vector_push(&resolver->answers) =
			(struct answer){ first, resolver->answered.count - first };
		*number = resolver->answers.count;
	}
	answer = &resolver->answers.items[*number - 1];
	for (u32 i = 0; i < answer->count; i++)
		*vector_push(&resolver->frames) = resolver->answered.items[answer->first + i];
}

/* With no build-id to go by, a file must at least have the recorded function in its place. */
static bool is_trusted(const struct resolver *resolver, struct debug_object *debug,
		       const struct object *object, u64 address, const struct symbol *function)
{
	if (object->build_id_size || !is_user_file(object))
		return true;
	if (!function->name && !function->start)
		return resolver->options.symfs && debug_object_has_names(debug);
	return debug_object_confirm(
		debug, address + object->base,
		&(struct symbol){ function->name, function->start + object->base });
}

static void ask_files(struct resolver *resolver, const struct object *object, u64 offset,
		      struct symbol *function)
{
	bool wants_source = resolver->options.lines || resolver->options.inlines;
	u32 number = wants_source || !function->name ? known_object(resolver, object) : 0;
	const struct known_object *known = number ? &resolver->objects.items[number - 1] : NULL;
	struct symbol found;
	u64 bias;

	if (!known || !find_bias(resolver, known, object, &bias) ||
	    !is_trusted(resolver, known->debug, object, offset, function))
		return;
	if (!function->name && debug_object_symbol(known->debug, offset + bias, &found))
		*function = (struct symbol){ found.name, found.start - bias };
	if (wants_source)
		add_source_frames(resolver, number, offset + bias);
}

static u32 stand_in(struct resolver *resolver, const struct object *object, u64 start)
{
	if (object && is_user_file(object))
		return number_of_new(resolver, xasprintf("%s+0x%llx", basename(object->path),
							 (unsigned long long)start + object->base));
	return number_of(resolver,
			 object && object->kind == OBJECT_JIT ? "[generated code]" : "[unknown]");
}

size_t resolver_frames(struct resolver *resolver, const struct object *object,
		       const struct location *location, const struct function_name *recorded,
		       const struct display_frame **frames)
{
	struct symbol function = { 0 };
	struct display_frame *outer;

	if (recorded)
		function = (struct symbol){ recorded->name, recorded->start };
	resolver->frames.count = 0;
	if (object) {
		u64 inside = location->offset - location->is_return;

		ask_files(resolver, object, inside, &function);
		if (!function.name)
			listed_symbol(resolver, object, inside, &function);
	}
	if (!resolver->frames.count)
		*vector_push(&resolver->frames) = (struct display_frame){ 0 };
	outer = &resolver->frames.items[resolver->frames.count - 1];
	if (function.name)
		set_name(resolver, outer, number_of(resolver, function.name));
	else if (!outer->is_named)
		outer->function = outer->symbol = text_of(
			resolver, stand_in(resolver, object, function.start ?: location->offset));
	if (function.name || function.start)
		outer->offset = location->offset - function.start;
	*frames = resolver->frames.items;
	return resolver->frames.count;
}

bool resolver_has_names(struct resolver *resolver, const struct object *object)
{
	u32 number;

	if (object->has_names || (is_kernel_image(object) && resolver->options.kallsyms))
		return true;
	number = known_object(resolver, object);
	return number && debug_object_has_names(resolver->objects.items[number - 1].debug);
}

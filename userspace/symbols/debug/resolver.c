// SPDX-License-Identifier: GPL-2.0
/* A recorded name always stands. Files at hand add the missing names, lines and inline frames. */
#include "symbols/debug/resolver.h"

#include "base/buffer.h"
#include "base/intern.h"
#include "base/message.h"
#include "symbols/debug/debug_object.h"
#include "symbols/folding.h"
#include "symbols/debug/listed_kernel.h"

struct resolver {
	struct resolver_options options;
	bool opens_files;
	struct locator locator;
	struct listed_kernel listed;
	bool warned_of_kernel;

	struct intern_set strings;
	VECTOR(const char *) demangled; /* by the number of a string; NULL until it is asked for */
	struct map strings_by_address; /* of libdw's strings, which stay in place */

	struct intern_set object_keys;
	VECTOR(struct debug_object) objects; /* by the number of the key, less 1 */
	struct buffer key;

	/* What debug information says of each address: inline frames, and then one that is not. */
	VECTOR(struct display_frame) answered;
	struct map answers_by_address; /* to one more than the index of the first frame */
	struct source_frames source;
	VECTOR(struct display_frame) frames;
};

struct resolver *resolver_open(const struct resolver_options *options)
{
	static struct resolver only;
	struct resolver *resolver = &only;

	resolver->options = *options;
	resolver->locator.options = &resolver->options;
	resolver->opens_files =
		options->inlines || options->lines || options->nr_debug_dirs || options->symfs;
	return options->kallsyms && listed_kernel_read(&resolver->listed, options->kallsyms) ?
		       NULL :
		       resolver;
}

void resolver_begin_batch(struct resolver *resolver, const struct recording_info *info,
			  const struct batch *batch)
{
	listed_kernel_check(&resolver->listed, info, batch);
}

static u32 number_of(struct resolver *resolver, const char *text)
{
	return intern(&resolver->strings, text, strlen(text));
}

static const char *text_of(const struct resolver *resolver, u32 number)
{
	return resolver->strings.strings.items[number - 1].bytes;
}

/* As number_of(), and frees @text. */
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
	if (resolver->options.no_demangle ||
	    (frame->symbol[0] != '_' && !strstr(frame->symbol, FOLDED_WITH)))
		return;
	while (resolver->demangled.count <= symbol)
		*vector_push(&resolver->demangled) = NULL;
	if (!resolver->demangled.items[symbol]) {
		char *name = demangle_folded(frame->symbol);

		resolver->demangled.items[symbol] =
			name ? text_of(resolver, number_of_new(resolver, name)) : frame->symbol;
	}
	frame->function = resolver->demangled.items[symbol];
}

static bool is_user_file(const struct object *object)
{
	return object->kind == OBJECT_FILE || object->kind == OBJECT_VDSO;
}

/* What files say about @object, valid until the next call; or NULL if none can. */
static struct debug_object *open_debug_object(struct resolver *resolver,
					      const struct object *object)
{
	struct buffer *key = &resolver->key;
	u32 number;

	if (!is_kernel_image(object) && (!is_user_file(object) || object->language))
		return NULL;
	key->count = 0;
	put_bytes(key, object->path, strlen(object->path) + 1);
	put_bytes(key, object->build_id, object->build_id_size);
	number = intern(&resolver->object_keys, key->items, key->count);
	if (number > resolver->objects.count)
		debug_object_init(vector_push(&resolver->objects), &resolver->locator, object);
	return &resolver->objects.items[number - 1];
}

/* The same, if the options allow files to be asked. */
static struct debug_object *debug_object_for(struct resolver *resolver, const struct object *object)
{
	if (!resolver->opens_files && !(is_kernel_image(object) && resolver->options.vmlinux) &&
	    !(object->build_id_size && debuginfod_is_wanted()))
		return NULL;
	return open_debug_object(resolver, object);
}

/* Sets what to add to an offset in @object to get an address in its file. */
static bool find_bias(struct resolver *resolver, const struct debug_object *debug,
		      const struct object *object, u64 *bias)
{
	const struct listed_kernel *listed = &resolver->listed;
	u64 loaded_at = object->base ?: listed->is_refused ? 0 : listed->kallsyms.text.start;

	*bias = object->base;
	if (is_user_file(object))
		return true;
	*bias = debug->stext.st_value - loaded_at;
	if (debug->has_stext && !loaded_at && !resolver->warned_of_kernel) {
		warning("the kernel's image is of no use, as its load address was hidden: add --kallsyms with a copy from the same boot");
		resolver->warned_of_kernel = true;
	}
	return debug->has_stext && loaded_at;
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

static void add_source_frames(struct resolver *resolver, struct debug_object *debug, u64 address)
{
	u32 *first =
		map_slot(&resolver->answers_by_address, address, debug - resolver->objects.items);
	const struct display_frame *frame;

	if (!*first) {
		struct source_frames *source = &resolver->source;

		*first = resolver->answered.count + 1;
		debug_object_source(debug, address, resolver->options.lines,
				    resolver->options.inlines, source);
		for (size_t i = 0; i < source->list.count; i++)
			add_answered_frame(resolver, &source->list.items[i],
					   i + 1 < source->list.count);
	}
	for (frame = &resolver->answered.items[*first - 1]; frame->is_inline; frame++)
		*vector_push(&resolver->frames) = *frame;
	*vector_push(&resolver->frames) = *frame;
}

/*
 * With no build-id to go by, a file must have the recorded function in its place. With one, it must
 * not have another there: files can share a build-id.
 */
static bool is_trusted(const struct resolver *resolver, struct debug_object *debug,
		       const struct object *object, u64 address, const struct symbol *function)
{
	struct symbol recorded = { function->name, function->start + object->base };

	if (!is_user_file(object))
		return true;
	if (object->build_id_size)
		return !debug_object_contradicts(debug, address + object->base, &recorded);
	if (!function->name && !function->start)
		return resolver->options.symfs && debug_object_has_names(debug);
	return debug_object_confirm(debug, address + object->base, &recorded);
}

static void ask_files(struct resolver *resolver, const struct object *object, u64 offset,
		      struct symbol *function)
{
	bool wants_source = resolver->options.lines || resolver->options.inlines;
	struct debug_object *debug =
		wants_source || !function->name ? debug_object_for(resolver, object) : NULL;
	struct symbol found;
	u64 bias;

	if (!debug || !find_bias(resolver, debug, object, &bias) ||
	    !is_trusted(resolver, debug, object, offset, function))
		return;
	if (!function->name &&
	    symbol_table_find(debug_object_symbols(debug), offset + bias, &found))
		*function = (struct symbol){ found.name, found.start - bias };
	if (wants_source)
		add_source_frames(resolver, debug, offset + bias);
}

/* The name of code that has none: "libz.so.1+0x3a40", "[generated code]" or "[unknown]". */
static u32 stand_in(struct resolver *resolver, const struct object *object, u64 start)
{
	if (object && is_user_file(object))
		return number_of_new(resolver, xasprintf("%s+0x%llx", basename(object->path),
							 start + object->base));
	return number_of(resolver,
			 object && object->kind == OBJECT_JIT ? "[generated code]" : "[unknown]");
}

/*
 * "Shop.checkout (shop.py)". Every package has an __init__.py, so that comes with its folder. In
 * Java the name tells the file.
 */
static struct display_frame program_frame(struct resolver *resolver, const struct object *source,
					  u32 line, const char *name)
{
	const char *file = short_file_name(source->path);
	struct display_frame frame = { .is_inline = source->is_inlined,
				       .is_guessed = source->is_guessed,
				       .is_named = true };

	frame.function = frame.symbol = text_of(resolver, number_of(resolver, name));
	if (!strcmp(source->path, C_METHODS_PATH))
		return frame;
	if (!strcmp(file, "__init__.py") && file > source->path) {
		for (file--; file > source->path && file[-1] != '/';)
			file--;
	}
	if (source->language != LANGUAGE_JAVA)
		frame.function = text_of(resolver,
					 number_of_new(resolver, xasprintf("%s (%s)", name, file)));
	if (resolver->options.lines) {
		frame.file = text_of(resolver, number_of(resolver, source->path));
		frame.line = line;
	}
	return frame;
}

size_t resolver_frames(struct resolver *resolver, const struct object *object,
		       const struct location *location, const struct function_name *recorded,
		       const struct display_frame **frames)
{
	struct symbol function = { recorded->name, recorded->start };
	struct display_frame *outer;

	resolver->frames.count = 0;
	if (object && object->language && function.name) {
		*vector_push(&resolver->frames) =
			program_frame(resolver, object, (u32)location->offset, function.name);
		*frames = resolver->frames.items;
		return 1;
	}
	if (object) {
		u64 inside = location->offset - location->is_return;

		ask_files(resolver, object, inside, &function);
		if (!function.name)
			listed_kernel_find(&resolver->listed, object, inside, &function);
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

bool resolver_find_code(struct resolver *resolver, const struct object *object,
			const struct function_name *function, struct function_code *code)
{
	struct debug_object *debug = open_debug_object(resolver, object);
	const struct symbol recorded = { function->name, function->start };
	const struct spans *spans;

	if (!debug || !debug->files.program_path ||
	    !find_bias(resolver, debug, object, &code->bias) ||
	    !is_trusted(resolver, debug, object, function->start, &recorded))
		return false;
	code->path = debug->files.program_path;
	code->machine = elf_file_machine(debug->files.program);
	code->start = function->start + code->bias;
	code->end = 0;
	/* A function that holds others is in pieces. */
	spans = &debug_object_symbols(debug)->spans;
	for (size_t i = 0; i < spans->list.count; i++) {
		if (spans->list.items[i].start - spans->list.items[i].lead == code->start)
			code->end = span_end(&spans->list.items[i]);
	}
	return true;
}

const char *resolver_find_line(struct resolver *resolver, const struct object *object, u64 address,
			       u32 *line)
{
	const struct source_frame *source;

	debug_object_source(open_debug_object(resolver, object), address, true, false,
			    &resolver->source);
	source = resolver->source.list.items;
	*line = source->line;
	return source->file ? source_path(resolver, source) : NULL;
}

bool resolver_has_names(struct resolver *resolver, const struct object *object)
{
	struct debug_object *debug;

	if (object->has_names ||
	    (is_kernel_image(object) && listed_kernel_is_usable(&resolver->listed)))
		return true;
	debug = debug_object_for(resolver, object);
	return debug && debug_object_has_names(debug);
}

// SPDX-License-Identifier: GPL-2.0
#include "record/sink.h"

#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define VDSO_NAME "[vdso]"
#define PIPE_NAMES_WAIT_NS (250 * NSEC_PER_MSEC)

/* The second keys of sink->objects. Files have three each, from the last on. */
enum {
	KEY_LASTING,
	KEY_IMAGE,
	KEY_FILES,
};

void sink_init(struct sink *sink, struct kernel_names *kernel, struct images *images)
{
	AUTO_CLOSE int vdso = open_own_vdso();

	*sink = (struct sink){ .kernel = kernel, .images = images };
	elf_end(file_names_read(&sink->own_vdso, vdso, VDSO_NAME, 0));
}

static void forget_numbers(struct sink *sink)
{
	sink->epoch++;
	sink->last_location = 0;
	map_clear(&sink->objects);
	intern_set_free(&sink->program_names);
}

int sink_open(struct sink *sink, int fd, const char *name, const struct recording_info *info)
{
	forget_numbers(sink);
	/* Names of generated code hold for all of a file, but in a pipe only for what follows. */
	sink->names_wait_ns = lseek(fd, 0, SEEK_CUR) < 0 ? PIPE_NAMES_WAIT_NS : 0;
	sink->writer = writer_create(fd, name, info);
	return sink->writer ? 0 : -1;
}

static u32 add_file(struct sink *sink, const char *path, bool is_vdso,
		    const struct file_names *names, u64 base, bool is_interpreter)
{
	AUTO_FREE char *name = name_when_mapped(is_vdso ? VDSO_NAME : path);
	struct object object = { .kind = is_vdso ? OBJECT_VDSO : OBJECT_FILE,
				 .path = name,
				 .base = base,
				 .is_interpreter = is_interpreter };

	if (names) {
		memcpy(object.build_id, names->id.bytes, names->id.size);
		object.build_id_size = names->id.size;
		object.has_names = symbol_table_has_names(&names->symbols);
	}
	return writer_object(sink->writer, &object);
}

/* Each of a file's segments is an object, since each has its own @base. */
static u32 file_object(struct sink *sink, const struct code_address *code, u64 base)
{
	u32 *number = map_slot(&sink->objects, base,
			       KEY_FILES + 3 * code->file->id +
				       (code->is_interpreter ? 2 : !code->names));

	*number = *number ?:
			    add_file(sink, code->file->path, code->file->is_vdso, code->names, base,
				     code->is_interpreter);
	return *number;
}

static u32 image_object(struct sink *sink, const struct origin *origin)
{
	u32 *number = map_slot(&sink->objects, origin->image, KEY_IMAGE);
	char path[32];

	if (*number)
		return *number;
	snprintf(path, sizeof(path), "[JIT %d]", origin->pid);
	*number = writer_object(
		sink->writer,
		&(struct object){ .kind = OBJECT_JIT, .path = path, .base = origin->image });
	return *number;
}

static u32 lasting_object(struct sink *sink, const struct object *object)
{
	/* The kernel's image gets its base only when its symbols are read. */
	u32 *number = map_slot(&sink->objects, (uintptr_t)object ^ object->base, KEY_LASTING);

	*number = *number ?: writer_object(sink->writer, object);
	return *number;
}

static void add_jit_name(void *writer, u64 image, u64 start, u64 size, u64 since, const char *name)
{
	writer_jit_name(writer, image, start, size, since, name);
}

/* The kernel and the vDSO are listed even if no sample is in them, for their build-ids. */
static int flush(struct sink *sink, bool last)
{
	kernel_names_update(sink->kernel);
	lasting_object(sink, kernel_names_image(sink->kernel));
	add_file(sink, VDSO_NAME, true, &sink->own_vdso, file_names_base(&sink->own_vdso, 0),
		 false);
	images_name_code(sink->images,
			 &(struct jit_output){ add_jit_name, sink->writer, sink->epoch }, last,
			 last ? UINT64_MAX : sink->names_wait_ns);
	return writer_flush(sink->writer);
}

int sink_flush(struct sink *sink)
{
	return flush(sink, false);
}

int sink_next_epoch(struct sink *sink, u64 now)
{
	forget_numbers(sink);
	return writer_next_epoch(sink->writer, now);
}

int sink_close(struct sink *sink, u64 end_time)
{
	struct writer *writer = sink->writer;

	flush(sink, true);
	sink->finished_bytes += writer_bytes_written(writer);
	sink->writer = NULL;
	return writer_finish(writer, end_time);
}

bool sink_wants_flush(const struct sink *sink)
{
	return writer_wants_flush(sink->writer) || writer_epoch_is_full(sink->writer, 0);
}

u64 sink_bytes_written(const struct sink *sink)
{
	return sink->writer ? writer_bytes_written(sink->writer) : 0;
}

/* Sets *@number. Returns whether the location is new, and so is still to be named. */
static bool add_location(struct sink *sink, u32 object, u64 offset, bool is_return, u32 *number)
{
	*number = writer_location(sink->writer, &(struct location){ object, is_return, offset });
	if (*number <= sink->last_location)
		return false;
	sink->last_location = *number;
	return true;
}

u32 sink_user_location(struct sink *sink, const struct code_address *code, bool is_return)
{
	static const struct object unknown = { .kind = OBJECT_UNKNOWN, .path = "[unknown]" };
	u64 inside = code->offset - is_return;
	u64 base = code->names ? file_names_base(code->names, inside) : 0;
	u32 object = code->file	 ? file_object(sink, code, base) :
		     code->image ? image_object(sink, &code->image->job.origin) :
				   lasting_object(sink, &unknown);
	u32 number;

	if (!add_location(sink, object, code->offset, is_return, &number))
		return number;
	if (code->names && code->names->code.list.count)
		nameless_count(&sink->nameless, code->file->path, code->names->id.size,
			       code->has_function && code->function.name);
	if (code->image)
		*vector_push(&code->image->addresses) = inside;
	else if (code->has_function)
		writer_name(sink->writer, number, &code->function);
	return number;
}

u32 sink_kernel_location(struct sink *sink, u64 address, bool is_return, u64 time)
{
	const struct object *part = kernel_names_part(sink->kernel, address - is_return, time);
	struct function_name function;
	u32 number;

	if (add_location(sink, lasting_object(sink, part), address, is_return, &number) &&
	    kernel_names_function(sink->kernel, part, address - is_return, &function))
		writer_name(sink->writer, number, &function);
	return number;
}

static u32 named_location(struct sink *sink, const struct object *object, const char *name,
			  u32 line, struct numbered_function *known)
{
	u32 number;
	u64 start;

	if (!known->object)
		*known = (struct numbered_function){ writer_object(sink->writer, object),
						     intern(&sink->program_names, name,
							    strlen(name)) };
	start = (u64)known->name << 32;
	if (add_location(sink, known->object, start | line, false, &number))
		writer_name(sink->writer, number, &(struct function_name){ name, start, false });
	return number;
}

static u32 generated_location(struct sink *sink, const char *name, bool is_interpreter)
{
	const struct object code = { OBJECT_FILE, "[generated]", .has_names = true,
				     .is_interpreter = is_interpreter };

	return named_location(sink, &code, name, 0, &(struct numbered_function){ 0 });
}

u32 sink_program_location(struct sink *sink, const struct program_function *function, u32 line,
			  struct numbered_function *known)
{
	const struct object source = { OBJECT_FILE,
				       function->file ?: C_METHODS_PATH,
				       .has_names = true,
				       .language = function->language,
				       .is_inlined = line & LINE_INLINED,
				       .is_guessed = line & LINE_GUESSED };

	if (function->role != ROLE_FUNCTION)
		return generated_location(sink, function->name, function->role == ROLE_OWN_STUB);
	sink->has_guessed_java |= source.is_guessed && source.language == LANGUAGE_JAVA;
	return named_location(sink, &source, function->name, LINE_NUMBER(line), known);
}

u32 sink_stand_in(struct sink *sink, const char *name)
{
	return generated_location(sink, name, true);
}

u32 sink_gap(struct sink *sink)
{
	const struct object gap = { OBJECT_FILE, "[gap]", .has_names = true, .is_gap = true };

	return named_location(sink, &gap, "[broken: frames missing]", 0,
			      &(struct numbered_function){ 0 });
}

u32 sink_user_variable(struct sink *sink, const struct code_address *data, u64 code_offset,
		       const struct symbol_table *variables)
{
	u64 base = file_names_base(data->names, code_offset);
	struct function_name variable;
	u32 number = 0;

	if (file_names_find(variables, base, data->offset, &variable) &&
	    add_location(sink, file_object(sink, data, base), data->offset, false, &number))
		writer_name(sink->writer, number, &variable);
	return number;
}

u32 sink_kernel_variable(struct sink *sink, u64 address)
{
	struct function_name variable;
	const struct object *part = kernel_names_variable(sink->kernel, address, &variable);
	u32 number = 0;

	if (part && add_location(sink, lasting_object(sink, part), address, false, &number))
		writer_name(sink->writer, number, &variable);
	return number;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * name_addresses FILE: records the addresses on standard input, named as
 * `stackwell record` names them, as samples. Sources are numbered from 0 as they are added, and
 * numbers are written as in C.
 *
 *   file PID PATH | process PID [TIME]     adds a source
 *   jitdump SOURCE PATH | jitdump-path SOURCE PATH    the second leaves it to be opened by name
 *   jitdump-hung SOURCE PATH               whoever opens it waits for ever
 *   sample SOURCE OFFSET IS_RETURN TIME    a TIME of 0 is now
 *   caller SOURCE OFFSET                   of the next sample, from the root
 *   spread SOURCE OFFSET COUNT             meets that many offsets, and samples the last
 *   drop SOURCE | flush | epoch            only a process is dropped
 *   sync                                   answers with a line: the KiB of memory in use
 */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"
#include "reader/fake_device.h"
#include "record/sink.h"

/* Only there under AddressSanitizer, whose allocator mallinfo2() does not see. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

struct source {
	u32 file; /* or 0 for generated code */
	struct origin origin;
};

static struct fake_device *fake;
static struct catalog catalog;
static struct sink sink;
static VECTOR(struct source) sources;
static u32 callers;

static u64 take_number(char **rest)
{
	u64 number = strtoull(*rest, rest, 0);

	*rest += **rest == ' ';
	return number;
}

static const struct source *take_source(char **rest)
{
	return &sources.items[take_number(rest)];
}

static struct code_address find_code(const struct source *source, u64 offset)
{
	u64 word = source->file ? fake_frame(source->file, offset) : offset;

	return catalog_find_frame(&catalog, word, false, &source->origin);
}

static u32 location_in(const struct source *source, u64 offset, bool is_return)
{
	struct code_address code = find_code(source, offset);

	while (code.file && catalog_find_function(&catalog, &code, is_return, &source->origin)) {
		files_wait(&catalog.files);
		files_collect(&catalog.files, false);
	}
	return sink_user_location(&sink, &code, is_return);
}

static struct image *take_image(char **rest)
{
	return find_code(take_source(rest), 0).image;
}

static void add_sample(u32 location, u64 time)
{
	u32 stack = location ? writer_node(sink.writer, callers, location) : 0;
	struct sample sample = {
		.time = time ?: now_ns(),
		.weight = 1,
		.user_stack = stack,
		.user_end = STACKWELL_END_WHOLE,
	};

	sample.thread = writer_thread(sink.writer, &(struct thread){ 1, 1, "app", NULL, NULL });
	writer_sample(sink.writer, &sample);
	callers = 0;
}

static void add_file(char *rest)
{
	struct source source = { .origin.pid = take_number(&rest) };

	source.file = fake_add_file(fake, rest);
	*vector_push(&sources) = source;
	while (if_awaited(&find_code(&source, 0).file->for_names)) {
		files_wait(&catalog.files);
		files_collect(&catalog.files, false);
	}
}

static void finish_jobs(void)
{
	while (images_collect(&catalog.images) >= 0)
		usleep(100);
}

static void add_process(char *rest)
{
	struct source source = { .origin = { .pid = take_number(&rest),
					     .image = sources.count + 1 } };

	source.origin.time = *rest ? take_number(&rest) : now_ns();
	*vector_push(&sources) = source;
	find_code(&source, 0);
	finish_jobs();
}

static void add_jitdump(char *rest, const char *command)
{
	struct image *image = take_image(&rest);
	u32 id = fake_add_file(fake, rest);

	fake->files[id].is_stale = strstr(command, "-path");
	fake->files[id].hangs = strstr(command, "-hung");
	images_add_jitdump(&catalog.images, image, &(struct stackwell_mapping){ .file = id });
	finish_jobs();
}

static void add_user_sample(char *rest)
{
	const struct source *source = take_source(&rest);
	u64 offset = take_number(&rest);
	bool is_return = take_number(&rest);

	add_sample(location_in(source, offset, is_return), take_number(&rest));
}

static void add_caller(char *rest)
{
	const struct source *source = take_source(&rest);

	callers = writer_node(sink.writer, callers, location_in(source, take_number(&rest), true));
}

static void add_spread(char *rest)
{
	const struct source *source = take_source(&rest);
	u64 offset = take_number(&rest);
	u32 location = 0;

	for (u64 count = take_number(&rest); count; count--)
		location = location_in(source, offset++, false);
	add_sample(location, 0);
}

static size_t memory_in_use(void)
{
	return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes() :
							 mallinfo2().uordblks + mallinfo2().hblkhd;
}

static int obey(const char *command, char *rest)
{
	if (!strcmp(command, "file")) {
		add_file(rest);
	} else if (!strcmp(command, "process")) {
		add_process(rest);
	} else if (starts_with(command, "jitdump")) {
		add_jitdump(rest, command);
	} else if (!strcmp(command, "sample")) {
		add_user_sample(rest);
	} else if (!strcmp(command, "caller")) {
		add_caller(rest);
	} else if (!strcmp(command, "spread")) {
		add_spread(rest);
	} else if (!strcmp(command, "drop")) {
		take_image(&rest)->is_dropped = true;
	} else if (!strcmp(command, "flush")) {
		return sink_flush(&sink);
	} else if (!strcmp(command, "epoch")) {
		return sink_flush(&sink) ?: sink_next_epoch(&sink, now_ns());
	} else if (!strcmp(command, "sync")) {
		printf("%zu\n", (memory_in_use() + catalog.images.kept_bytes) >> 10);
		return fflush(stdout);
	} else {
		return fail("unknown command %s", command);
	}
	return 0;
}

int main(int argc, char **argv)
{
	const struct recording_event event = { "cpu-clock", true };
	const struct recording_info info = { .events = &event, .nr_events = 1 };
	int fd = argc > 1 ? open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644) : -1;
	char line[4096];
	int status = 0;

	if (fd < 0)
		return -fail("usage: name_addresses FILE");
	fake = fake_device_create();
	catalog_init(&catalog, &fake->sampler);
	sink_init(&sink, kernel_names_create(NULL, NULL), &catalog.images);
	if (sink_open(&sink, fd, argv[1], &info))
		return 1;
	sink.names_wait_ns = UINT64_MAX;
	while (!status && fgets(line, sizeof(line), stdin)) {
		char *rest = line;
		const char *command;

		line[strcspn(line, "\n")] = '\0';
		command = strsep(&rest, " ");
		status = obey(command, rest ?: "");
	}
	status |= sink_close(&sink, now_ns());
	images_print_hints(&catalog.images);
	catalog_end_workers(&catalog);
	vector_free(&sources);
	return status ? 1 : 0;
}

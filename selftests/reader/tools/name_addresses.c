// SPDX-License-Identifier: GPL-2.0
/*
 * name_addresses FILE [KALLSYMS [VMLINUX]]: records the addresses on standard input, named as
 * `stackwell record` names them, as samples. Sources are numbered from 0 as they are added, and
 * numbers are written as in C.
 *
 *   file PID PATH | vdso | process PID [TIME]     adds a source
 *   jitdump SOURCE PATH | jitdump-path SOURCE PATH    the second leaves it to the namer to open
 *   sample SOURCE OFFSET IS_RETURN TIME    a TIME of 0 is now
 *   caller SOURCE OFFSET                   of the next sample, from the root
 *   spread SOURCE OFFSET COUNT             meets that many offsets, and samples the last
 *   kernel ADDRESS | variable ADDRESS
 *   drop SOURCE | flush | epoch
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
#include "symbols/namer.h"

/* Only there under AddressSanitizer, whose allocator mallinfo2() does not see. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static struct namer *namer;
static struct writer *writer;
static VECTOR(struct code_source *) sources;
static u32 callers;

static u64 take_number(char **rest)
{
	u64 number = strtoull(*rest, rest, 0);

	*rest += **rest == ' ';
	return number;
}

static struct code_source *take_source(char **rest)
{
	return sources.items[take_number(rest)];
}

static void add_sample(u32 location, bool in_kernel, u64 time)
{
	u32 stack = location ? writer_node(writer, callers, location) : 0;
	struct sample sample = {
		.time = time ?: now_ns(),
		.weight = 1,
		.thread = writer_thread(writer, &(struct thread){ 1, 1, "app" }),
		.kernel_stack = in_kernel ? stack : 0,
		.user_stack = in_kernel ? 0 : stack,
		.kernel_end = in_kernel ? STACKWELL_END_WHOLE : STACKWELL_END_ABSENT,
		.user_end = in_kernel ? STACKWELL_END_ABSENT : STACKWELL_END_WHOLE,
	};

	writer_sample(writer, &sample);
	callers = 0;
}

static void add_file(char *rest)
{
	int pid = (int)take_number(&rest);
	int fd = open(rest, O_RDONLY);

	*vector_push(&sources) = namer_add_file(namer, fd, rest, pid, false);
	close(fd);
}

static void add_process(char *rest)
{
	int pid = (int)take_number(&rest);
	u64 run = sources.count + 1;

	if (*rest)
		namer_set_time(namer, take_number(&rest));
	*vector_push(&sources) = namer_add_process(namer, pid, run);
}

static void add_user_sample(char *rest)
{
	struct code_source *source = take_source(&rest);
	u64 offset = take_number(&rest);
	bool is_return = take_number(&rest);

	add_sample(namer_location(namer, writer, source, offset, is_return), false,
		   take_number(&rest));
}

static void add_caller(char *rest)
{
	struct code_source *source = take_source(&rest);

	callers = writer_node(writer, callers,
			      namer_location(namer, writer, source, take_number(&rest), true));
}

static void add_spread(char *rest)
{
	struct code_source *source = take_source(&rest);
	u64 offset = take_number(&rest);
	u32 location = 0;

	for (u64 count = take_number(&rest); count; count--)
		location = namer_location(namer, writer, source, offset++, false);
	add_sample(location, false, 0);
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
	} else if (!strcmp(command, "vdso")) {
		*vector_push(&sources) = namer_add_file(namer, -1, "[vdso]", 0, true);
	} else if (!strcmp(command, "process")) {
		add_process(rest);
	} else if (!strcmp(command, "jitdump")) {
		struct code_source *source = take_source(&rest);

		namer_add_jitdump(source, open(rest, O_RDONLY), rest);
	} else if (!strcmp(command, "jitdump-path")) {
		struct code_source *source = take_source(&rest);

		namer_add_jitdump(source, -1, rest);
	} else if (!strcmp(command, "sample")) {
		add_user_sample(rest);
	} else if (!strcmp(command, "caller")) {
		add_caller(rest);
	} else if (!strcmp(command, "spread")) {
		add_spread(rest);
	} else if (!strcmp(command, "kernel")) {
		add_sample(namer_kernel_location(namer, writer, take_number(&rest), false), true,
			   0);
	} else if (!strcmp(command, "variable")) {
		add_sample(namer_kernel_variable(namer, writer, take_number(&rest)), true, 0);
	} else if (!strcmp(command, "drop")) {
		namer_drop(namer, take_source(&rest));
	} else if (!strcmp(command, "flush")) {
		namer_flush(namer, writer, false);
		return writer_flush(writer);
	} else if (!strcmp(command, "epoch")) {
		namer_flush(namer, writer, false);
		namer_next_epoch(namer);
		return writer_next_epoch(writer, now_ns());
	} else if (!strcmp(command, "sync")) {
		printf("%zu\n", memory_in_use() >> 10);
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

	writer = fd < 0 ? NULL : writer_create(fd, argv[1], &info);
	if (!writer)
		return -fail("usage: name_addresses FILE [KALLSYMS [VMLINUX]]");
	namer = namer_create(&(struct namer_options){
		.kallsyms = argc > 2 && argv[2][0] ? argv[2] : NULL,
		.vmlinux = argc > 3 ? argv[3] : NULL,
	});
	while (!status && fgets(line, sizeof(line), stdin)) {
		char *rest = line;
		const char *command;

		line[strcspn(line, "\n")] = '\0';
		command = strsep(&rest, " ");
		namer_set_time(namer, now_ns());
		status = obey(command, rest ?: "");
	}
	namer_flush(namer, writer, true);
	status |= writer_finish(writer, now_ns());
	namer_print_hints(namer);
	namer_destroy(namer);
	vector_free(&sources);
	return status ? 1 : 0;
}

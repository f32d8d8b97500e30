// SPDX-License-Identifier: GPL-2.0
#include "views/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/message.h"

#define WRITE_SIZE (64UL * 1024)
#define DEFAULT_PAGER "command -v less >/dev/null || exec cat; less"

int output_parse_colour(struct output *output, const char *text)
{
	if (!text || !strcmp(text, "always"))
		output->colour_choice = COLOUR_ALWAYS;
	else if (!strcmp(text, "never"))
		output->colour_choice = COLOUR_NEVER;
	else if (!strcmp(text, "auto"))
		output->colour_choice = COLOUR_AUTO;
	else
		return fail("--color takes always, never or auto, not '%s'", text);
	return 0;
}

bool terminal_wants_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return (!refusal || !*refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

bool output_is_for_terminal(const struct output *output)
{
	return (!output->path || !strcmp(output->path, "-")) && isatty(STDOUT_FILENO);
}

static bool is_input(const char *path, const struct selection *selection)
{
	struct stat output, input;

	if (stat(path, &output) || !S_ISREG(output.st_mode))
		return false;
	for (size_t i = 0; i < selection->inputs.count; i++) {
		const char *name = selection->inputs.items[i];

		if (!(strcmp(name, "-") ? stat(name, &input) : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
			return true;
	}
	return false;
}

/* Returns a stream into the user's pager, or NULL where there is to be none. */
static FILE *start_pager(struct output *output)
{
	const char *pager = getenv("STACKWELL_PAGER") ?: getenv("PAGER") ?: DEFAULT_PAGER;
	posix_spawn_file_actions_t actions;
	char *script;
	int ends[2];

	if (!*pager || !strcmp(pager, "cat") || pipe2(ends, O_CLOEXEC))
		return NULL;
	/* The shell outlasts Ctrl-C, and shows the text itself where the pager is missing. */
	script = xasprintf("export LESS=\"${LESS-FRSX}\"; trap : INT; %s\n[ $? != 127 ] || cat",
			   pager);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	if (posix_spawn(&output->pager, "/bin/sh", &actions, NULL,
			(char *[]){ "sh", "-c", script, NULL }, environ))
		output->pager = 0;
	posix_spawn_file_actions_destroy(&actions);
	free(script);
	close(ends[0]);
	if (output->pager)
		return fdopen(ends[1], "w");
	close(ends[1]);
	return NULL;
}

/* Unlike SIG_IGN, a handler is not passed on to a command that is being profiled. */
static void do_nothing(int signal)
{
	(void)signal;
}

static int start_gzip(struct output *output)
{
	const int gzip_header = 16, memory_level = 8;

	output->gzip = xcalloc(1, sizeof(*output->gzip));
	if (deflateInit2(output->gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + gzip_header,
			 memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
		return fail("cannot start compressing: out of memory");
	return 0;
}

int output_open(struct output *output, const struct selection *selection)
{
	if (output->path && !strcmp(output->path, "-"))
		output->path = NULL;
	if (output->path) {
		if (is_input(output->path, selection))
			return fail("%s is the recording itself; give -o another name",
				    output->path);
		output->file = fopen(output->path, "we");
		if (!output->file)
			return fail("cannot write %s: %m", output->path);
	} else {
		output->is_terminal = isatty(STDOUT_FILENO);
		if (output->is_terminal && output->wants_pager)
			output->file = start_pager(output);
		output->file = output->file ?: stdout;
	}
	if (output->colour_choice == COLOUR_AUTO)
		output->has_colour = output->is_terminal && terminal_wants_colour();
	else
		output->has_colour = output->colour_choice == COLOUR_ALWAYS;
	signal(SIGPIPE, do_nothing);
	/* Ctrl-C is the pager's, or the shell would take the terminal back from under it. */
	if (output->pager)
		signal(SIGINT, do_nothing);
	return output->wants_gzip ? start_gzip(output) : 0;
}

static void write_plain(struct output *output, const void *bytes, size_t size)
{
	if (!output->error && size && fwrite(bytes, 1, size, output->file) != size)
		output->error = errno ?: EIO;
}

static void write_compressed(struct output *output, const void *bytes, size_t size, int flush)
{
	z_stream *stream = output->gzip;
	u8 buffer[WRITE_SIZE];

	stream->next_in = bytes;
	stream->avail_in = size;
	do {
		stream->next_out = buffer;
		stream->avail_out = sizeof(buffer);
		deflate(stream, flush);
		write_plain(output, buffer, sizeof(buffer) - stream->avail_out);
	} while (!stream->avail_out);
}

bool output_write(struct output *output, const void *bytes, size_t size)
{
	if (output->gzip)
		write_compressed(output, bytes, size, Z_NO_FLUSH);
	else
		write_plain(output, bytes, size);
	return !output->error;
}

bool output_text(struct output *output, struct buffer *text)
{
	size_t size = text->count;

	text->count = 0;
	return output_write(output, text->items, size);
}

bool output_if_full(struct output *output, struct buffer *text)
{
	return text->count < WRITE_SIZE ? !output->error : output_text(output, text);
}

bool output_flush(struct output *output)
{
	if (!output->error && fflush(output->file))
		output->error = errno;
	return !output->error;
}

int output_close(struct output *output)
{
	if (!output->file)
		return 0;
	if (output->gzip) {
		write_compressed(output, NULL, 0, Z_FINISH);
		deflateEnd(output->gzip);
		free(output->gzip);
		output->gzip = NULL;
	}
	output_flush(output);
	if (output->file != stdout && fclose(output->file) && !output->error)
		output->error = errno;
	output->file = NULL;
	if (output->pager)
		waitpid(output->pager, NULL, 0);
	if (!output->error || output->error == EPIPE)
		return 0;
	return fail("cannot write %s: %s", output->path ?: "the output", strerror(output->error));
}

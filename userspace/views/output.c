// SPDX-License-Identifier: GPL-2.0
#include "views/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/message.h"
#include "base/safe_open.h"
#include "profile/input.h"

#define WRITE_SIZE (64UL * 1024)
/* Modes of gzopen(). */
#define GZIP_FASTEST "we1"
#define GZIP_OFF "weT"
#define DEFAULT_PAGER "command -v less >/dev/null || exec cat; less"

bool terminal_wants_colour(void)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return (!refusal || !*refusal) && terminal && strcmp(terminal, "dumb") != 0;
}

bool output_is_for_terminal(const struct output *output)
{
	return (!output->path || !strcmp(output->path, "-")) && isatty(STDOUT_FILENO);
}

bool output_wants_colour(const struct output *output)
{
	if (output->colour_choice == COLOUR_AUTO)
		return output_is_for_terminal(output) && terminal_wants_colour();
	return output->colour_choice == COLOUR_ALWAYS;
}

static bool is_input(const char *path, const struct selection *selection)
{
	AUTO_FREE char *copy = xstrdup(path);
	struct stat output, folder, input;

	if (stat(path, &output) || !S_ISREG(output.st_mode) || stat(dirname(copy), &folder))
		return false;
	for (size_t i = 0; i < selection->inputs.count; i++) {
		const char *name = selection->inputs.items[i];

		if (!(strcmp(name, "-") ? stat(name, &input) : fstat(STDIN_FILENO, &input)) &&
		    (is_same_file(&input, &output) ||
		     (is_same_file(&input, &folder) && is_recording(path))))
			return true;
	}
	return false;
}

/* Returns a stream into the user's pager, or NULL where there is to be none. */
static FILE *start_pager(void)
{
	const char *pager = getenv("STACKWELL_PAGER") ?: getenv("PAGER") ?: DEFAULT_PAGER;
	AUTO_FREE char *script = NULL;

	if (!*pager || !strcmp(pager, "cat"))
		return NULL;
	/* The shell outlasts Ctrl-C, and shows the text itself where the pager is missing. */
	script = xasprintf("export LESS=\"${LESS-FRSX}\"; trap : INT; %s\n[ $? != 127 ] || cat",
			   pager);
	return popen(script, "we");
}

/* Unlike SIG_IGN, a handler is not passed on to a command that is being profiled. */
static void do_nothing(int signal)
{
	(void)signal;
}

/* zlib closes what it is given. The copy must not stand in for a closed standard error. */
static int copy_descriptor(FILE *stream)
{
	return fcntl(fileno(stream), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int output_open(struct output *output, const struct selection *selection)
{
	const char *mode = output->wants_gzip ? GZIP_FASTEST : GZIP_OFF;

	if (output->path && !strcmp(output->path, "-"))
		output->path = NULL;
	if (output->path && is_input(output->path, selection))
		return fail("%s is the recording itself; give -o another name", output->path);
	if (output_is_for_terminal(output) && output->wants_pager)
		output->pager = start_pager();
	if (output->path)
		output->file = gzopen(output->path, mode);
	else
		output->file = gzdopen(copy_descriptor(output->pager ?: stdout), mode);
	if (!output->file)
		return fail("cannot write %s: %m", output->path ?: "the output");
	output->has_colour = output_wants_colour(output);
	signal(SIGPIPE, do_nothing);
	/* Ctrl-C is the pager's, or the shell would take the terminal back from under it. */
	if (output->pager)
		signal(SIGINT, do_nothing);
	return 0;
}

bool output_text(struct output *output, struct buffer *text)
{
	if (!output->error && gzfwrite(text->items, 1, text->count, output->file) != text->count)
		output->error = errno ?: EIO;
	text->count = 0;
	return !output->error;
}

bool output_if_full(struct output *output)
{
	return output->text.count < WRITE_SIZE ? !output->error :
						 output_text(output, &output->text);
}

bool output_flush(struct output *output)
{
	if (output_text(output, &output->text) && gzflush(output->file, Z_SYNC_FLUSH) != Z_OK)
		output->error = errno ?: EIO;
	return !output->error;
}

int output_close(struct output *output)
{
	if (output->file) {
		output_text(output, &output->text);
		if (gzclose(output->file) != Z_OK && !output->error)
			output->error = errno ?: EIO;
	}
	if (output->pager)
		pclose(output->pager);
	if (!output->error || output->error == EPIPE)
		return 0;
	return fail("cannot write %s: %s", output->path ?: "the output", strerror(output->error));
}

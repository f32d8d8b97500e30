// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <stdint.h>

#include "base/message.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "cli/options/otlp.h"
#include "push/http.h"
#include "push/push.h"

/* Half of what Pyroscope takes in a burst by default. The collector takes 20 MiB. */
#define DEFAULT_MAX_SIZE (1 << 20)
#define DEFAULT_PATIENCE_NS (60 * NSEC_PER_SEC)

static struct push push = {
	.max_size = DEFAULT_MAX_SIZE,
	.patience_ns = DEFAULT_PATIENCE_NS,
	.selection = &the_selection,
	.otlp = &the_otlp,
};
static const char *url, *state;
static bool has_patience;

static int take_header(const char *line)
{
	return endpoint_add_header(&push.endpoint, line);
}

static int take_header_file(const char *path)
{
	return endpoint_add_header_file(&push.endpoint, path);
}

static int take_max_size(const char *text)
{
	if (parse_size("--max-size", text, &push.max_size))
		return -1;
	if (push.max_size < MIN_REQUEST_SIZE || push.max_size > 1 << 30)
		return fail("--max-size takes from 1K to 1G, not '%s'", text);
	return 0;
}

static int take_patience(const char *text)
{
	has_patience = true;
	return parse_duration("--retry-for", text, NSEC_PER_SEC, &push.patience_ns);
}

static const struct cli_option options[] = {
	{ "otlp", 0, "URL", "the receiver, as https://HOST:4318 (OTEL_EXPORTER_OTLP_ENDPOINT)",
	  .text = &url },
	{ "follow", 0, NULL, "stay, and send each new piece", .set = &push.follows },
	{ "header", 0, "NAME=VALUE", "an HTTP header, which other users can see; may be repeated",
	  .take = take_header },
	{ "header-file", 0, "FILE", "headers that are secret, one to a line",
	  .take = take_header_file },
	{ "state", 0, "DIR", "where to note what is sent (~/.local/state/stackwell/push)",
	  .text = &state },
	{ "retry-for", 0, "TIME",
	  "stop if a request has failed for so long (1m; no end with --follow)",
	  .take = take_patience },
	{ "max-size", 0, "SIZE", "of a request, before gzip (1M)", .take = take_max_size },
	{ "no-fold-recursion", 0, NULL, "send every frame, up to --max-depth",
	  .choice = &the_selection.folding, .value = FOLD_OFF },
	{ "lines", 0, NULL, "add source files and lines, from the programs on this machine",
	  .set = &the_selection.resolver.lines },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "push",
	.usage = "usage: stackwell push --otlp URL [--follow] [OPTION...] FOLDER\n"
		 "\n"
		 "Sends the pieces of a rotated recording that it has not sent yet, as\n"
		 "OpenTelemetry profiles over HTTP. It does not run as root.\n"
		 "\n",
	.tables = { options, otlp_table },
	.examples =
		"\nExamples:\n"
		"  stackwell push --otlp http://localhost:4318 /var/lib/stackwell\n"
		"  stackwell push --otlp https://otel.example.com --header-file token --follow day/\n",
};

static int check_folder(const char *folder)
{
	DIR *entries = opendir(folder);

	if (entries)
		return closedir(entries);
	if (errno == ENOTDIR)
		return fail(
			"%s is no folder; `stackwell export --format otlp` converts one recording",
			folder);
	return fail("cannot read %s: %m%s", folder,
		    errno == EACCES ? "; the service's folder is for the group stackwell" : "");
}

/* Words too many are not shown: they may be the rest of a header that lacks its quotes. */
static int prepare(char **rest)
{
	if (!geteuid())
		return fail(
			"push uses the network, so it does not run as root; run it as a user who can read the folder");
	if (!rest[0] || rest[1])
		return fail("push takes one folder, the one with the pieces");
	push.folder = rest[0];
	if (push.follows && !has_patience)
		push.patience_ns = UINT64_MAX;
	if (endpoint_finish(&push.endpoint, url) || otlp_options_finish() ||
	    check_folder(push.folder) || http_init(&push.endpoint))
		return -1;
	return ledger_open(&push.ledger, state, push.folder);
}

static int run_push(void)
{
	static const int statuses[] = {
		[PUSH_COMPLETE] = EXIT_SUCCESS,
		[PUSH_INCOMPLETE] = EXIT_FAILURE,
		[PUSH_BAD_SETTINGS] = EXIT_USAGE,
	};

	return statuses[push_folder(&push)];
}

COMMAND(push, .summary = "send a folder's pieces to an OpenTelemetry collector", .run = run_push);

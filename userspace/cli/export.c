// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/message.h"
#include "base/parse.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "profile/recursion.h"
#include "views/firefox.h"
#include "views/flamegraph.h"
#include "views/folded.h"
#include "views/pprof.h"

#define FORMAT_NAMES "folded, flamegraph, pprof or firefox"
#define BY_THREAD (GROUP_COMM | GROUP_PID | GROUP_TID)

static const char help[] =
	"usage: stackwell export --format FORMAT [-i FILE] [-o FILE] [OPTION...]\n"
	"\n"
	"Writes a recording in another format.\n"
	"\n"
	"  -f, --format FORMAT      folded      a line for each stack, as flamegraph.pl reads\n"
	"                           flamegraph  one HTML file that needs no network\n"
	"                           pprof       for `go tool pprof`\n"
	"                           firefox     for the Firefox Profiler, with a timeline\n" INPUT_HELP
	"  -o, --output FILE        write there; compressed if the name ends in .gz\n"
	"      --title TEXT         the flame graph's title (the recorded command)\n";

static const char examples[] =
	"\nExamples:\n"
	"  stackwell export --format flamegraph -o app.html\n"
	"  stackwell export --format folded --fold-recursion --comm app\n"
	"  stackwell export --format pprof -i monday.data -i tuesday.data -o app.pb.gz\n"
	"  stackwell export --format firefox --show wall -o app.json.gz\n";

struct export;

struct format {
	const char *name;
	void (*write)(struct export *export);
	enum frame_detail detail;
	unsigned int grouping;
	bool has_timeline;
	bool is_compressed;
	bool has_lines;
};

struct export
{
	const struct format *format;
	const char *title;
	struct selection selection;
	struct output output;
	struct profile profile;
	struct timeline timeline;
};

static void fold_if_asked(struct export *export)
{
	if (selection_folds(&export->selection, false))
		timeline_fold(&export->timeline, &export->profile);
}

static void write_folded(struct export *export)
{
	fold_if_asked(export);
	folded_write(&export->profile, &export->output);
}

static void write_flamegraph(struct export *export)
{
	struct flamegraph_options options = { .title = export->title };
	struct buffer description = { 0 };

	summary_describe(&export->profile.stream.summary, "", &description);
	options.description = text_string(&description);
	flamegraph_write(&options, &export->profile, &export->output);
	vector_free(&description);
}

static void write_pprof(struct export *export)
{
	if (selection_folds(&export->selection, false))
		call_sites_merge(&export->profile.tree, &export->profile.frames, NULL, 0);
	fold_if_asked(export);
	pprof_write(&export->profile, &export->output);
}

static void write_firefox(struct export *export)
{
	fold_if_asked(export);
	firefox_write(&export->profile, &export->timeline, &export->output);
}

static const struct format formats[] = {
	{ "folded", write_folded, DETAIL_NAME, .grouping = GROUP_COMM },
	{ "flamegraph", write_flamegraph, DETAIL_FUNCTION, .grouping = GROUP_COMM },
	{ "pprof", write_pprof, DETAIL_ADDRESS, BY_THREAD, .is_compressed = true,
	  .has_lines = true },
	{ "firefox", write_firefox, DETAIL_FUNCTION, BY_THREAD, .has_timeline = true },
};

static int parse_format(struct export *export, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(name, formats[i].name)) {
			export->format = &formats[i];
			return 0;
		}
	}
	return fail("--format takes " FORMAT_NAMES ", not '%s'", name);
}

static int finish_options(struct export *export, char **rest)
{
	const char *suffix = strrchr(export->output.path ?: "", '.');

	if (!export->format)
		return fail("export needs --format " FORMAT_NAMES);
	if (export->format->write != write_folded && output_is_for_terminal(&export->output))
		return fail("--format %s is not for a terminal; name a file with -o",
			    export->format->name);
	export->output.wants_gzip =
		export->format->is_compressed || (suffix && !strcmp(suffix, ".gz"));
	export->selection.resolver.lines |= export->format->has_lines;
	return selection_finish(&export->selection, "export", rest);
}

/* Returns the exit status, or GO_ON. */
static int parse_options(struct export *export, int argc, char **argv)
{
	enum {
		OPTION_TITLE = FIRST_OWN_OPTION
	};
	static const struct option options[] = {
		SELECTION_LONG_OPTIONS,
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ "title", required_argument, NULL, OPTION_TITLE },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = next_option("export", argc, argv, "f:o:h" SELECTION_SHORT_OPTIONS,
				     options)) != -1) {
		if (option == 'h')
			return printf("%s%s%s", help, selection_help, examples) < 0;
		if (option == 'o')
			export->output.path = optarg;
		else if (option == OPTION_TITLE)
			export->title = optarg;
		else if (option == 'f' ? parse_format(export, optarg) :
					 selection_take_option(&export->selection, option, optarg))
			return EXIT_USAGE;
	}
	return finish_options(export, argv + optind) ? EXIT_USAGE : GO_ON;
}

/* The output is opened last, so that a bad recording does not cost an earlier export. */
static int export_profile(struct export *export)
{
	const struct format *format = export->format;
	struct profile *profile = &export->profile;

	if (profile_init(profile, &export->selection, format->detail, format->grouping) ||
	    (format->has_timeline ? timeline_load(&export->timeline, profile) :
				    profile_load(profile)) ||
	    output_open(&export->output, &export->selection))
		return -1;
	stream_explain_emptiness(&profile->stream);
	stream_note_other_events(&profile->stream);
	format->write(export);
	return 0;
}

static int run(int argc, char **argv)
{
	struct export export = { 0 };
	int status = parse_options(&export, argc, argv);

	if (status == GO_ON) {
		status = -export_profile(&export);
		status |= -output_close(&export.output);
		profile_deinit(&export.profile);
		vector_free(&export.timeline.moments);
	}
	selection_free(&export.selection);
	return status;
}

COMMAND(export, .summary = "write a flame graph, or folded, pprof or Firefox Profiler files",
	.run = run);

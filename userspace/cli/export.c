// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cli/view.h"
#include "profile/recursion.h"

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

enum format {
	NO_FORMAT,
	FOLDED,
	FLAMEGRAPH,
	PPROF,
	FIREFOX,
};

static const struct {
	const char *name;
	enum frame_detail detail;
	unsigned int grouping;
} formats[] = {
	[FOLDED] = { "folded", DETAIL_NAME, GROUP_COMM },
	[FLAMEGRAPH] = { "flamegraph", DETAIL_FUNCTION, GROUP_COMM },
	[PPROF] = { "pprof", DETAIL_ADDRESS, BY_THREAD },
	[FIREFOX] = { "firefox", DETAIL_FUNCTION, BY_THREAD },
};

struct request {
	struct view view;
	enum format format;
	const char *title;
	struct timeline timeline; /* empty but for FIREFOX */
};

static int parse_format(struct request *request, const char *name)
{
	for (request->format = FOLDED; request->format <= FIREFOX; request->format++) {
		if (!strcmp(name, formats[request->format].name))
			return 0;
	}
	return fail("--format takes " FORMAT_NAMES ", not '%s'", name);
}

static int finish_options(struct view *view, enum format format, char **rest)
{
	const char *path = view->output.path ?: "";

	if (format == NO_FORMAT)
		return fail("export needs --format " FORMAT_NAMES);
	if (format != FOLDED && output_is_for_terminal(&view->output))
		return fail("--format %s is not for a terminal; name a file with -o",
			    formats[format].name);
	view->output.wants_gzip = format == PPROF || ends_with(path, strlen(path), ".gz");
	view->selection.resolver.lines |= format == PPROF;
	return selection_finish(&view->selection, "export", rest);
}

/* Returns the exit status, or GO_ON. */
static int parse_options(struct request *request, int argc, char **argv)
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
		if (option == OPTION_TITLE)
			request->title = optarg;
		else if (option == 'f' ? parse_format(request, optarg) :
					 view_parse_option(&request->view, option))
			return EXIT_USAGE;
	}
	return finish_options(&request->view, request->format, argv + optind) ? EXIT_USAGE : GO_ON;
}

/* The output is opened last, so that a bad recording does not cost an earlier export. */
static int export_profile(struct request *request)
{
	struct view *view = &request->view;
	struct profile *profile = &view->profile;
	enum format format = request->format;

	if (profile_init(profile, &view->selection, formats[format].detail,
			 formats[format].grouping) ||
	    (format == FIREFOX ? timeline_load(&request->timeline, profile) :
				 profile_load(profile)) ||
	    output_open(&view->output, &view->selection))
		return -1;
	stream_explain_emptiness(&profile->stream);
	stream_note_other_events(&profile->stream);
	/* A flame graph has both forms. */
	if (format != FLAMEGRAPH && selection_folds(&view->selection, false)) {
		if (formats[format].detail == DETAIL_ADDRESS)
			call_sites_merge(&profile->tree, &profile->frames);
		timeline_fold(&request->timeline, profile);
	}
	if (format == FOLDED)
		folded_write(profile, &view->output);
	else if (format == FLAMEGRAPH)
		flamegraph_write(profile, request->title, NULL, &view->output);
	else if (format == PPROF)
		pprof_write(profile, &view->output);
	else
		firefox_write(profile, &request->timeline, &view->output);
	return 0;
}

static int run(int argc, char **argv)
{
	struct request request = { 0 };
	int status = parse_options(&request, argc, argv);

	if (status == GO_ON)
		status = -export_profile(&request);
	vector_free(&request.timeline.moments);
	return view_end(&request.view, status);
}

COMMAND(export, .summary = "write a flame graph, or folded, pprof or Firefox Profiler files",
	.run = run);

// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <string.h>

#include "cli/options/otlp.h"
#include "cli/view.h"
#include "profile/depth_limit.h"
#include "profile/recursion.h"

#define FORMAT_NAMES "folded, flamegraph, svg, pprof, otlp, perf or firefox"
#define BY_THREAD (GROUP_COMM | GROUP_PID | GROUP_TID)

enum format {
	NO_FORMAT,
	FOLDED,
	FLAMEGRAPH,
	SVG,
	PPROF,
	OTLP,
	PERF,
	FIREFOX,
};

static const struct {
	const char *name;
	enum frame_detail detail;
	unsigned int grouping;
} formats[] = {
	[FOLDED] = { "folded", DETAIL_NAME, GROUP_COMM },
	[FLAMEGRAPH] = { "flamegraph", DETAIL_FUNCTION, GROUP_COMM },
	[SVG] = { "svg", DETAIL_FUNCTION, GROUP_COMM },
	[PERF] = { "perf", DETAIL_FUNCTION, BY_THREAD },
	[PPROF] = { "pprof", DETAIL_ADDRESS, BY_THREAD | GROUP_CGROUP },
	[OTLP] = { .name = "otlp" },
	[FIREFOX] = { "firefox", DETAIL_FUNCTION, BY_THREAD },
};

static enum format format;
static const char *title;
static bool for_store;
static struct timeline timeline; /* empty but for PERF and FIREFOX */
static struct activity activity;

static int take_format(const char *name)
{
	for (format = FOLDED; format <= FIREFOX; format++) {
		if (!strcmp(name, formats[format].name))
			return 0;
	}
	return fail("--format takes " FORMAT_NAMES ", not '%s'", name);
}

static const struct cli_option options[] = {
	{ "format", 'f', "FORMAT",
	  "folded      a line for each stack, as flamegraph.pl reads\n"
	  "flamegraph  one HTML file that needs no network\n"
	  "svg         a flame graph as a picture, for a ticket\n"
	  "pprof       for `go tool pprof`\n"
	  "otlp        a request for an OpenTelemetry collector\n"
	  "perf        for `perf report` and hotspot; names go to FILE.symbols/\n"
	  "firefox     for the Firefox Profiler, with a timeline",
	  .take = take_format },
	INPUT_OPTION,
	{ "output", 'o', "FILE", "write there; compressed if the name ends in .gz",
	  .text = &view.output.path },
	{ "sort", 's', "KEY[,KEY]",
	  "in folded, flamegraph and svg, the frames that stacks begin with (comm):\n"
	  "comm, thread, pid, tid, cpu, cgroup, state, caller, field:NAME",
	  .take = take_sort },
	{ "title", 0, "TEXT", "the flame graph's title (the recorded command)", .text = &title },
	{ "for-store", 0, NULL, "pprof by Pyroscope's rules: folded, cut, respelled, and not idle",
	  .set = &for_store },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "export",
	.usage = "usage: stackwell export --format FORMAT [-i FILE] [-o FILE] [OPTION...]\n"
		 "\n"
		 "Writes a recording in another format.\n"
		 "\n",
	.tables = { options, otlp_table, selection_table },
	.examples =
		"\nExamples:\n"
		"  stackwell export --format flamegraph -o app.html\n"
		"  stackwell export --format folded --fold-recursion --comm app\n"
		"  stackwell export --format flamegraph --sort cgroup,comm -o services.html\n"
		"  stackwell export --format pprof -i monday.data -i tuesday.data -o app.pb.gz\n"
		"  stackwell export --format firefox --show wall -o app.json.gz\n",
};

static int prepare_for_stores(void)
{
	if (the_otlp.labels.count && format != OTLP)
		return fail("--label is for otlp");
	if ((the_otlp.max_depth || for_store) && format != OTLP && format != PPROF)
		return fail("%s is for otlp and pprof", for_store ? "--for-store" : "--max-depth");
	the_selection.without_idle |= for_store && format == PPROF;
	if (for_store)
		the_otlp.max_depth = the_otlp.max_depth ?: DEPTH_LIMIT_OF_STORES;
	return format == OTLP ? otlp_options_finish() : 0;
}

static int prepare(char **rest)
{
	const char *path = view.output.path ?: "";
	struct columns *roots = &view.table.columns;

	if (format == NO_FORMAT)
		return fail("export needs --format " FORMAT_NAMES);
	if (format == PERF && (!*path || !strcmp(path, "-")))
		return fail(
			"--format perf needs -o FILE, since its names go to the folder FILE.symbols");
	if (format != FOLDED && output_is_for_terminal(&view.output))
		return fail("--format %s is not for a terminal; name a file with -o",
			    formats[format].name);
	if (roots->count && format > SVG)
		return fail("--sort is for folded, flamegraph and svg");
	if (roots->keys & FRAME_KEYS)
		return fail(
			"export's --sort groups whole stacks, so it takes no dso, symbol, symoff or srcline");
	if (roots->count)
		columns_finish(roots, NULL, &the_selection);
	view.output.wants_pager = false;
	view.output.wants_gzip = format == PPROF || ends_with(path, strlen(path), ".gz");
	the_selection.resolver.lines |= format == PPROF;
	if (format == FOLDED || format == PPROF)
		the_selection.frames = the_selection.frames ?: FRAMES_ALL;
	return prepare_for_stores() ?: selection_finish("export", rest);
}

/* This comes after loading, so that a bad recording does not cost an earlier export. */
static int open_output(void)
{
	if (output_open(&view.output, &the_selection))
		return -1;
	stream_explain_emptiness(&view.profile.stream);
	stream_note_other_events(&view.profile.stream);
	return 0;
}

static int export_otlp(void)
{
	static struct otlp otlp;

	if (otlp_load(&otlp, &view.profile, &the_selection, &the_otlp, true) || open_output())
		return -1;
	otlp_encode(&otlp, 0, SIZE_MAX, SIZE_MAX, &view.output.text);
	return 0;
}

static int load(struct profile *profile)
{
	if (format == PERF || format == FIREFOX)
		return timeline_load(&timeline, profile);
	return format == FLAMEGRAPH ? activity_load(&activity, profile) : profile_load(profile);
}

static int export_profile(void)
{
	const struct columns *roots = &view.table.columns;
	struct profile *profile = &view.profile;

	if (format == OTLP)
		return export_otlp();
	if (profile_init(profile, &the_selection, formats[format].detail,
			 roots->keys ?: formats[format].grouping))
		return -1;
	profile->groups.levels = roots->order;
	profile->groups.nr_levels = roots->count;
	if (load(profile) || open_output())
		return -1;
	/* A flame graph has both forms. */
	if (format != FLAMEGRAPH && selection_folds(&the_selection, format == SVG || for_store)) {
		if (formats[format].detail == DETAIL_ADDRESS)
			call_sites_merge(&profile->tree, &profile->frames);
		timeline_fold(&timeline, profile);
	}
	if (the_otlp.max_depth)
		depth_limit_apply(&profile->tree, &profile->frames, the_otlp.max_depth);
	if (format == FOLDED)
		folded_write(profile, &view.output);
	else if (format == FLAMEGRAPH)
		flamegraph_write(profile, &activity, title, NULL, false, &view.output);
	else if (format == SVG)
		svg_write(profile, title, &view.output);
	else if (format == PERF)
		return perf_data_write(profile, &timeline, &view.output);
	else if (format == PPROF)
		pprof_write(profile, for_store, &view.output);
	else
		firefox_write(profile, &timeline, &view.output);
	return 0;
}

COMMAND(export, .summary = "write a flame graph, or folded, pprof, OTLP, perf or Firefox files",
	.show = export_profile);

// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/view.h"

static const char help[] =
	"usage: stackwell top [TARGET] [SAMPLING] [OPTION...] [-- COMMAND...]\n"
	"       stackwell top -i FILE [OPTION...]\n"
	"\n"
	"Shows the table of `stackwell report` live, by default for all CPUs; or browses a recording.\n"
	"\n" INPUT_HELP SORT_HELP "  -d, --delay SECONDS      between updates (1)\n"
	"      --cumulative         keep all samples; otherwise they fade by an eighth at each update\n"
	"      --children           begin sorted by Children, not by Self\n"
	"      --percent-limit P    leave out rows under P percent\n"
	"\n"
	"Keys: arrows, Enter  move, open and close   c, e  callers or callees of a row\n"
	"      s  sort by Self, name or Children     /  search; Esc clears it\n"
	"      p  pause                              r  fold or unfold recursion\n"
	"      z  forget the samples so far          <, >  scroll long names      q  quit\n";

static const char examples[] = "\nExamples:\n"
			       "  sudo stackwell top\n"
			       "  sudo stackwell top -p 1234 --children\n"
			       "  sudo stackwell top -G system.slice --show off-cpu\n"
			       "  stackwell top -i stackwell.data\n";

enum {
	OPTION_CUMULATIVE = FIRST_OWN_OPTION,
};

struct request {
	struct view view;
	u64 delay_ns;
	bool is_cumulative;
};

static int parse_option(struct request *request, int option)
{
	switch (option) {
	case 'd':
		if (parse_duration("--delay", optarg, NSEC_PER_SEC, &request->delay_ns))
			return -1;
		return request->delay_ns ? 0 : fail("--delay must be more than 0");
	case OPTION_CUMULATIVE:
		request->is_cumulative = true;
		return 0;
	default:
		return watch_parse_option(&request->view, option);
	}
}

/* Returns the exit status, or GO_ON. */
static int parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		WATCH_LONG_OPTIONS,
		{ "delay", required_argument, NULL, 'd' },
		{ "cumulative", no_argument, NULL, OPTION_CUMULATIVE },
		{ "children", no_argument, NULL, VIEW_CHILDREN },
		{ "no-children", no_argument, NULL, VIEW_NO_CHILDREN },
		{ "percent-limit", required_argument, NULL, VIEW_PERCENT_LIMIT },
		{ "sort", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = next_option("top", argc, argv, "+d:s:h" WATCH_SHORT_OPTIONS, options)) !=
	       -1) {
		if (option == 'h')
			return watch_print_help(help, examples);
		if (parse_option(request, option))
			return EXIT_USAGE;
	}
	request->view.sampling.quiet = true;
	if (watch_finish(&request->view, "top", argv + optind, true))
		return EXIT_USAGE;
	if (isatty(STDOUT_FILENO))
		return GO_ON;
	fail("top needs a terminal; `stackwell report` and `stackwell dump` do not");
	return EXIT_USAGE;
}

static int top(struct request *request)
{
	struct view *view = &request->view;
	/* A pipe is a recording that is being made. */
	bool grows = view->is_live || !can_be_read_again(view->selection.inputs.items[0]);
	struct feed feed = { .profile = &view->profile, .fades = grows && !request->is_cumulative };

	columns_finish(&view->table.columns, "comm,dso,symbol", &view->selection);
	if (profile_init(&view->profile, &view->selection, DETAIL_FUNCTION,
			 view->table.columns.keys & ~FRAME_KEYS) ||
	    watch_start(view))
		return -1;
	return top_run(&feed, &view->table, request->delay_ns,
		       view->sampling.target.duration_ns != 0);
}

static int run(int argc, char **argv)
{
	struct request request = { .delay_ns = NSEC_PER_SEC };
	int status = parse_options(&request, argc, argv);

	return view_end(&request.view, status == GO_ON ? -top(&request) : status);
}

COMMAND(top, .summary = "watch where the time goes, live", .run = run);

// SPDX-License-Identifier: GPL-2.0
#include "views/top.h"

#include "base/message.h"
#include "base/parse.h"
#include "cli/command.h"
#include "cli/watch.h"
#include "views/terminal.h"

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
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
};

struct request {
	struct watch watch;
	struct outline outline;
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
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		request->outline.order =
			option == OPTION_CHILDREN ? ORDER_BY_CHILDREN : ORDER_BY_SELF;
		return 0;
	case OPTION_PERCENT_LIMIT:
		return parse_percent("--percent-limit", optarg, &request->outline.percent_limit);
	case 's':
		return columns_parse(&request->outline.columns, optarg);
	default:
		return watch_parse_option(&request->watch, option, optarg);
	}
}

/* Returns the exit status, or GO_ON. */
static int parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		WATCH_LONG_OPTIONS,
		{ "delay", required_argument, NULL, 'd' },
		{ "cumulative", no_argument, NULL, OPTION_CUMULATIVE },
		{ "children", no_argument, NULL, OPTION_CHILDREN },
		{ "no-children", no_argument, NULL, OPTION_NO_CHILDREN },
		{ "percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT },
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
	request->watch.sampling.quiet = true;
	if (watch_finish(&request->watch, "top", argv + optind, true) || terminal_check())
		return EXIT_USAGE;
	columns_finish(&request->outline.columns, "comm,dso,symbol", &request->watch.selection);
	request->outline.folds = selection_folds(&request->watch.selection, true);
	return GO_ON;
}

static int top(struct request *request)
{
	struct watch *watch = &request->watch;
	struct profile profile;
	struct feed feed = {
		.profile = &profile,
		.fades = !request->is_cumulative && watch->is_live,
	};
	int result = profile_init(&profile, &watch->selection, DETAIL_FUNCTION,
				  request->outline.columns.keys & ~FRAME_KEYS);

	/* A pipe is a recording that is being made. */
	if (!watch->is_live && !can_be_read_again(watch->selection.inputs.items[0]))
		feed.fades = !request->is_cumulative;
	result = result ?: watch_start(watch, &profile.stream);
	if (!result)
		result = top_run(&feed, &request->outline, request->delay_ns,
				 watch->sampling.target.duration_ns != 0);
	outline_free(&request->outline);
	profile_deinit(&profile);
	return watch_stop(watch) ?: -result;
}

static int run(int argc, char **argv)
{
	struct request request = { .outline.order = ORDER_BY_SELF, .delay_ns = NSEC_PER_SEC };
	int status = parse_options(&request, argc, argv);

	if (status == GO_ON)
		status = top(&request);
	watch_free(&request.watch);
	return status;
}

COMMAND(top, .summary = "watch where the time goes, live", .run = run);

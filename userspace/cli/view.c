// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

int view_parse_option(struct view *view, int option)
{
	switch (option) {
	case 'o':
		view->output.path = optarg;
		return 0;
	case VIEW_STDIO:
		view->output.wants_pager = false;
		return 0;
	case VIEW_COLOUR:
		return output_parse_colour(&view->output, optarg);
	case 's':
		return columns_parse(&view->table.columns, optarg);
	case VIEW_CHILDREN:
	case VIEW_NO_CHILDREN:
		view->table.with_children = option == VIEW_CHILDREN;
		return 0;
	case VIEW_PERCENT_LIMIT:
		return parse_percent("--percent-limit", optarg, &view->table.percent_limit);
	default:
		return selection_parse_option(&view->selection, option, optarg);
	}
}

int view_end(struct view *view, int status)
{
	/* This closes the pipe that a live recorder may be waiting to write to. */
	profile_deinit(&view->profile);
	if (output_close(&view->output))
		status = EXIT_FAILURE;
	if (view->live)
		status = live_finish(view->live) ?: status;
	selection_free(&view->selection);
	sampling_options_free(&view->sampling);
	vector_free(&view->deferred);
	return status;
}

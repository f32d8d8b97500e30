// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

struct view view = { .output.wants_pager = true };

int take_sort(const char *text)
{
	return columns_parse(&view.table.columns, text);
}

int take_colour(const char *text)
{
	static const char *const names[] = {
		[COLOUR_AUTO] = "auto", [COLOUR_ALWAYS] = "always", [COLOUR_NEVER] = "never"
	};

	if (!is_choice(text, names, ARRAY_SIZE(names), &view.output.colour_choice))
		return fail("--color takes always, never or auto, not '%s'", text);
	return 0;
}

int take_percent_limit(const char *text)
{
	return parse_percent("--percent-limit", text, &view.table.percent_limit);
}

int take_separator(const char *text)
{
	view.separator = strcmp(text, "\\t") ? text : "\t";
	return *text ? 0 : fail("-x takes a separator, such as ',' or '\\t'");
}

int view_end(int result)
{
	int status;

	/* This closes the pipe that a live recorder may be waiting to write to. */
	reader_close(view.profile.stream.reader);
	status = output_close(&view.output) || result ? EXIT_FAILURE : EXIT_SUCCESS;
	return view.has_started_sampling ? live_finish() ?: status : status;
}

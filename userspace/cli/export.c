// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/message.h"
#include "base/parse.h"
#include "cli/command.h"
#include "profile/recursion.h"
#include "views/folded.h"

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_LONG_OPTIONS,
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		{ 0 },
	};
	struct selection selection = { 0 };
	struct output output = { 0 };
	struct profile profile;
	int option, result = 0;

	while (!result && (option = next_option("export", argc, argv, "f:o:i:", options)) != -1) {
		if (option == 'f')
			result = strcmp(optarg, "folded") ? fail("no format '%s'", optarg) : 0;
		else if (option == 'o')
			output.path = optarg;
		else if (selection_parse_option(&selection, option, optarg) <= 0)
			result = -1;
	}
	if (result || selection_finish(&selection, "export", argv + optind)) {
		selection_free(&selection);
		return EXIT_USAGE;
	}
	result = profile_init(&profile, &selection, DETAIL_NAME, GROUP_COMM) ?:
			 profile_load(&profile)				     ?:
			 output_open(&output, &selection);
	if (!result) {
		source_explain_emptiness(&profile.source);
		if (selection_folds(&selection, false))
			recursion_fold(&profile.tree, &profile.frames, NULL, 0);
		folded_write(&profile, &output);
	}
	result |= output_close(&output);
	profile_deinit(&profile);
	selection_free(&selection);
	return -result;
}

COMMAND(export, .summary = "write a recording in a format for other tools", .run = run);

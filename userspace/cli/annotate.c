// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"
#include "views/annotate/annotate.h"

static struct annotate_options how;
static struct sampled_code sampled;
static const char *wanted; /* or NULL, for the hottest */

static const struct cli_option options[] = {
	{ "input", 'i', "FILE", INPUT_HELP, .take = take_input },
	{ "symbol", 's', "FUNCTION", "the function, as perf takes it", .text = &wanted },
	{ "show-nr-samples", 'n', NULL, "add a column with the number of samples",
	  .set = &how.with_counts },
	{ "no-source", 0, NULL, "name the source lines, but do not read them",
	  .set = &how.without_source },
	{ "source", .clear = &how.without_source },
	{ "print-line", 'l', .value = 0 },
	{ "objdump", 0, "FILE",
	  "the disassembler (objdump, or aarch64-linux-gnu-objdump and its like)",
	  .text = &how.objdump },
	{ "disassembler-style", 'M', "STYLE", "for objdump's -M, such as intel",
	  .text = &how.style },
	{ "output", 'o', "FILE", OUTPUT_HELP, .text = &view.output.path },
	{ "stdio", 0, NULL, "do not start a pager", .alias = "stdio2",
	  .clear = &view.output.wants_pager },
	{ "color", 0, "WHEN", "always, never or auto", .take = take_colour },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "annotate",
	.usage =
		"usage: stackwell annotate [-i FILE] [OPTION...] [FUNCTION]\n"
		"\n"
		"Shows a function's samples by instruction and by source line. The default is the hottest.\n"
		"\n",
	.tables = { options, selection_table },
	.examples = "\nExamples:\n"
		    "  stackwell annotate parse_request\n"
		    "  stackwell annotate -i app.data --debug-dir ~/builds -M intel Parser::next\n"
		    "  stackwell annotate --vmlinux vmlinux tcp_sendmsg\n",
};

/* The last word may be a function that is called as a file is, such as its program. */
static bool is_further_input(const char *word, bool is_last)
{
	if (!the_selection.inputs.count || !can_be_read_again(word))
		return false;
	return !is_last || strchr(word, '/') || is_recording(word);
}

static int prepare(char **rest)
{
	for (; *rest && is_further_input(*rest, !rest[1]); rest++) {
		if (take_further_input(*rest))
			return -1;
	}
	if (*rest && !wanted)
		wanted = *rest++;
	if (*rest)
		return fail("annotate takes one function, and '%s' would be another", *rest);
	if (the_selection.show > SHOW_CPU)
		return fail(
			"annotate is for samples on a CPU; `stackwell report --sort symoff` shows where threads waited");
	the_selection.show = SHOW_CPU;
	return selection_finish("annotate", NULL);
}

static bool is_wanted(const struct sampled_function *function)
{
	return !wanted || function_is_called(function->name, wanted) ||
	       !strcmp(function->symbol, wanted);
}

static int compare_weights(const void *first, const void *second)
{
	const struct sampled_function *a = first, *b = second;

	return compare_numbers(b->weight, a->weight) ?: strcmp(a->name, b->name);
}

/* Several functions may have the name. One that cannot be shown does not cost the others. */
static int add_functions(const struct stream *stream, struct buffer *text)
{
	AUTO_FREE struct buffer part = { 0 }, said = { 0 };
	bool was_found = false;

	for (size_t i = 0; i < sampled.functions.count && (wanted || !was_found); i++) {
		if (!is_wanted(&sampled.functions.items[i]))
			continue;
		was_found = true;
		part.count = 0;
		if (!annotate_function(&how, stream, &sampled, &sampled.functions.items[i],
				       &part)) {
			text_printf(text, "%s%s", text->count ? "\n" : "", text_string(&part));
		} else if (!strstr(text_string(&said), text_string(&part))) {
			text_add(&said, text_string(&part));
			note("%s", text_string(&part));
		}
	}
	if (!was_found)
		return fail(
			"no sample ends in the machine code of '%s'; `stackwell report --no-children` lists the functions that have some",
			wanted);
	return text->count ? 0 : -1;
}

static int annotate(void)
{
	struct stream *stream = &view.profile.stream;
	AUTO_FREE struct buffer text = { 0 };
	int result;

	if (profile_init(&view.profile, &the_selection, DETAIL_FUNCTION, 0))
		return -1;
	while ((result = stream_next(stream)) > 0)
		instructions_add_batch(&sampled, stream);
	if (result)
		return -1;
	stream_explain_emptiness(stream);
	stream_note_other_events(stream);
	if (!sampled.functions.count)
		return fail("there is nothing to annotate");
	qsort(sampled.functions.items, sampled.functions.count, sizeof(struct sampled_function),
	      compare_weights);
	how.has_colour = output_wants_colour(&view.output);
	if (add_functions(stream, &text) || output_open(&view.output, &the_selection))
		return -1;
	summary_describe(&stream->summary, "# ", &view.output.text);
	text_printf(&view.output.text, "#\n%s", text_string(&text));
	return 0;
}

COMMAND(annotate, .summary = "show a function's samples by instruction and source line",
	.show = annotate);

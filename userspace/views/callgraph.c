// SPDX-License-Identifier: GPL-2.0
#include "views/callgraph.h"

#include <ctype.h>
#include <string.h>

#include "base/message.h"
#include "base/parse.h"
#include "views/views.h"

#define VALUE_WIDTH 7
/* A longer cycle is printed a frame to a line. */
#define MAX_CYCLE_LABEL 72

static int parse_word(struct graph_options *options, const char *word, int *nr_numbers)
{
	static const char *const styles[] = {
		[STYLE_NONE] = "none",	     [STYLE_TREE] = "tree", [STYLE_GRAPH] = "graph",
		[STYLE_FRACTAL] = "fractal", [STYLE_FLAT] = "flat", [STYLE_FOLDED] = "folded",
	};
	static const char *const orders[] = {
		[CALLER_FIRST] = "caller", [CALLEE_FIRST] = "callee"
	};
	static const char *const values[] = { "percent", "period", "count" };

	if (isdigit((u8)*word) || *word == '.') {
		if (!(*nr_numbers)++)
			return parse_percent("-g's threshold", word, &options->threshold);
		return parse_number("-g's print limit", word, 0, ~0U, &options->print_limit);
	}
	if (is_choice(word, styles, ARRAY_SIZE(styles), &options->style) ||
	    is_choice(word, orders, ARRAY_SIZE(orders), &options->order) ||
	    is_choice(word, values, ARRAY_SIZE(values), &options->value))
		return 0;
	if (!strcmp(word, "srcline"))
		options->wants_lines = true;
	else if (strcmp(word, "function") != 0)
		return fail("-g does not know '%s'; it takes, for example, graph,0.5,caller", word);
	return 0;
}

int graph_options_parse(struct graph_options *options, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	int nr_numbers = 0, result = 0;

	options->style = STYLE_GRAPH;
	for (char *rest = copy; rest && !result;)
		result = parse_word(options, strsep(&rest, ","), &nr_numbers);
	return result;
}

/* A level whose branches are being printed. */
struct open_level {
	struct level level;
	size_t next;
	size_t nr_shown;
	size_t depth;
	size_t indent; /* how much of the margin stands before its branches */
	u64 parent_value;
	bool continues; /* its one branch goes on in its parent's column */
};

/* For flat and folded: a path, and the value that ends there. */
struct chain {
	u64 value;
	size_t first; /* in walk.chain_frames */
	size_t count;
};

struct walk {
	const struct graph_printer *printer;
	const struct graph_options *options;
	const struct graph *graph;
	struct buffer *text;
	VECTOR(struct open_level) levels;
	struct buffer margin;
	frame_list path, chain_frames;
	VECTOR(struct chain) chains;
	u64 nr_printed;
};

static double share_of(const struct walk *walk, u64 value, u64 parent_value)
{
	return percent(value,
		       walk->options->style == STYLE_FRACTAL ? parent_value : walk->printer->total);
}

static void add_value(const struct walk *walk, u64 value, u64 parent_value, int width)
{
	if (walk->options->value == VALUE_PERCENT)
		add_share(walk->text, width, share_of(walk, value, parent_value),
			  walk->printer->output->has_colour);
	else
		text_printf(walk->text, "%*llu", width, value);
}

static int value_width(const struct walk *walk)
{
	if (walk->options->value == VALUE_PERCENT)
		return VALUE_WIDTH;
	return snprintf(NULL, 0, "%llu", walk->printer->total);
}

static void add_margin(const struct walk *walk, size_t length)
{
	put_bytes(walk->text, walk->margin.items, length);
}

static void add_long_cycle(const struct walk *walk, const struct view_frame *frame)
{
	int nesting = 0;

	for (u32 i = 0; i < frame->nr_items; i++) {
		const struct pattern_item *item = &frame->pattern[i];

		nesting -= item->frame == PATTERN_CLOSE;
		if (i) {
			text_add_char(walk->text, '\n');
			add_margin(walk, walk->margin.count);
			text_printf(walk->text, "%*s", 2 * nesting, "");
		}
		if (pattern_is_frame(item))
			add_graph_label(walk->text, frames_get(walk->graph->frames, item->frame),
					0);
		else
			text_add_char(walk->text, item->frame == PATTERN_OPEN ? '(' : ')');
		pattern_add_count(walk->text, item);
		nesting += item->frame == PATTERN_OPEN;
	}
}

static void add_label(const struct walk *walk, u32 number)
{
	const struct view_frame *frame = frames_get(walk->graph->frames, number);

	if (frame->nr_items > 1 && strlen(frame->label) > MAX_CYCLE_LABEL)
		add_long_cycle(walk, frame);
	else
		add_graph_label(walk->text, frame, walk->printer->keys);
	text_add_char(walk->text, '\n');
}

/* An only branch stays in its caller's column, so that depth alone costs no width. */
static void print_branch(struct walk *walk, const struct open_level *open,
			 const struct branch *branch)
{
	int width = value_width(walk);

	walk->margin.count = open->indent;
	if (!open->continues) {
		add_margin(walk, open->indent);
		text_add(walk->text, open->next < open->nr_shown ? "|-" : "`-");
		add_value(walk, branch->value, open->parent_value, width);
		text_add_char(walk->text, ' ');
		text_printf(&walk->margin, "%-*s", width + 3,
			    open->next < open->nr_shown ? "|" : "");
	} else if (branch->value == open->parent_value) {
		add_margin(walk, open->indent);
	} else {
		add_margin(walk, open->indent - width - 1);
		add_value(walk, branch->value, open->parent_value, width);
		text_add_char(walk->text, ' ');
	}
	add_label(walk, branch->frame);
	walk->nr_printed++;
}

/* Keeps the path to @branch as a chain, with the value that none of its @next level has. */
static void note_chain(struct walk *walk, const struct branch *branch, const struct level *next)
{
	u64 value = branch->value;

	for (size_t i = 0; i < next->branches.count; i++)
		value -= next->branches.items[i].value;
	if (!value || percent(value, walk->printer->total) < walk->options->threshold)
		return;
	*vector_push(&walk->chains) =
		(struct chain){ value, walk->chain_frames.count, walk->path.count };
	for (size_t i = 0; i < walk->path.count; i++)
		*vector_push(&walk->chain_frames) = walk->path.items[i];
}

static int compare_chains(const void *first, const void *second)
{
	const struct chain *a = first, *b = second;

	return compare_numbers(b->value, a->value) ?: compare_numbers(a->first, b->first);
}

static bool may_go_on(const struct walk *walk)
{
	u64 limit = walk->options->print_limit;

	return output_if_full(walk->printer->output) && (!limit || walk->nr_printed < limit);
}

static void print_chains(struct walk *walk)
{
	bool is_flat = walk->options->style == STYLE_FLAT;

	if (walk->chains.count)
		qsort(walk->chains.items, walk->chains.count, sizeof(struct chain), compare_chains);
	text_add(&walk->margin, "    ");
	for (size_t i = 0; i < walk->chains.count && may_go_on(walk); i++, walk->nr_printed++) {
		const struct chain *chain = &walk->chains.items[i];

		add_margin(walk, is_flat ? walk->margin.count - 4 : 0);
		add_value(walk, chain->value, 0, 1);
		text_add_char(walk->text, is_flat ? '\n' : ' ');
		for (size_t j = 0; j < chain->count; j++) {
			u32 frame = walk->chain_frames.items[chain->first + j];

			if (is_flat) {
				add_margin(walk, walk->margin.count);
				add_label(walk, frame);
			} else {
				folded_add_frame(walk->text,
						 frames_get(walk->graph->frames, frame));
				text_add_char(walk->text, j + 1 < chain->count ? ';' : '\n');
			}
		}
	}
}

static void open_level(struct walk *walk, const struct level *level, u64 parent_value)
{
	struct open_level open = {
		.level = *level,
		.depth = walk->path.count,
		.indent = walk->margin.count,
		.parent_value = parent_value,
	};

	while (open.nr_shown < level->branches.count &&
	       share_of(walk, level->branches.items[open.nr_shown].value, parent_value) >=
		       walk->options->threshold)
		open.nr_shown++;
	open.continues = open.depth && open.nr_shown == 1;
	if (open.nr_shown)
		*vector_push(&walk->levels) = open;
	else
		level_free(&open.level);
}

static void take_branch(struct walk *walk, bool as_chains)
{
	struct open_level *open = &walk->levels.items[walk->levels.count - 1];
	struct branch branch = open->level.branches.items[open->next++];
	struct level next = { 0 };

	walk->path.count = open->depth;
	*vector_push(&walk->path) = branch.frame;
	if (walk->path.count != walk->options->max_depth)
		graph_expand(walk->graph, &open->level, &branch,
			     walk->options->order == CALLEE_FIRST, &next);
	if (as_chains)
		note_chain(walk, &branch, &next);
	else
		print_branch(walk, open, &branch);
	if (open->next == open->nr_shown)
		level_free(&walk->levels.items[--walk->levels.count].level);
	open_level(walk, &next, branch.value);
}

void callgraph_print(const struct graph_printer *printer, const struct graph *graph,
		     struct level *level)
{
	struct walk walk = { printer, printer->options, graph, .text = &printer->output->text };
	bool as_chains = walk.options->style == STYLE_FLAT || walk.options->style == STYLE_FOLDED;
	u64 value = 0;

	text_printf(&walk.margin, "%*s", walk.options->style == STYLE_TREE ? 1 : ROW_GRAPH_MARGIN,
		    "");
	for (size_t i = 0; i < level->branches.count; i++)
		value += level->branches.items[i].value;
	open_level(&walk, level, value);
	while (walk.levels.count && may_go_on(&walk))
		take_branch(&walk, as_chains);
	if (as_chains)
		print_chains(&walk);
	while (walk.levels.count)
		level_free(&walk.levels.items[--walk.levels.count].level);
	vector_free(&walk.levels);
	vector_free(&walk.margin);
	vector_free(&walk.path);
	vector_free(&walk.chain_frames);
	vector_free(&walk.chains);
}

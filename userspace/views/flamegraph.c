// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include "profile/recursion.h"

/* Makes a file of page/ a C string. */
#define EMBED(name, file)                                                             \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"views/page/" file "\"\n" \
		".byte 0\n.popsection");                                              \
	extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_markup, "flamegraph.html");
EMBED(page_style, "flamegraph.css");
EMBED(page_model, "model.js");
EMBED(page_drawing, "drawing.js");
EMBED(page_places, "places.js");
EMBED(page_search, "search.js");
EMBED(page_figures, "figures.js");
EMBED(page_timeline, "timeline.js");
EMBED(page_ranging, "ranging.js");
EMBED(page_showing, "showing.js");
EMBED(page_controls, "controls.js");

/* As model.js reads them. */
#define HAS_CHILD 1
#define HAS_SIBLING 2
#define HAS_SELF 4
#define NR_FLAGS 3
/* And timeline.js these. */
#define HAS_WEIGHT 1
#define HAS_COUNT 2
#define NR_CELL_FLAGS 2

/* In base64. Pads @bytes with zeros, which do no harm: the page knows how much to read. */
static void add_bytes(const char *id, struct buffer *bytes, struct output *output)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	text_printf(&output->text, "<script type=\"text/plain\" id=\"%s\">", id);
	while (bytes->count % 3)
		text_add_char(bytes, 0);
	for (size_t i = 0; i < bytes->count && output_if_full(output); i += 3) {
		u32 group = bytes->items[i] << 16 | bytes->items[i + 1] << 8 | bytes->items[i + 2];

		for (int shift = 18; shift >= 0; shift -= 6)
			text_add_char(&output->text, digits[group >> shift & 63]);
	}
	text_add(&output->text, "</script>\n");
}

/*
 * The nodes, callers first: a frame and flags, and then the tally where stacks end. Adds those
 * nodes to @ends, in the order that the page numbers its stacks in.
 */
static void add_tree(struct profile *profile, const char *id, frame_list *ends,
		     struct output *output)
{
	struct tree *tree = &profile->tree;
	/* Where nothing tells groups apart, the one group is the root over again. */
	u32 nr_skipped = !profile->groups.keys && tree->stacks.count;
	AUTO_FREE struct buffer bytes = { 0 };

	tree_sort(tree, &profile->frames);
	put_varint(&bytes, tree->nodes.count - nr_skipped);
	put_varint(&bytes, tree->stacks.count);
	for (struct tree_walk walk = { 0 }; tree_step(tree, &walk);) {
		const struct tree_node *node = &tree->nodes.items[walk.node];
		const struct tally *self;

		if (walk.leaving || walk.depth <= nr_skipped)
			continue;
		self = tree_self(tree, walk.node);
		put_varint(&bytes,
			   (u64)node->frame << NR_FLAGS | (node->first_child ? HAS_CHILD : 0) |
				   (node->next_sibling ? HAS_SIBLING : 0) | (self ? HAS_SELF : 0));
		if (!self)
			continue;
		*vector_push(ends) = walk.node;
		put_varint(&bytes, self->count);
		put_varint(&bytes, self->weight);
		put_varint(&bytes, self->baseline);
	}
	add_bytes(id, &bytes, output);
}

static bool has_timeline(const struct activity *activity)
{
	return activity && activity->totals.last > activity->totals.first;
}

/* What a sample weighs, if all weigh the same. */
static u64 usual_weight(const struct profile *profile)
{
	return profile->tree.total.weight / profile->tree.total.count;
}

/* Each has its distance from the last, and then what is unusual about it. */
static void put_cells(struct buffer *bytes, const struct activity_grid *grid, u32 node, u64 usual)
{
	const struct activity_cell *cell;
	size_t count = activity_cells(grid, node, &cell);

	put_varint(bytes, count);
	for (u32 previous = 0; count--; previous = activity_interval(grid, cell++)) {
		u32 flags = (cell->count != 1 ? HAS_COUNT : 0) |
			    (cell->weight != cell->count * usual ? HAS_WEIGHT : 0);

		put_varint(bytes,
			   (activity_interval(grid, cell) - previous) << NR_CELL_FLAGS | flags);
		if (flags & HAS_COUNT)
			put_varint(bytes, cell->count);
		if (flags & HAS_WEIGHT)
			put_varint(bytes, cell->weight);
	}
}

/* Those of the stack at each of @ends. */
static void add_cells(const struct profile *profile, const struct activity *activity,
		      const frame_list *ends, struct output *output)
{
	AUTO_FREE struct buffer bytes = { 0 };

	put_varint(&bytes, activity->stacks.cells.count);
	for (size_t i = 0; i < ends->count; i++)
		put_cells(&bytes, &activity->stacks, ends->items[i], usual_weight(profile));
	add_bytes("cells", &bytes, output);
}

/* A weight for each of the @bars, which are numbers of intervals. */
static void add_bars(const struct activity_grid *totals, u32 row, struct time_span bars,
		     struct buffer *text)
{
	const struct activity_cell *cell;
	size_t left = activity_cells(totals, row, &cell);

	text_printf(text, ",\"%s\":", row == TOTAL_IDLE ? "idle" : "busy");
	for (u64 number = bars.first; number <= bars.last; number++) {
		bool has_cell = left && totals->first + activity_interval(totals, cell) == number;

		text_printf(text, "%c%llu", number == bars.first ? '[' : ',',
			    has_cell ? cell++->weight : 0);
		left -= has_cell;
	}
	text_add_char(text, ']');
}

/* The times are spelled here, so that a reader in another zone sees what --time was given. */
static void add_timeline(const struct profile *profile, const struct activity *activity,
			 struct buffer *text)
{
	const struct intervals *intervals = &activity->totals.intervals;
	u64 factor = activity->stacks.intervals.step / intervals->step;
	struct time_span bars = { activity->stacks.first * factor,
				  (activity->stacks.last + 1) * factor - 1 };

	text_printf(text, ",\"timeline\":{\"period\":%llu,\"barsPerInterval\":%llu",
		    usual_weight(profile), factor);
	add_bars(&activity->totals, TOTAL_BUSY, bars, text);
	add_bars(&activity->totals, TOTAL_IDLE, bars, text);
	text_add(text, ",\"edges\":");
	for (u64 number = bars.first; number <= bars.last + 1; number++) {
		text_add(text, number == bars.first ? "[\"" : ",\"");
		text_add_moment(text, interval_start(intervals, number), intervals->step);
		text_add_char(text, '"');
	}
	text_add(text, "]}");
}

/* Both forms of the tree, and for each unfolded stack the number of its folded one. */
static void add_trees(struct profile *profile, const struct activity *activity,
		      struct output *output)
{
	AUTO_FREE frame_list ends = { 0 }, folded_ends = { 0 };
	AUTO_FREE struct buffer folds = { 0 };
	AUTO_FREE u32 *number_of = NULL;

	add_tree(profile, "unfolded", &ends, output);
	if (has_timeline(activity))
		add_cells(profile, activity, &ends, output);
	if (!recursion_fold(&profile->tree, &profile->frames, ends.items, ends.count))
		return;
	add_tree(profile, "folded", &folded_ends, output);
	number_of = xcalloc(profile->tree.nodes.count, sizeof(*number_of));
	for (size_t i = 0; i < folded_ends.count; i++)
		number_of[folded_ends.items[i]] = i;
	for (size_t i = 0; i < ends.count; i++)
		put_varint(&folds, number_of[ends.items[i]]);
	add_bytes("folds", &folds, output);
}

/* [label, file, kind], and for recursion also [..., shape, [its frames]]. */
static void add_frame(const struct profile *profile, const struct view_frame *frame,
		      struct buffer *label, struct buffer *text)
{
	const char *separator = "";

	label->count = 0;
	add_graph_label(label, frame, groups_unnamed_keys(&profile->groups));
	text_add(text, ",\n[");
	text_add_json(text, text_string(label));
	text_add_char(text, ',');
	text_add_json(text, frame->dso);
	text_printf(text, ",%u", frame->kind);
	if (frame->pattern) {
		text_printf(text, ",%u,[", frame->shape);
		for (u32 i = 0; i < frame->nr_items; i++) {
			if (!pattern_is_frame(&frame->pattern[i]))
				continue;
			text_printf(text, "%s%u", separator, frame->pattern[i].frame);
			separator = ",";
		}
		text_add_char(text, ']');
	}
	text_add_char(text, ']');
}

/* The name of the threads that have the most time, if any has some. */
static void add_main_comm(struct profile *profile, struct buffer *text)
{
	struct level level = { 0 };
	struct graph graph;

	graph_init(&graph, &profile->tree, &profile->frames, false);
	graph_roots(&graph, true, &level);
	if (level.branches.count)
		text_printf(text, "%s ",
			    frames_get(&profile->frames, level.branches.items->frame)->name);
	level_free(&level);
	graph_deinit(&graph);
}

/* With a target, a command such as `sleep 10` says only how long it was recorded. */
void flamegraph_add_title(struct profile *profile, const char *title, struct buffer *text)
{
	const struct summary *summary = &profile->stream.summary;

	if (title || !*summary->target) {
		title = title ?: summary->command;
		text_add_clean(text, *title ? title : "Flame graph");
		return;
	}
	if (starts_with(summary->target, "-p") || starts_with(summary->target, "-t"))
		add_main_comm(profile, text);
	else
		text_add(text, "All programs ");
	text_printf(text, "(%s) on %s, ", summary->target, summary->host);
	add_date(text, summary->start_realtime);
}

static void add_settings(struct profile *profile, const struct activity *activity,
			 const char *title, const char *sides, bool by_shares,
			 struct output *output)
{
	const struct summary *summary = &profile->stream.summary;
	AUTO_FREE struct buffer description = { 0 }, label = { 0 };
	struct buffer *text = &output->text;

	flamegraph_add_title(profile, title, &label);
	summary_describe(summary, "", &description);
	text_add(text, "<script type=\"application/json\" id=\"profile\">{\"title\":");
	text_add_json(text, text_string(&label));
	text_add(text, ",\"description\":");
	text_add_json(text, sides ?: text_string(&description));
	text_printf(text, ",\"inNanoseconds\":%d,\"differential\":%d,\"folded\":%d",
		    summary->in_nanoseconds, sides != NULL,
		    selection_folds(profile->stream.epoch.selection, true));
	text_printf(text, ",\"relative\":%d", by_shares);
	if (has_timeline(activity))
		add_timeline(profile, activity, text);
	text_printf(text, ",\"frames\":[[\"all\",\"\",%d]", FRAME_GROUP);
	for (u32 i = 1; i < frames_limit(&profile->frames) && output_if_full(output); i++)
		add_frame(profile, frames_get(&profile->frames, i), &label, text);
	text_add(text, "]}</script>\n");
}

void flamegraph_write(struct profile *profile, const struct activity *activity, const char *title,
		      const char *sides, bool by_shares, struct output *output)
{
	text_printf(&output->text, "%s<style>\n%s</style>\n", page_markup, page_style);
	add_trees(profile, activity, output);
	add_settings(profile, activity, title, sides, by_shares, output);
	text_printf(&output->text, "<script>\n%s%s%s%s%s%s%s%s%s</script>\n", page_model,
		    page_drawing, page_places, page_search, page_figures, page_timeline,
		    page_ranging, page_showing, page_controls);
}

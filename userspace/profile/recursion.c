// SPDX-License-Identifier: GPL-2.0
/*
 * Each pass copies the tree, making one node of each cycle in it. The first takes only functions
 * that call themselves. Counts are no part of what a later pass compares, so it finds the cycles
 * whose inner recursions differ from turn to turn.
 *
 * Between passes a node's frame is a shape: a real frame, or a number past those that stands for
 * a cycle. Its counts are in a pattern of its own, or, as with most nodes, it has none.
 */
#include "profile/recursion.h"

#include <string.h>

#include "profile/cycles.h"

#define MAX_PASSES 8

struct span {
	u32 start;
	u32 count;
};

typedef VECTOR(struct pattern_item) item_list;

struct stage {
	struct tree tree;
	VECTOR(struct span) spans; /* each node's part of @pool, which may be empty */
	item_list pool;
};

struct folder {
	u32 first_cycle_shape;
	struct intern_set shapes;
	struct stage from, to;
	const struct cycle *cycles; /* ending at each node of @from */
	u32 *copy_of; /* in @to, for nodes of @from */
	u32 *counted_in; /* the node of @to whose counts cover the turns that end here and before */
	item_list pattern;
	VECTOR(u32) body;
	VECTOR(u32) pending;
};

static void stage_free(struct stage *stage)
{
	tree_free(&stage->tree);
	vector_free(&stage->spans);
	vector_free(&stage->pool);
}

static const struct span *find_span(const struct stage *stage, u32 node)
{
	const struct span *spans = stage->spans.items;

	return node < stage->spans.count && spans[node].count ? &spans[node] : NULL;
}

static void add_items(item_list *pattern, const struct pattern_item *items, size_t count)
{
	vector_reserve(pattern, pattern->count + count);
	memcpy(pattern->items + pattern->count, items, count * sizeof(*items));
	pattern->count += count;
}

static void add_node_items(item_list *pattern, const struct stage *stage, u32 node)
{
	const struct span *span = find_span(stage, node);

	if (span)
		add_items(pattern, &stage->pool.items[span->start], span->count);
	else
		*vector_push(pattern) =
			(struct pattern_item){ stage->tree.nodes.items[node].frame, 1, 1 };
}

/* Adds the node for @pattern under @parent, or widens the counts of the one that is there. */
static u32 add_node(struct stage *stage, u32 parent, u32 shape, item_list *pattern)
{
	size_t nr_nodes = stage->tree.nodes.count;
	u32 node = tree_child(&stage->tree, parent, shape);
	const struct span *span = find_span(stage, node);

	if (span) {
		pattern_widen(&stage->pool.items[span->start], pattern->items, span->count);
		return node;
	}
	if (pattern->count == 1 && pattern->items->max == 1)
		return node;
	if (node < nr_nodes)
		pattern->items->min = 1;
	while (stage->spans.count <= node)
		*vector_push(&stage->spans) = (struct span){ 0 };
	stage->spans.items[node] = (struct span){ stage->pool.count, pattern->count };
	add_items(&stage->pool, pattern->items, pattern->count);
	return node;
}

/* Sets @pattern to the turn of @cycle that ends at @node. Returns the node before that turn. */
static u32 read_turn(struct folder *folder, const struct cycle *cycle, u32 node, item_list *pattern)
{
	vector_reserve(&folder->body, cycle->period);
	for (u32 i = cycle->period; i--; node = folder->from.tree.nodes.items[node].parent)
		folder->body.items[i] = node;
	pattern->count = 0;
	*vector_push(pattern) = (struct pattern_item){ PATTERN_OPEN, 1, 1 };
	for (u32 i = 0; i < cycle->period; i++)
		add_node_items(pattern, &folder->from, folder->body.items[i]);
	*vector_push(pattern) = (struct pattern_item){ PATTERN_CLOSE, cycle->turns, cycle->turns };
	return node;
}

/* Adds under @parent the one node for @cycle, whose counts cover all its turns up to @end. */
static u32 copy_cycle(struct folder *folder, u32 parent, u32 end, const struct cycle *cycle)
{
	u32 at = read_turn(folder, cycle, end, &folder->pattern), shape, copy;

	for (u32 i = 0; i < cycle->period; i++)
		folder->body.items[i] = folder->from.tree.nodes.items[folder->body.items[i]].frame;
	shape = folder->first_cycle_shape +
		intern(&folder->shapes, folder->body.items, cycle->period * sizeof(u32));
	copy = add_node(&folder->to, parent, shape, &folder->pattern);
	folder->counted_in[end] = copy;
	while (at != cycle->caller && folder->counted_in[at] != copy) {
		folder->counted_in[at] = copy;
		at = read_turn(folder, cycle, at, &folder->pattern);
		add_node(&folder->to, parent, shape, &folder->pattern);
	}
	return copy;
}

/* Returns where the stack that ends at @node ends in the next stage. */
static u32 copy_stack(struct folder *folder, u32 node, bool direct_only)
{
	const struct tree_node *nodes = folder->from.tree.nodes.items;
	const struct cycle *cycle;
	u32 copy;

	while (node && !folder->copy_of[node]) {
		*vector_push(&folder->pending) = node;
		node = folder->cycles[node].period ? folder->cycles[node].caller :
						     nodes[node].parent;
	}
	for (copy = folder->copy_of[node]; folder->pending.count; folder->copy_of[node] = copy) {
		node = folder->pending.items[--folder->pending.count];
		cycle = &folder->cycles[node];
		if (cycle->period && !direct_only) {
			copy = copy_cycle(folder, copy, node, cycle);
			continue;
		}
		folder->pattern.count = 0;
		add_node_items(&folder->pattern, &folder->from, node);
		if (cycle->period)
			folder->pattern.items->min = folder->pattern.items->max = cycle->turns;
		copy = add_node(&folder->to, copy, nodes[node].frame, &folder->pattern);
	}
	return copy;
}

static void copy_tree(struct folder *folder, bool direct_only, u32 *nodes, size_t count)
{
	const struct tree *from = &folder->from.tree;

	folder->copy_of = xcalloc(from->nodes.count, sizeof(u32));
	folder->counted_in = xcalloc(from->nodes.count, sizeof(u32));
	folder->to = (struct stage){ 0 };
	tree_init(&folder->to.tree);
	for (size_t i = 0; i < from->stacks.count; i++) {
		const struct stack *stack = &from->stacks.items[i];

		tree_add(&folder->to.tree, copy_stack(folder, stack->node, direct_only),
			 &stack->tally);
	}
	for (size_t i = 0; i < count; i++)
		nodes[i] = folder->copy_of[nodes[i]];
	free(folder->copy_of);
	free(folder->counted_in);
	stage_free(&folder->from);
	folder->from = folder->to;
}

static bool fold_cycles(struct tree *tree, struct frame_table *frames, u32 *nodes, size_t count)
{
	struct folder folder = { .first_cycle_shape = frames_limit(frames), .from.tree = *tree };
	struct stage *result = &folder.from;
	bool found = true, folded = false;

	for (int pass = 0; pass < MAX_PASSES && (found || pass == 1); pass++) {
		u32 shape_limit = folder.first_cycle_shape + folder.shapes.strings.count + 1;
		AUTO_FREE struct cycle *cycles = NULL;

		map_free(&result->tree.children);
		folder.cycles = cycles = cycles_find(&result->tree, shape_limit, pass == 0);
		found = cycles;
		if (found)
			copy_tree(&folder, pass == 0, nodes, count);
		folded |= found;
	}
	for (size_t node = 0; node < result->spans.count; node++) {
		const struct span *span = find_span(result, node);

		if (span)
			result->tree.nodes.items[node].frame = frames_add_pattern(
				frames, &result->pool.items[span->start], span->count);
	}
	*tree = result->tree;
	result->tree = (struct tree){ 0 };
	stage_free(result);
	intern_set_free(&folder.shapes);
	vector_free(&folder.pattern);
	vector_free(&folder.body);
	vector_free(&folder.pending);
	return folded;
}

bool recursion_fold(struct tree *tree, struct frame_table *frames, u32 *nodes, size_t count)
{
	inlined_calls_merge(tree, frames, nodes, count);
	return fold_cycles(tree, frames, nodes, count);
}

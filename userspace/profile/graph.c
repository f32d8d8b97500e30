// SPDX-License-Identifier: GPL-2.0
#include "profile/graph.h"

#include <string.h>

void graph_init(struct graph *graph, const struct tree *tree, struct frame_table *frames,
		bool of_counts)
{
	u64 *totals = xcalloc(tree->nodes.count, sizeof(*totals));

	for (size_t i = 0; i < tree->stacks.count; i++) {
		const struct stack *stack = &tree->stacks.items[i];

		totals[stack->node] = tally_value(&stack->tally, of_counts);
	}
	for (size_t node = tree->nodes.count - 1; node; node--)
		totals[tree->nodes.items[node].parent] += totals[node];
	*graph = (struct graph){ tree, frames, of_counts, totals };
}

void graph_deinit(struct graph *graph)
{
	free(graph->totals);
	graph->totals = NULL;
}

void level_free(struct level *level)
{
	vector_free(&level->branches);
	vector_free(&level->tips);
}

static void add_tip(const struct graph *graph, struct level *level, u32 node, u64 value)
{
	u32 shape = frames_shape(graph->frames, graph->tree->nodes.items[node].frame);

	*vector_push(&level->tips) = (struct graph_tip){ node, shape, value };
}

static void add_children(const struct graph *graph, struct level *level, u32 parent)
{
	const struct tree_node *nodes = graph->tree->nodes.items;

	for (u32 node = nodes[parent].first_child; node; node = nodes[node].next_sibling)
		add_tip(graph, level, node, graph->totals[node]);
}

static int compare_tips(const void *first, const void *second)
{
	const struct graph_tip *a = first, *b = second;

	return compare_numbers(a->shape, b->shape) ?: compare_numbers(a->node, b->node);
}

static int compare_branches(const void *first, const void *second, void *frames)
{
	const struct branch *a = first, *b = second;

	return compare_numbers(b->value, a->value) ?:
						     strcmp(frames_get(frames, a->frame)->label,
							    frames_get(frames, b->frame)->label);
}

static void make_branches(const struct graph *graph, struct level *level)
{
	struct graph_tip *tips = level->tips.items;
	struct branch *branch = NULL;
	size_t kept = 0;

	if (!level->tips.count)
		return;
	qsort(tips, level->tips.count, sizeof(*tips), compare_tips);
	for (size_t i = 0; i < level->tips.count; i++) {
		struct graph_tip tip = tips[i];
		u32 frame = graph->tree->nodes.items[tip.node].frame;

		if (!branch || tip.shape != tips[kept - 1].shape) {
			branch = vector_push(&level->branches);
			*branch = (struct branch){ .frame = frame, .first = kept };
		}
		branch->value += tip.value;
		if (branch->count && tip.node == tips[kept - 1].node) {
			tips[kept - 1].value += tip.value;
			continue;
		}
		branch->frame = frames_widen(graph->frames, branch->frame, frame);
		branch->count++;
		tips[kept++] = tip;
	}
	level->tips.count = kept;
	qsort_r(level->branches.items, level->branches.count, sizeof(*branch), compare_branches,
		graph->frames);
}

void graph_roots(const struct graph *graph, bool with_groups, struct level *level)
{
	const struct tree_node *nodes = graph->tree->nodes.items;

	if (with_groups)
		add_children(graph, level, 0);
	for (u32 node = nodes[0].first_child; node && !with_groups; node = nodes[node].next_sibling)
		add_children(graph, level, node);
	make_branches(graph, level);
}

void graph_leaves(const struct graph *graph, struct level *level)
{
	for (size_t i = 0; i < graph->tree->stacks.count; i++) {
		const struct stack *stack = &graph->tree->stacks.items[i];

		add_tip(graph, level, stack->node, tally_value(&stack->tally, graph->of_counts));
	}
	make_branches(graph, level);
}

void graph_row(const struct graph *graph, const struct row_table *table, const struct row *row,
	       bool self_only, struct level *level)
{
	for (u32 link = self_only ? row->last_leaf : row->last_entry; link;
	     link = table->links.items[link].previous) {
		u32 node = table->links.items[link].node;

		add_tip(graph, level, node,
			self_only ? tally_value(tree_self(graph->tree, node), graph->of_counts) :
				    graph->totals[node]);
	}
	make_branches(graph, level);
}

void graph_expand(const struct graph *graph, const struct level *from, const struct branch *branch,
		  bool to_callers, struct level *level)
{
	const struct tree_node *nodes = graph->tree->nodes.items;

	for (size_t i = 0; i < branch->count; i++) {
		const struct graph_tip *tip = &from->tips.items[branch->first + i];
		u32 caller = nodes[tip->node].parent;

		if (!to_callers)
			add_children(graph, level, tip->node);
		else if (nodes[caller].parent)
			add_tip(graph, level, caller, tip->value);
	}
	make_branches(graph, level);
}

// SPDX-License-Identifier: GPL-2.0
#include "profile/row_table.h"

#include <string.h>

/* In key_of, and as a waiter: the frame makes no row. */
#define LEFT_OUT ((u32)-1)

/* What the walk knows at one node of its path. */
struct step {
	struct tally total; /* so far */
	u32 waiter; /* the index plus one of the row of the function that would have waited; or 0 */
	bool waiter_is_user;
	bool has_waited;
};

struct builder {
	struct row_table *table;
	const struct frame_table *frames;
	const struct selection *selection;
	unsigned int keys;
	bool with_nodes;
	const struct view_frame *group; /* the one being walked */
	struct intern_set key_set;
	u32 *key_of; /* each frame, once it has been met */
	u32 *row_of; /* each key: its latest row's index plus one */
};

static u32 make_key(struct builder *builder, const struct view_frame *frame)
{
	struct {
		const char *dso, *name, *file;
		size_t line, offset;
	} key = { 0 };
	bool by_function = builder->keys & (KEY_SYMBOL | KEY_SYMOFF);

	if (!selection_has_row(builder->selection, frame_dso(frame), frame->name))
		return LEFT_OUT;
	if (builder->keys & KEY_SYMOFF)
		key.offset = frame->offset;
	if (by_function || builder->keys & KEY_DSO)
		key.dso = frame_dso(frame);
	if (by_function || (builder->keys & KEY_SRCLINE && !frame->file))
		key.name = frame->name;
	if (builder->keys & KEY_SRCLINE) {
		key.file = frame->file;
		key.line = frame->line;
	}
	if (by_function)
		key.line = key.line * 2 + (frame->kind == FRAME_KERNEL);
	return intern(&builder->key_set, &key, sizeof(key));
}

static struct row *find_row(struct builder *builder, u32 frame)
{
	const struct view_frame *shown = frames_get(builder->frames, frame);
	struct row_table *table = builder->table;
	u32 *number;

	if (!builder->key_of[frame])
		builder->key_of[frame] = make_key(builder, shown);
	if (builder->key_of[frame] == LEFT_OUT)
		return NULL;
	number = &builder->row_of[builder->key_of[frame]];
	if (!*number || table->rows.items[*number - 1].group != builder->group) {
		*vector_push(&table->rows) =
			(struct row){ .group = builder->group, .frame = shown };
		*number = table->rows.count;
	}
	if (shown->inlining == INLINED_NEARBY)
		table->rows.items[*number - 1].frame = shown;
	return &table->rows.items[*number - 1];
}

static void link_node(struct builder *builder, u32 *last, u32 node)
{
	if (!builder->with_nodes)
		return;
	*vector_push(&builder->table->links) = (struct node_link){ node, *last };
	*last = builder->table->links.count - 1;
}

static void follow_waiter(struct builder *builder, struct step *step, u32 number, struct row *row)
{
	enum wait_role role = frames_role(builder->frames, number);
	bool is_user = frames_get(builder->frames, number)->kind != FRAME_KERNEL;

	if (role == ROLE_STATE) {
		step->has_waited = true;
		if (row)
			row->is_wait_state = builder->keys & FRAME_KEYS;
	}
	if (step->has_waited || role != ROLE_WAITER || (step->waiter_is_user && !is_user) ||
	    frames_get(builder->frames, number)->kind >= FRAME_CUT)
		return;
	step->waiter = row ? (u32)(row - builder->table->rows.items) + 1 : LEFT_OUT;
	step->waiter_is_user = is_user;
}

/*
 * Enters the node of @walk, whose frame is @number, or leaves it. Then the total of @step goes to
 * each of its rows that no caller is in. Returns the row of its last function, or NULL.
 */
static struct row *visit(struct builder *builder, const struct tree_walk *walk, u32 number,
			 struct step *step)
{
	const struct view_frame *frame = frames_get(builder->frames, number);
	const struct pattern_item *items = frame->pattern ?: &(struct pattern_item){ number, 1, 1 };
	struct row *row = NULL;

	for (u32 i = 0; i < (frame->nr_items ?: 1); i++) {
		if (!pattern_is_frame(&items[i]))
			continue;
		row = find_row(builder, items[i].frame);
		if (!walk->leaving) {
			if (row)
				row->nesting++;
			follow_waiter(builder, step, items[i].frame, row);
		} else if (row && !--row->nesting) {
			tally_add(&row->children, &step->total);
			link_node(builder, &row->last_entry, walk->node);
		}
	}
	return row;
}

void row_table_build(struct row_table *table, const struct tree *tree,
		     const struct profile *profile, unsigned int keys, bool with_nodes)
{
	const struct frame_table *frames = &profile->frames;
	AUTO_FREE u32 *key_of = xcalloc(frames_limit(frames), sizeof(u32));
	AUTO_FREE u32 *row_of = xcalloc(frames_limit(frames), sizeof(u32));
	struct builder builder = { table, frames,     profile->stream.epoch.selection,
				   keys,  with_nodes, .key_of = key_of,
				   row_of };
	AUTO_FREE VECTOR(struct step) path = { 0 };

	*table = (struct row_table){ 0 };
	*vector_push(&table->links) = (struct node_link){ 0 };
	*vector_push(&path) = (struct step){ 0 };
	for (struct tree_walk walk = { 0 }; tree_step(tree, &walk);) {
		u32 frame = tree->nodes.items[walk.node].frame;
		const struct tally *self;
		struct step *step;
		struct row *row;

		if (walk.depth == 1) {
			builder.group = frames_get(frames, frame);
			continue;
		}
		if (!walk.leaving) {
			step = vector_push(&path);
			*step = step[-1];
			step->total = (struct tally){ 0 };
			visit(&builder, &walk, frame, step);
			continue;
		}
		step = &path.items[--path.count];
		self = tree_self(tree, walk.node);
		if (self)
			tally_add(&step->total, self);
		tally_add(&step[-1].total, &step->total);
		row = visit(&builder, &walk, frame, step);
		if (step->has_waited && step->waiter)
			row = step->waiter == LEFT_OUT ? NULL :
							 &table->rows.items[step->waiter - 1];
		if (self && row) {
			tally_add(&row->self, self);
			link_node(&builder, &row->last_leaf, walk.node);
		}
	}
	intern_set_free(&builder.key_set);
}

void row_table_free(struct row_table *table)
{
	vector_free(&table->rows);
	vector_free(&table->links);
}

int row_compare_names(const struct row *a, const struct row *b)
{
	int order = compare_numbers(a->group->interval, b->group->interval);

	order = order ?: strcmp(a->frame->label, b->frame->label);
	order = order ?: compare_numbers(a->frame->offset, b->frame->offset);
	order = order ?: strcmp(a->frame->dso, b->frame->dso);
	order = order ?: strcmp(a->group->name, b->group->name);
	order = order ?: strcmp(group_thread_name(a->group), group_thread_name(b->group));
	order = order ?: strcmp(a->group->cgroup ?: "", b->group->cgroup ?: "");
	order = order ?: strcmp(a->group->traits ?: "", b->group->traits ?: "");
	order = order ?: compare_numbers(a->group->pid, b->group->pid);
	order = order ?: compare_numbers(a->group->tid, b->group->tid);
	return order ?: compare_numbers(a->group->cpu, b->group->cpu);
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct row *a = first, *b = second;
	enum row_order order = *(enum row_order *)context;
	int by_self = compare_numbers(b->self.weight, a->self.weight);
	int by_children = compare_numbers(b->children.weight, a->children.weight);

	if (order == ORDER_BY_SELF && (by_self || by_children))
		return by_self ?: by_children;
	/* Of two with the same children, the one with less of its own is nearer to the root. */
	if (order == ORDER_BY_CHILDREN && (by_self || by_children))
		return by_children ?: -by_self;
	return row_compare_names(a, b);
}

void row_table_sort(struct row_table *table, enum row_order order)
{
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct row), compare_rows,
			&order);
}

static int compare_times(const void *first, const void *second, void *order)
{
	const struct row *a = first, *b = second;

	return compare_numbers(a->group->interval, b->group->interval) ?: compare_rows(a, b, order);
}

void row_table_sort_by_time(struct row_table *table, enum row_order order)
{
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct row), compare_times,
			&order);
}

static int compare_wait_figures(const void *first, const void *second, void *context)
{
	const struct row *a = first, *b = second;
	enum wait_figure figure = *(enum wait_figure *)context;
	int order = compare_numbers(b->waits[figure], a->waits[figure]);

	return order ?: compare_rows(a, b, &(enum row_order){ ORDER_BY_SELF });
}

void row_table_sort_by_waits(struct row_table *table, enum wait_figure figure)
{
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof(struct row),
			compare_wait_figures, &figure);
}

// SPDX-License-Identifier: GPL-2.0
#include "views/locks/lock_report.h"

#include <string.h>

#include "base/csv.h"

#define NUMBER_WIDTH 12
/* A longer name moves the rest of its own line only. */
#define MAX_NAME_WIDTH 48
#define MAX_NAMES 4

enum name {
	NAME_NONE,
	NAME_TYPE,
	NAME_CALLER,
	NAME_LOCK,
	NAME_ADDRESS,
	NAME_TID,
	NAME_COMM,
};

static const enum name names_shown[][MAX_NAMES + 1] = {
	[LOCKS_BY_CALLER] = { NAME_TYPE, NAME_CALLER, NAME_LOCK, NAME_ADDRESS },
	[LOCKS_BY_THREAD] = { NAME_TID, NAME_COMM },
	[LOCKS_BY_LOCK] = { NAME_TYPE, NAME_ADDRESS, NAME_LOCK, NAME_CALLER },
};

struct printer {
	const struct lock_table *table;
	const struct profile *profile;
	const struct lock_layout *layout;
	struct output *output;
	struct buffer cell;
	int widths[MAX_NAMES];
};

/* These two make a cell, which for the row NULL is the column's title. */
static const char *number_cell(struct printer *printer, const struct lock_row *row,
			       enum lock_column column)
{
	static const char *const titles[] = { "contended", "acquired", "total wait", "avg wait",
					      "max wait" };
	static const char *const keys[] = { "contended", "acquired", "total_ns", "avg_ns",
					    "max_ns" };
	bool is_for_programs = printer->layout->separator;

	if (!row)
		return is_for_programs ? keys[column] : titles[column];
	if (column == LOCK_ACQUIRED && !row->knows_acquired)
		return is_for_programs ? "" : "-";
	printer->cell.count = 0;
	if (is_for_programs)
		text_printf(&printer->cell, "%llu", row->numbers[column]);
	else if (column < LOCK_TOTAL)
		text_add_count(&printer->cell, row->numbers[column]);
	else
		text_add_duration(&printer->cell, row->numbers[column]);
	return text_string(&printer->cell);
}

static const char *name_cell(struct printer *printer, const struct lock_row *row, enum name name)
{
	static const char *const titles[] = {
		"", "type", "caller", "lock", "address", "tid", "comm"
	};

	if (!row)
		return titles[name];
	printer->cell.count = 0;
	if (name == NAME_TYPE || name == NAME_CALLER)
		return name == NAME_TYPE ? row->type : row->caller;
	if (name == NAME_COMM)
		return row->comm;
	if (name == NAME_TID)
		text_printf(&printer->cell, "%u", row->tid);
	else if (name == NAME_LOCK && !row->has_several_locks && row->symbol)
		return row->symbol;
	else if (name == NAME_LOCK)
		return printer->layout->separator ? "" : "-";
	else if (row->has_several_locks)
		return "(several)";
	else
		text_printf(&printer->cell, "%#llx", row->address);
	return text_string(&printer->cell);
}

static void add_cell(struct printer *printer, const char *cell, int width, bool is_first)
{
	const char *separator = printer->layout->separator;
	char *field;

	if (!separator) {
		text_printf(&printer->output->text, "%s%*s", is_first ? "" : "  ", width, cell);
		return;
	}
	field = csv_field(cell, separator);
	text_printf(&printer->output->text, "%s%s", is_first ? "" : separator, field);
	free(field);
}

static void add_row(struct printer *printer, const struct lock_row *row)
{
	const enum name *names = names_shown[printer->table->grouping];

	for (enum lock_column column = 0; column < LOCK_NUMBER_COLUMNS; column++)
		add_cell(printer, number_cell(printer, row, column),
			 column < LOCK_TOTAL ? NUMBER_WIDTH - 2 : NUMBER_WIDTH, !column);
	for (size_t i = 0; names[i]; i++)
		add_cell(printer, name_cell(printer, row, names[i]),
			 names[i + 1] ? -printer->widths[i] : 0, false);
	text_add_char(&printer->output->text, '\n');
}

static void widen_for(struct printer *printer, const struct lock_row *row)
{
	const enum name *names = names_shown[printer->table->grouping];

	for (size_t i = 0; names[i]; i++) {
		int width = strnlen(name_cell(printer, row, names[i]), MAX_NAME_WIDTH);

		printer->widths[i] = MAX(printer->widths[i], width);
	}
}

static void add_stack(struct printer *printer, const struct lock_row *row,
		      const struct lock_stack *stack)
{
	const struct tree *tree = &printer->profile->tree;
	struct buffer *line = &printer->output->text;

	text_printf(line, "%18.2f%%  ", percent(stack->total_ns, row->numbers[LOCK_TOTAL]));
	text_add_duration(line, stack->total_ns);
	text_add(line, " in ");
	text_add_count(line, stack->count);
	text_add(line, stack->count == 1 ? " wait\n" : " waits\n");
	for (u32 node = stack->node; tree->nodes.items[node].parent;
	     node = tree->nodes.items[node].parent) {
		const struct view_frame *frame =
			frames_get(&printer->profile->frames, tree->nodes.items[node].frame);

		text_printf(line, "%24s%s%s\n", "", frame->label,
			    frame->kind == FRAME_KERNEL ? " [k]" : "");
		if (!output_if_full(printer->output))
			return;
	}
}

static size_t limited(size_t count, u64 limit)
{
	return limit ? MIN(count, limit) : count;
}

static void add_stacks(struct printer *printer, const struct lock_row *row)
{
	size_t shown = limited(row->stacks.count, printer->layout->max_stacks);

	for (size_t i = 0; i < shown; i++)
		add_stack(printer, row, &row->stacks.items[i]);
	if (shown < row->stacks.count)
		text_printf(&printer->output->text, "%21sand %zu more\n", "",
			    row->stacks.count - shown);
	if (shown)
		text_add_char(&printer->output->text, '\n');
}

static void add_remark(struct buffer *line, const char *label, u64 count, const char *remark)
{
	if (!count)
		return;
	text_add(line, label);
	text_add_count(line, count);
	text_add(line, remark);
}

static void add_header(struct printer *printer)
{
	const struct summary *summary = &printer->profile->stream.summary;
	const struct lock_table *table = printer->table;
	struct buffer *line = &printer->output->text;

	summary_describe(summary, "# ", line);
	add_remark(line, "# Earlier: ", summary->losses.unpaired_waits,
		   " more began before the recording, and are left out\n");
	add_remark(line, "# Open:    ", table->nr_unfinished,
		   " had not ended with the recording, and count up to its end\n");
	add_remark(line, "# Idle:    ", table->nr_idle, " (");
	if (table->nr_idle) {
		text_add_duration(line, table->idle_ns);
		text_add(line, ") waited for an event and not for a lock; --idle shows them\n");
	}
	text_add_char(line, '\n');
}

void lock_report_write(const struct lock_table *table, const struct profile *profile,
		       const struct lock_layout *layout, struct output *output)
{
	struct printer printer = { table, profile, layout, .output = output };
	size_t shown = limited(table->rows.count, layout->max_rows);

	widen_for(&printer, NULL);
	for (size_t i = 0; i < shown; i++)
		widen_for(&printer, &table->rows.items[i]);
	if (!layout->separator)
		add_header(&printer);
	add_row(&printer, NULL);
	for (size_t i = 0; i < shown && output_if_full(output); i++) {
		add_row(&printer, &table->rows.items[i]);
		add_stacks(&printer, &table->rows.items[i]);
	}
	vector_free(&printer.cell);
}

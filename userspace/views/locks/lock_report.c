// SPDX-License-Identifier: GPL-2.0
#include "views/locks/locks.h"

#include <string.h>

#include "views/views.h"

#define NUMBER_WIDTH 10
#define STACK_MARGIN 24
/* A longer name moves the rest of its own line only. */
#define MAX_NAME_WIDTH 48
#define MAX_NAMES 4

/* The columns after the numbers. A 0 ends them. */
static const enum lock_column names_shown[][MAX_NAMES + 1] = {
	[LOCKS_BY_CALLER] = { LOCK_TYPE, LOCK_CALLER, LOCK_SYMBOL, LOCK_ADDRESS },
	[LOCKS_BY_THREAD] = { LOCK_TID, LOCK_COMM },
	[LOCKS_BY_LOCK] = { LOCK_TYPE, LOCK_ADDRESS, LOCK_SYMBOL, LOCK_CALLER },
	[LOCKS_BY_CGROUP] = { LOCK_CGROUP },
};

static const enum lock_column names_of_named_threads[] = { LOCK_TID, LOCK_COMM, LOCK_THREAD, 0 };

/* In the order of enum lock_column. */
static const char *const titles[] = { "contended", "acquired", "total wait", "avg wait", "median",
				      "99%",	   "max wait", "type",	     "caller",	 "lock",
				      "address",   "tid",      "comm",	     "thread",	 "cgroup" };
static const char *const titles_for_programs[] = { "contended", "acquired", "total_ns", "avg_ns",
						   "median_ns", "p99_ns",   "max_ns",	"type",
						   "caller",	"lock",	    "address",	"tid",
						   "comm",	"thread",   "cgroup" };

struct printer {
	const struct lock_table *table;
	const struct profile *profile;
	struct output *output;
	const enum lock_column *names;
	struct buffer cell;
	int widths[MAX_NAMES];
};

/* The text of a cell, until the next call. For the row NULL it is the column's title. */
static const char *cell_text(struct printer *printer, const struct lock_row *row,
			     enum lock_column column)
{
	bool is_for_programs = printer->table->separator;
	const char *unknown = is_for_programs ? "" : "-";

	if (!row && column == LOCK_CALLER && printer->table->of_holders)
		return "holder";
	if (!row)
		return is_for_programs ? titles_for_programs[column] : titles[column];
	if (column == LOCK_TYPE || column == LOCK_CALLER)
		return column == LOCK_TYPE ? row->type : row->caller;
	if (column == LOCK_COMM)
		return row->comm;
	if (column == LOCK_CGROUP)
		return row->cgroup;
	if (column == LOCK_THREAD)
		return row->thread ?: unknown;
	if (column == LOCK_SYMBOL)
		return row->symbol && !row->has_several_locks ? row->symbol : unknown;
	if (column == LOCK_ADDRESS && row->has_several_locks)
		return "(several)";
	if (column == LOCK_ACQUIRED && !row->knows_acquired)
		return unknown;

	printer->cell.count = 0;
	if (column == LOCK_ADDRESS)
		text_printf(&printer->cell, "%#llx", row->address);
	else if (column == LOCK_TID)
		text_add_number(&printer->cell, row->tid);
	else if (is_for_programs)
		text_add_number(&printer->cell, row->numbers[column]);
	else if (column < LOCK_TOTAL)
		text_add_count(&printer->cell, row->numbers[column]);
	else
		text_add_duration(&printer->cell, row->numbers[column]);
	return text_string(&printer->cell);
}

static void add_cell(struct printer *printer, const char *cell, int width, bool is_first)
{
	const char *separator = printer->table->separator;

	if (!separator) {
		text_printf(&printer->output->text, "%s%*s", is_first ? "" : "  ", width, cell);
		return;
	}
	text_add(&printer->output->text, is_first ? "" : separator);
	text_add_field(&printer->output->text, cell, separator);
}

/* Programs get the columns that release 0.1.0 had, and others only after those and on request. */
static bool is_extra(const struct printer *printer, enum lock_column column)
{
	return printer->table->separator &&
	       (column == LOCK_MEDIAN || column == LOCK_P99 || column == LOCK_THREAD);
}

static void add_row(struct printer *printer, const struct lock_row *row)
{
	const enum lock_column *names = printer->names;

	for (enum lock_column column = 0; column < LOCK_NUMBER_COLUMNS; column++) {
		if (!is_extra(printer, column))
			add_cell(printer, cell_text(printer, row, column), NUMBER_WIDTH, !column);
	}
	for (size_t i = 0; names[i]; i++) {
		if (!is_extra(printer, names[i]))
			add_cell(printer, cell_text(printer, row, names[i]),
				 names[i + 1] ? -printer->widths[i] : 0, false);
	}
	if (printer->table->separator && printer->table->with_all_fields) {
		add_cell(printer, cell_text(printer, row, LOCK_MEDIAN), 0, false);
		add_cell(printer, cell_text(printer, row, LOCK_P99), 0, false);
		if (printer->table->grouping == LOCKS_BY_THREAD)
			add_cell(printer, cell_text(printer, row, LOCK_THREAD), 0, false);
	}
	text_add_char(&printer->output->text, '\n');
}

static void widen_for(struct printer *printer, const struct lock_row *row)
{
	const enum lock_column *names = printer->names;

	for (size_t i = 0; names[i]; i++) {
		int width = strnlen(cell_text(printer, row, names[i]), MAX_NAME_WIDTH);

		printer->widths[i] = MAX(printer->widths[i], width);
	}
}

static void add_stack(struct printer *printer, const struct lock_row *row,
		      const struct stack *stack)
{
	const struct tree *tree = &printer->profile->tree;
	struct buffer *line = &printer->output->text;

	text_printf(line, "%18.2f%%  ", percent(stack->tally.weight, row->numbers[LOCK_TOTAL]));
	text_add_duration(line, stack->tally.weight);
	text_add(line, " in ");
	text_add_count(line, stack->tally.count);
	text_add(line, stack->tally.count == 1 ? " wait\n" : " waits\n");
	stack_write(tree, &printer->profile->frames, stack->node, STACK_MARGIN, printer->output);
}

static size_t limited(size_t count, u64 limit)
{
	return limit ? MIN(count, limit) : count;
}

static void add_stacks(struct printer *printer, const struct lock_row *row)
{
	size_t shown = limited(row->stacks.count, printer->table->max_stacks);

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
	if (!table->rows.count)
		text_add(
			line,
			"# Unseen:  locks that a runtime keeps to itself never reach the kernel, such as Go's mutexes\n"
			"#          and channels, and those of virtual threads; for Go, use its own mutex profile\n");
	text_add_char(line, '\n');
}

void lock_report_write(const struct lock_table *table, struct profile *profile,
		       struct output *output)
{
	struct printer printer = { table, profile, output,
				   .names = table->has_thread_names ?
						    names_of_named_threads :
						    names_shown[table->grouping] };
	size_t shown = limited(table->rows.count, table->max_rows);

	widen_for(&printer, NULL);
	for (size_t i = 0; i < shown; i++)
		widen_for(&printer, &table->rows.items[i]);
	if (!table->separator)
		add_header(&printer);
	if (table->waits.nr_longest) {
		longest_write(&table->waits, profile, output);
		shown = 0;
	} else {
		add_row(&printer, NULL);
	}
	for (size_t i = 0; i < shown && output_if_full(output); i++) {
		add_row(&printer, &table->rows.items[i]);
		add_stacks(&printer, &table->rows.items[i]);
	}
	vector_free(&printer.cell);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The unwind rules for 64 KiB of a file: checking them, and finding the one for an offset. */
#ifndef STACKWELL_TABLE_H
#define STACKWELL_TABLE_H

#include <stackwell/portable.h>

#define TABLE_SPAN (1U << STACKWELL_TABLE_SHIFT)

/* One allocation: this header, the rules, then the rows. */
struct table {
	u32 nr_rows;
	u32 nr_rules;
	struct stackwell_rule rules[];
};

static inline size_t table_size(u32 nr_rows, u32 nr_rules)
{
	return sizeof(struct table) + nr_rules * sizeof(struct stackwell_rule) +
	       nr_rows * sizeof(struct stackwell_row);
}

static inline struct stackwell_row *table_rows(const struct table *table)
{
	return (struct stackwell_row *)&table->rules[table->nr_rules];
}

static inline bool table_counts_are_valid(u32 nr_rows, u32 nr_rules)
{
	return nr_rows && nr_rows <= TABLE_SPAN && nr_rules && nr_rules <= nr_rows;
}

static inline bool rule_is_valid(const struct stackwell_rule *rule)
{
	if (rule->kind >= STACKWELL_RULE_COUNT || rule->cfa_register >= STACKWELL_NR_REGISTERS ||
	    rule->other_register >= STACKWELL_NR_REGISTERS)
		return false;
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		if (rule->saved[i] >= STACKWELL_SAVED_COUNT)
			return false;
		if (rule->saved[i] == STACKWELL_SAVED_IN_REGISTER &&
		    (u32)rule->where[i] >= STACKWELL_NR_REGISTERS)
			return false;
	}
	return true;
}

/* After this, no lookup or step can index out of bounds. Whether the rules are true is unknown. */
static inline bool table_is_valid(const struct table *table)
{
	const struct stackwell_row *rows = table_rows(table);
	u32 nr_rules = table->nr_rules;

	for (u32 i = 0; i < nr_rules; i++) {
		if (!rule_is_valid(&table->rules[i]))
			return false;
	}
	for (const struct stackwell_row *row = rows + table->nr_rows - 1; row > rows; row--) {
		if (row->rule >= nr_rules || row->offset <= row[-1].offset)
			return false;
	}
	return !rows->offset && rows->rule < nr_rules;
}

static inline const struct stackwell_rule *table_lookup(const struct table *table, u64 file_offset)
{
	const struct stackwell_row *row = table_rows(table);
	u32 offset = file_offset % TABLE_SPAN;

	for (u32 count = table->nr_rows; count > 1; count -= count / 2) {
		if (row[count / 2].offset <= offset)
			row += count / 2;
	}
	return &table->rules[row->rule];
}

#endif

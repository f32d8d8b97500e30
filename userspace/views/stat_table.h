/* SPDX-License-Identifier: GPL-2.0 */
/* Prints counts, and what follows from them, in perf stat's layout. */
#ifndef VIEWS_STAT_TABLE_H
#define VIEWS_STAT_TABLE_H

#include <stdio.h>

#include "events/counters.h"

struct stat_table {
	const struct counter *counters;
	size_t nr_counters;
	u64 elapsed_ns;
	const char *separator; /* for programs; NULL for people */
	u64 time_ns; /* at the end of an interval, since the start; or 0 */
	bool is_per_cpu;
	bool has_errors; /* the counts are means */
};

/* The line above the first of a series of intervals. */
void stat_table_print_titles(const struct stat_table *table, FILE *out);
void stat_table_print(const struct stat_table *table, FILE *out);

#endif

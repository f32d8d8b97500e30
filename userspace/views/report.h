/* SPDX-License-Identifier: GPL-2.0 */
/* The table of Children and Self, with its call graphs. */
#ifndef VIEWS_REPORT_H
#define VIEWS_REPORT_H

#include "views/callgraph.h"
#include "views/columns.h"

struct report_options {
	struct columns columns;
	struct graph_options graph;
	double percent_limit;
	bool no_children;
	bool with_counts;
};

/* @profile is grouped by the keys of the columns. */
void report_write(const struct report_options *options, struct profile *profile,
		  struct output *output);

#endif

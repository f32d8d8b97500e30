/* SPDX-License-Identifier: GPL-2.0 */
/* Call graphs as text: the -g of report. */
#ifndef VIEWS_CALLGRAPH_H
#define VIEWS_CALLGRAPH_H

#include "profile/graph.h"
#include "views/output.h"

enum graph_style {
	STYLE_DEFAULT,
	STYLE_NONE,
	STYLE_TREE, /* one graph of everything, not one under each row */
	STYLE_GRAPH,
	STYLE_FRACTAL,
	STYLE_FLAT,
	STYLE_FOLDED,
};

enum graph_order {
	GRAPH_ORDER_DEFAULT,
	CALLER_FIRST,
	CALLEE_FIRST,
};

enum graph_value {
	VALUE_PERCENT,
	VALUE_PERIOD,
	VALUE_COUNT,
};

struct graph_options {
	enum graph_style style;
	enum graph_order order;
	enum graph_value value;
	double threshold; /* in percent */
	u64 print_limit; /* frames in one graph, or 0 */
	u64 max_depth; /* or 0 */
	bool wants_lines;
};

#define DEFAULT_THRESHOLD 0.5
#define ROW_GRAPH_MARGIN 12

/* Takes perf's TYPE,THRESHOLD[,LIMIT],ORDER,KEY,VALUE, of which any may be left out. 0 or -1. */
int graph_options_parse(struct graph_options *options, const char *text);

struct graph_printer {
	const struct graph_options *options;
	struct output *output;
	unsigned int keys;
	u64 total; /* what percentages are of */
};

/* Prints the graph that begins with @level, and frees that. */
void callgraph_print(const struct graph_printer *printer, const struct graph *graph,
		     struct level *level);

#endif

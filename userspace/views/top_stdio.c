// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include "base/clock.h"
#include "views/outline.h"

#define POLL_MICROSECONDS 20000

static void add_table(struct outline *outline, u64 max_rows, struct output *output)
{
	struct buffer *text = &output->text;
	u64 total = outline->tree.total.weight;

	text_printf(text, "%s%9s%9s", text_string(&outline->summary), "Children", "Self");
	columns_add(&outline->columns, NULL, text);
	for (size_t i = 0; i < MIN(outline->lines.count, max_rows); i++) {
		const struct row *row = outline->lines.items[i].row;

		text_add_char(text, '\n');
		add_share(text, 9, percent(row->children.weight, total), output->has_colour);
		add_share(text, 9, percent(row->self.weight, total), output->has_colour);
		columns_add(&outline->columns, row, text);
	}
	text_add(text, "\n\n");
}

int top_print(struct feed *feed, const struct table_options *options, u64 delay_ns, u64 max_rows,
	      struct output *output)
{
	static struct outline outline;
	bool goes_on = true;

	outline_follow(&outline, options);
	if (feed_start(feed))
		return -1;
	while (goes_on) {
		for (u64 due = now_ns() + delay_ns; !feed->has_ended && now_ns() < due;) {
			pthread_mutex_unlock(&feed->lock);
			usleep(POLL_MICROSECONDS);
			pthread_mutex_lock(&feed->lock);
		}
		if (feed->has_failed)
			break;
		goes_on = !feed->has_ended;
		outline_snapshot(&outline, feed->profile);
		feed_age(feed);
		outline_arrange(&outline);
		add_table(&outline, max_rows, output);
		/* A slow reader must not hold up sampling. */
		pthread_mutex_unlock(&feed->lock);
		goes_on &= output_flush(output);
		pthread_mutex_lock(&feed->lock);
	}
	return feed_stop(feed);
}

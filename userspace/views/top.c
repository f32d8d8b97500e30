// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <string.h>

#include "base/clock.h"
#include "views/annotate/annotate.h"
#include "views/outline.h"
#include "views/terminal.h"

#define SUMMARY_LINES 3
#define POLL_MILLISECONDS 100
#define SIDE_STEP 16
#define CONTROL(letter) ((letter)&0x1f)

static const char key_help[] =
	"q quit  c callers  e callees  a annotate  s sort  / search  p pause  r recursion  z zero";

struct top {
	struct feed *feed;
	struct outline *outline;
	struct buffer text;
	size_t cursor; /* the index of a line */
	size_t first_shown;
	size_t shift; /* bytes of each name that are scrolled off to the left */
	u64 shown_batches;
	bool shows_end;
	bool is_paused;
	bool is_searching;
	bool is_told_to_end;
};

static int summary_height(void)
{
	return LINES >= 4 * SUMMARY_LINES ? SUMMARY_LINES : 0;
}

static size_t page_height(void)
{
	return MAX(LINES - summary_height() - 2, 1);
}

static void print_text(struct top *top, size_t shift, attr_t attributes)
{
	shift = MIN(shift, top->text.count);
	attrset(attributes);
	terminal_print(text_string(&top->text) + shift, top->text.count - shift);
	top->text.count = 0;
}

static void print_share(struct top *top, u64 weight, attr_t attributes)
{
	double share = percent(weight, top->outline->tree.total.weight);

	add_share(&top->text, 9, share, false);
	print_text(top, 0, attributes ?: terminal_heat(share));
}

/* Prints the text, and goes on in its colours to the edge. */
static void finish_line(struct top *top, size_t shift, attr_t attributes)
{
	if (attributes)
		text_printf(&top->text, "%*s", COLS + (int)shift, "");
	print_text(top, shift, attributes);
}

static void draw_line(struct top *top, const struct outline_line *line, attr_t attributes)
{
	const char *mark = line->is_end ? " " : line->is_open ? "-" : "+";

	if (line->frame) {
		text_printf(&top->text, "%*s%s", (int)MIN(2 * line->indent, (u32)COLS), "", mark);
		print_text(top, 0, attributes);
		print_share(top, line->weight, attributes);
		text_add(&top->text, line->direction == OPEN_CALLERS ? " <- " : " -> ");
		add_graph_label(&top->text, line->frame, 0);
	} else {
		text_add(&top->text, mark);
		print_text(top, 0, attributes);
		print_share(top, line->row->children.weight, attributes);
		print_share(top, line->row->self.weight, attributes);
		columns_add(&top->outline->columns, line->row, &top->text);
	}
	finish_line(top, top->shift, attributes);
}

static void draw_heading(struct top *top)
{
	struct outline *outline = top->outline;
	const char *summary = text_string(&outline->summary);

	attrset(A_NORMAL);
	for (int y = 0; y < summary_height() && *summary; y++) {
		size_t length = strcspn(summary, "\n");

		move(y, 0);
		terminal_print(summary, length);
		summary += length + 1;
	}
	move(summary_height(), 0);
	text_printf(&top->text, "%10s%9s",
		    outline->order == ORDER_BY_CHILDREN ? "*Children" : "Children",
		    outline->order == ORDER_BY_SELF ? "*Self" : "Self");
	print_text(top, 0, A_BOLD | A_UNDERLINE);
	columns_add(&outline->columns, NULL, &top->text);
	finish_line(top, top->shift, A_BOLD | A_UNDERLINE);
}

static void draw_status(struct top *top)
{
	struct buffer *search = &top->outline->search;

	move(LINES - 1, 0);
	if (top->is_paused)
		text_add(&top->text, "[paused]  ");
	else if (top->shows_end && top->feed->fades)
		text_add(&top->text, "[ended]  ");
	if (top->is_searching || search->count) {
		text_add_char(&top->text, '/');
		text_add_clean(&top->text, text_string(search));
		text_add(&top->text, top->is_searching ? "_  " : "  ");
	}
	text_add(&top->text, top->is_searching ? "Enter keeps it, Esc clears it" : key_help);
	finish_line(top, 0, A_REVERSE);
}

static void draw(struct top *top)
{
	size_t count = top->outline->lines.count, height = page_height();

	top->first_shown = MIN(MIN(top->first_shown, top->cursor), MAX(count, height) - height);
	if (top->cursor >= top->first_shown + height)
		top->first_shown = top->cursor - height + 1;
	erase();
	draw_heading(top);
	for (size_t y = 0, i = top->first_shown; y < height && i < count; y++, i++) {
		if (move(summary_height() + 1 + (int)y, 0) == OK)
			draw_line(top, &top->outline->lines.items[i],
				  i == top->cursor ? A_REVERSE : A_NORMAL);
	}
	draw_status(top);
	refresh();
}

/* The cursor stays on its line wherever that goes; at the top of a closed table, it stays there. */
static void rearrange(struct top *top, bool with_snapshot)
{
	struct outline *outline = top->outline;
	const struct outline_line *line =
		outline->lines.count ? &outline->lines.items[top->cursor] : NULL;
	bool follows = line && (top->cursor || line->is_open);
	u64 id = line ? line->id : 0;

	if (with_snapshot) {
		outline_snapshot(outline, top->feed->profile);
		top->shown_batches = top->feed->nr_batches;
		top->shows_end = top->feed->has_ended;
	}
	outline_arrange(outline);
	top->cursor = MIN(top->cursor, MAX(outline->lines.count, 1) - 1);
	for (size_t i = 0; follows && i < outline->lines.count; i++) {
		if (outline->lines.items[i].id == id)
			top->cursor = i;
	}
}

/* A direction is chosen for a whole row; the same choice again closes it. */
static void open_row(struct top *top, enum opening direction)
{
	const struct outline_line *lines = top->outline->lines.items;

	while (lines[top->cursor].frame)
		top->cursor = lines[top->cursor].parent;
	outline_set_opening(top->outline, lines[top->cursor].id,
			    lines[top->cursor].direction == direction ? CLOSED : direction);
}

/* Returns whether @key was one that opens or closes something. */
static bool take_opening_key(struct top *top, int key)
{
	const struct outline_line *line = &top->outline->lines.items[top->cursor];
	bool toggles = key == '\n' || key == KEY_ENTER || key == '+';
	/* A row with time of its own raises the question who calls it. */
	enum opening natural = line->row->self.weight > line->row->children.weight / 2 ?
				       OPEN_CALLERS :
				       OPEN_CALLEES;

	if (key == 'c' || key == 'e')
		open_row(top, key == 'c' ? OPEN_CALLERS : OPEN_CALLEES);
	else if (key == KEY_LEFT && (!line->is_open || line->is_end))
		top->cursor = line->parent;
	else if (key == KEY_LEFT || (toggles && line->is_open))
		outline_set_opening(top->outline, line->id, CLOSED);
	else if ((key == KEY_RIGHT || toggles) && !line->is_open)
		outline_set_opening(top->outline, line->id, natural);
	else
		return false;
	return true;
}

static void take_moving_key(struct top *top, int key)
{
	top->cursor = terminal_move(key, top->cursor, top->outline->lines.count - 1, page_height());
	if (key == '>')
		top->shift += SIDE_STEP;
	else if (key == '<')
		top->shift -= MIN(top->shift, SIDE_STEP);
}

static void take_search_key(struct top *top, int key)
{
	struct buffer *search = &top->outline->search;

	if (key == KEY_BACKSPACE || key == '\b' || key == 0x7f) {
		while (search->count && (search->items[--search->count] & 0xc0) == 0x80)
			continue;
	} else if (key == ESCAPE || key == '\n' || key == KEY_ENTER) {
		search->count = key == ESCAPE ? 0 : search->count;
		top->is_searching = false;
	} else if (key >= ' ' && key <= 0xff) {
		text_add_char(search, (char)key);
	}
	top->cursor = 0;
	rearrange(top, false);
}

/* A message is longer than a screen is wide. */
static void break_at_semicolons(struct buffer *text)
{
	for (char *gap = (char *)text_string(text); (gap = strstr(gap, "; "));)
		*++gap = '\n';
}

/* Sampling goes on meanwhile. */
static void annotate_line(struct top *top)
{
	const struct outline_line *line = &top->outline->lines.items[top->cursor];
	const struct view_frame *frame = line->frame ?: line->row->frame;
	const struct sampled_code *set = &top->feed->instructions;
	const struct sampled_function *hottest = NULL;
	AUTO_FREE struct buffer text = { 0 };

	for (size_t i = 0; i < set->functions.count; i++) {
		const struct sampled_function *each = &set->functions.items[i];

		if (each->name == frame->name && each->dso == frame->dso &&
		    each->weight > (hottest ? hottest->weight : 0))
			hottest = each;
	}
	if (!line->frame && !(top->outline->columns.keys & FRAME_KEYS & ~KEY_DSO))
		text_add(&text, "This row is no function. Add symbol to --sort.");
	else if (!hottest)
		text_printf(&text, "No sample on a CPU ends in the machine code of %s.",
			    frame->name);
	else if (annotate_function(&(struct annotate_options){ 0 }, &top->feed->profile->stream,
				   set, hottest, &text))
		break_at_semicolons(&text);
	pthread_mutex_unlock(&top->feed->lock);
	top->is_told_to_end = terminal_browse(text_string(&text)) == KEY_TERMINATE;
	pthread_mutex_lock(&top->feed->lock);
}

static void take_key(struct top *top, int key)
{
	struct outline *outline = top->outline;

	if (top->is_searching || key == ESCAPE) {
		take_search_key(top, key);
	} else if (key == '/') {
		top->is_searching = true;
		outline->search.count = 0;
		rearrange(top, false);
	} else if (key == 's') {
		outline->order = (outline->order + 1) % (ORDER_BY_NAME + 1);
		rearrange(top, false);
	} else if (key == 'p' || key == ' ') {
		top->is_paused = !top->is_paused;
	} else if (key == 'r') {
		outline->folds = !outline->folds;
		rearrange(top, true);
	} else if (key == 'z' && !top->feed->has_ended) {
		feed_clear(top->feed);
		rearrange(top, true);
	} else if (key == CONTROL('L')) {
		clearok(curscr, true);
	} else if (outline->lines.count && key == 'a') {
		annotate_line(top);
	} else if (outline->lines.count && take_opening_key(top, key)) {
		rearrange(top, false);
	} else if (outline->lines.count) {
		take_moving_key(top, key);
	}
}

/* Returns whether there is something new to draw. The first samples and the last do not wait. */
static bool catch_up(struct top *top, bool is_due)
{
	const struct feed *feed = top->feed;
	bool has_news = top->shown_batches != feed->nr_batches;

	if (top->is_paused || top->shows_end)
		return false;
	if (!feed->has_ended && !(has_news && (is_due || !top->outline->tree.total.count)))
		return false;
	rearrange(top, true);
	return true;
}

static void interact(struct top *top, u64 delay_ns, bool ends_with_feed)
{
	struct feed *feed = top->feed;
	u64 due = now_ns() + delay_ns;

	draw(top);
	while (!feed->has_failed && !top->is_told_to_end && !(ends_with_feed && feed->has_ended)) {
		bool is_due;
		int key;

		pthread_mutex_unlock(&feed->lock);
		key = terminal_key(POLL_MILLISECONDS);
		pthread_mutex_lock(&feed->lock);
		if (key == KEY_TERMINATE || (key == 'q' && !top->is_searching))
			return;
		if (key != ERR && key != KEY_RESIZE)
			take_key(top, key);
		is_due = now_ns() >= due;
		if (catch_up(top, is_due) || key != ERR)
			draw(top);
		if (is_due) {
			feed_age(feed);
			due = now_ns() + delay_ns;
		}
	}
}

int top_run(struct feed *feed, const struct table_options *options, u64 delay_ns,
	    bool ends_with_feed)
{
	static struct outline outline;
	static struct top top = { .outline = &outline };
	int result;

	top.feed = feed;
	outline_follow(&outline, options);
	outline.folds = selection_folds(feed->profile->stream.epoch.selection, true);
	if (terminal_open())
		return -1;
	result = feed_start(feed);
	if (!result) {
		interact(&top, delay_ns, ends_with_feed);
		result = feed_stop(feed);
	}
	terminal_close();
	return result;
}

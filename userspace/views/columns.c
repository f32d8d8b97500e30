// SPDX-License-Identifier: GPL-2.0
#include "views/columns.h"

#include <locale.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

#include "base/message.h"
#include "profile/traits.h"

/* One long C++ name must not push the next column of every row off the screen. */
#define MAX_WIDTH 60

static const struct {
	const char *name;
	const char *heading;
	unsigned int key;
} known_keys[] = {
	{ "comm", "Command", GROUP_COMM },
	{ "pid", "Pid", GROUP_PID },
	{ "tid", "Tid", GROUP_TID },
	{ "cpu", "CPU", GROUP_CPU },
	{ "thread", "Thread", GROUP_THREAD },
	{ "dso", "Shared Object", KEY_DSO },
	{ "symbol", "Symbol", KEY_SYMBOL },
	{ "srcline", "Source:Line", KEY_SRCLINE },
	{ "", NULL, GROUP_TRAITS },
	{ "symoff", "Symbol Offset", KEY_SYMOFF },
	{ "cgroup", "Cgroup", GROUP_CGROUP },
	{ "time", "Time", GROUP_TIME },
	{ "sym", NULL, KEY_SYMBOL },
	/* As in perf it gives the order, which but for time is ours anyway. */
	{ "overhead", NULL, 0 },
};

/* All traits share one column. */
static int add_key(struct columns *columns, const char *name)
{
	if (!strcmp(name, "time") && !columns->offers_time)
		return fail(
			"only report takes --sort time; a flame graph has a timeline, and diff has --before and --after");
	columns->is_by_overhead |= !strcmp(name, "overhead") && !columns->is_by_time;
	columns->is_by_time |= !strcmp(name, "time") && !columns->is_by_overhead;
	if (is_trait(name))
		text_printf(&columns->traits, "%s%s", columns->traits.count ? " " : "", name);
	for (size_t i = 0; *name && i < ARRAY_SIZE(known_keys); i++) {
		if (strcmp(is_trait(name) ? "" : name, known_keys[i].name) != 0)
			continue;
		if (~columns->keys & known_keys[i].key)
			columns->order[columns->count++] = known_keys[i].key;
		columns->keys |= known_keys[i].key;
		return 0;
	}
	return fail(
		"--sort takes comm, thread, pid, tid, cpu, cgroup, %sdso, symbol, symoff, srcline, state, caller and field:NAME, not '%s'",
		columns->offers_time ? "time, " : "", name);
}

int columns_parse(struct columns *columns, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	int result = 0;

	for (char *rest = copy; rest && !result;)
		result = add_key(columns, strsep(&rest, ","));
	return result;
}

void columns_finish(struct columns *columns, const char *fallback, struct selection *selection)
{
	if (!columns->count) {
		columns_parse(columns, fallback);
		if (selection->resolver.lines)
			columns_parse(columns, "srcline");
	}
	if (columns->keys & KEY_SRCLINE)
		selection->resolver.lines = true;
	selection->shows_cgroups = columns->keys & GROUP_CGROUP;
	selection->shows_times = columns->keys & GROUP_TIME;
	columns->has_full_paths = selection->has_full_paths;
	if (columns->keys & GROUP_TRAITS) {
		AUTO_FREE char *copy = xstrdup(text_string(&columns->traits));

		for (char *rest = copy; rest;)
			*vector_push(&selection->traits) = xstrdup(strsep(&rest, " "));
	}
}

/* The columns of a terminal that clean text fills, whatever the locale. */
static size_t width_of(const char *text)
{
	static locale_t utf8;
	size_t width = 0, left = strlen(text);
	mbstate_t state = { 0 };
	locale_t former;

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	former = uselocale(utf8);
	while (left) {
		wchar_t character = L' ';
		size_t length = (u8)*text < 0x80 ? 1 : mbrtowc(&character, text, left, &state);

		if (length > left)
			length = 1;
		width += abs(wcwidth(character));
		text += length;
		left -= length;
	}
	uselocale(former);
	return width;
}

static void add_offset(const struct view_frame *frame, struct buffer *text)
{
	if (frame->object && !frame_is_programs(frame))
		text_printf(text, "+0x%llx", frame->offset);
}

static void add_symbol(const struct view_frame *frame, unsigned int key, struct buffer *text)
{
	if (frame->kind < FRAME_CUT)
		text_add(text, frame->kind == FRAME_KERNEL ? "[k] " : "[.] ");
	text_add(text, frame->name);
	if (key == KEY_SYMOFF)
		add_offset(frame, text);
	if (frame->inlining == INLINED_NEARBY)
		text_add(text, APPROXIMATE_MARK);
}

static void add_comm(const struct view_frame *group, unsigned int keys, struct buffer *text)
{
	text_add(text, group->name);
	if (!(keys & GROUP_THREAD))
		group_add_full_name(text, group);
}

size_t columns_add_cell(const struct columns *columns, size_t index, const struct row *row,
			struct buffer *text)
{
	unsigned int key = columns->order[index];
	size_t start = text->count;

	if (key == GROUP_TRAITS)
		text_add_clean(text,
			       row ? row->group->traits : (const char *)columns->traits.items);
	else if (!row)
		text_add(text, known_keys[__builtin_ctz(key)].heading);
	else if (key == GROUP_COMM)
		add_comm(row->group, columns->keys, text);
	else if (key == GROUP_THREAD)
		text_add(text, group_thread_name(row->group));
	else if (key == GROUP_PID)
		text_add_number(text, row->group->pid);
	else if (key == GROUP_TID)
		text_add_number(text, row->group->tid);
	else if (key == GROUP_CPU)
		text_printf(text, "%03u", row->group->cpu);
	else if (key == GROUP_TIME)
		text_add(text, row->group->time);
	else if (key == GROUP_CGROUP)
		text_add(text, row->group->cgroup);
	else if (key & (KEY_SYMBOL | KEY_SYMOFF))
		add_symbol(row->frame, key, text);
	else if (row->frame->kind >= FRAME_CUT && columns->keys & (KEY_SYMBOL | KEY_SYMOFF))
		text_add_char(text, '-'); /* a marker has no file, and its name is shown already */
	else if (key == KEY_DSO)
		text_add(text, frame_dso(row->frame));
	else if (row->frame->file)
		text_printf(text, "%s:%u",
			    columns->has_full_paths ? row->frame->file :
						      short_file_name(row->frame->file),
			    row->frame->line);
	else
		text_add(text, row->frame->name);
	return width_of(text_string(text) + start);
}

void columns_fit(struct columns *columns, const struct row *row)
{
	AUTO_FREE struct buffer cell = { 0 };

	for (size_t i = 0; i + 1 < columns->count; i++) {
		size_t width = columns_add_cell(columns, i, row, &cell);

		columns->widths[i] = MAX(columns->widths[i], MIN(width, MAX_WIDTH));
	}
}

void columns_add(const struct columns *columns, const struct row *row, struct buffer *text)
{
	for (size_t i = 0; i < columns->count; i++) {
		text_add(text, "  ");
		for (size_t width = columns_add_cell(columns, i, row, text);
		     width < columns->widths[i]; width++)
			text_add_char(text, ' ');
	}
}

void table_add_fields(const struct table_options *options, struct buffer *figures,
		      const struct row *row, struct buffer *text)
{
	const struct columns *columns = &options->columns;

	for (size_t i = 0; i < columns->count; i++) {
		text_add(figures, i ? "\t" : "");
		if (row || columns->order[i] == GROUP_TRAITS)
			columns_add_cell(columns, i, row, figures);
		else
			text_add(figures, known_keys[__builtin_ctz(columns->order[i])].name);
	}
	/* Clean text has no tab. */
	for (char *rest = (char *)text_string(figures); rest;) {
		text_add_field(text, strsep(&rest, "\t"), options->separator);
		text_add(text, rest ? options->separator : "\n");
	}
	figures->count = 0;
}

void add_inlining(struct buffer *text, const struct view_frame *frame)
{
	if (frame->inlining)
		text_add(text,
			 frame->inlining == INLINED ? " (inlined)" : " (inlined, approximate)");
}

void add_graph_label(struct buffer *text, const struct view_frame *frame, unsigned int keys)
{
	if (frame->kind == FRAME_GROUP) {
		group_add_label(text, frame, keys & ~FRAME_KEYS);
		return;
	}
	text_add(text, frame->label);
	if (keys & KEY_SYMOFF)
		add_offset(frame, text);
	add_inlining(text, frame);
}

void add_share(struct buffer *text, int width, double share, bool has_colour)
{
	has_colour &= share >= WARM_PERCENT;
	if (has_colour)
		text_add(text, share >= HOT_PERCENT ? COLOUR_HOT : COLOUR_WARM);
	text_printf(text, "%*.2f%%", width - 1, share);
	if (has_colour)
		text_add(text, COLOUR_END);
}

void add_duration(struct buffer *text, int width, u64 ns)
{
	AUTO_FREE struct buffer cell = { 0 };

	text_add_duration(&cell, ns);
	text_printf(text, "%*s", width, text_string(&cell));
}

void add_date(struct buffer *text, u64 ns)
{
	time_t seconds = (time_t)(ns / NSEC_PER_SEC);
	char date[64] = "unknown";
	struct tm parts;

	if (gmtime_r(&seconds, &parts))
		strftime(date, sizeof(date), "%F %T UTC", &parts);
	text_add(text, date);
}

int parse_percent(const char *what, const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) || !(*value >= 0 && *value <= 100))
		return fail("%s takes a percentage from 0 to 100, not '%s'", what, text);
	return 0;
}

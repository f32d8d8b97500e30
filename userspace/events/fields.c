// SPDX-License-Identifier: GPL-2.0
#include "events/fields.h"

#include <ctype.h>
#include <dlfcn.h>
#include <sys/ioctl.h>
#include <traceevent/event-parse.h>

#include "base/message.h"
#include "base/system_file.h"
#include "base/text.h"
#include "events/probes.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
/* TEP_FIELD_IS_RELATIVE, which libtraceevent 1.1 lacks, as it does tep_set_loglevel(). */
#define FIELD_IS_RELATIVE 256

static bool is_type(const char *text)
{
	static const char *const types[] = {
		"u8",  "u16", "u32", "u64", "s8",  "s16",    "s32",
		"s64", "x8",  "x16", "x32", "x64", "string", "ustring"
	};

	return is_choice(text, types, ARRAY_SIZE(types), &(unsigned int){ 0 });
}

/* @text is NAME or NAME:TYPE. Returns its field, or NULL after reporting a mistake. */
static struct event_field *name_field(struct event *event, const char *text)
{
	AUTO_FREE char *name = xstrdup(text);
	struct event_field *field = event->fields.items;
	char *type = name;

	strsep(&type, ":");
	while (field < event->fields.items + event->fields.count && strcmp(field->name, name) != 0)
		field++;
	if (field == event->fields.items + event->fields.count) {
		field = vector_push(&event->fields);
		*field = (struct event_field){ .name = xstrdup(name), .is_only_compared = true };
	}
	if (!type)
		return field;
	if (!is_probe(event->name))
		fail("'%s': only a probe's field takes a type, and %s is a tracepoint", text,
		     event->name);
	else if (!is_type(type))
		fail("'%s': a type is u, s or x with 8, 16, 32 or 64, or string or ustring", text);
	else if (field->type && strcmp(field->type, type) != 0)
		fail("'%s': %s is a %s already", text, name, field->type);
	else if ((field->type = field->type ?: xstrdup(type)))
		return field;
	return NULL;
}

static int for_latest(struct event_list *events, const char *option, const char *text,
		      int (*apply)(struct event *, const char *))
{
	if (!events->list.count)
		return fail("%s goes after the -e that it is for", option);
	for (size_t i = events->latest; i < events->list.count; i++) {
		struct event *event = &events->list.items[i];

		if (event->spec.type != PERF_TYPE_TRACEPOINT)
			return fail("%s is for a tracepoint or a probe, and %s is neither", option,
				    event->name);
		if (apply(event, text))
			return -1;
	}
	return 0;
}

static int keep(struct event *event, const char *names)
{
	AUTO_FREE char *copy = xstrdup(names);

	for (char *rest = copy; rest;) {
		struct event_field *field = name_field(event, strsep(&rest, ","));

		if (!field)
			return -1;
		field->is_kept = true;
		field->is_only_compared = false;
	}
	return 0;
}

static int weigh(struct event *event, const char *name)
{
	struct event_field *field = name_field(event, name);

	if (!field)
		return -1;
	if (event->weight)
		return fail("%s has a --weight already", event->name);
	event->weight = field->name;
	field->is_only_compared = false;
	return 0;
}

/* The kernel parses a filter. This only finds the names before its comparisons, and their types. */
static int filter(struct event *event, const char *expression)
{
	AUTO_FREE struct buffer plain = { 0 };

	if (event->filter)
		return fail("%s has a --filter already; join the two with &&", event->name);
	for (const char *at = expression; *at;) {
		size_t length = strspn(at, NAME_LETTERS ":");
		const char *relation = at + length + strspn(at + length, " ");
		const char *value = relation + strspn(relation, "=!<>~& ");
		AUTO_FREE char *word = xstrndup(at, length);
		struct event_field *field;

		if (!length || isdigit(*at) || value == relation || starts_with(relation, "&&")) {
			if (*at == '"' || *at == '\'')
				length = strchrnul(at + 1, *at) - at + !!strchr(at + 1, *at);
			put_bytes(&plain, at, length ?: 1);
			at += length ?: 1;
			continue;
		}
		field = name_field(event, word);
		if (!field)
			return -1;
		if (!field->type && (*value == '"' || *value == '\'') && is_probe(event->name))
			field->type = xstrdup("string");
		text_add(&plain, field->name);
		at += length;
	}
	event->filter = xstrdup(text_string(&plain));
	return 0;
}

int fields_keep(struct event_list *events, const char *names)
{
	return for_latest(events, "--keep-fields", names, keep);
}

int fields_filter(struct event_list *events, const char *expression)
{
	return for_latest(events, "--filter", expression, filter);
}

int fields_weigh(struct event_list *events, const char *name)
{
	return for_latest(events, "--weight", name, weigh);
}

bool field_is_of_every_event(const char *name)
{
	return !strcasecmp(name, "comm") || !strcasecmp(name, "cpu") ||
	       starts_with(name, "common_");
}

static int refuse_name(const struct event *event, const struct tep_event *format, const char *name)
{
	AUTO_FREE struct buffer names = { 0 };

	for (const struct tep_format_field *field = format->format.fields; field;
	     field = field->next)
		text_printf(&names, "%s%s", names.count ? ", " : "", field->name);
	return fail("%s has no field '%s'; it has %s", event->name, name,
		    names.count ? text_string(&names) : "none");
}

static int locate(struct event *event, struct event_field *field, struct tep_event *format)
{
	const struct tep_format_field *found = tep_find_any_field(format, field->name);

	if (field->is_only_compared && (found || field_is_of_every_event(field->name)))
		return 0;
	if (!found)
		return refuse_name(event, format, field->name);
	field->offset = found->offset;
	field->size = found->size;
	field->is_elsewhere = found->flags & TEP_FIELD_IS_DYNAMIC;
	field->base = found->flags & FIELD_IS_RELATIVE ? found->offset + found->size : 0;
	if (found->flags & TEP_FIELD_IS_ARRAY || field->size > sizeof(u64))
		field->form = strstr(found->type, "char") && !strstr(found->type, "unsigned") ?
				      FIELD_TEXT :
				      FIELD_BYTES;
	else if (found->flags & TEP_FIELD_IS_POINTER || (field->type && *field->type == 'x'))
		field->form = FIELD_HEX;
	else
		field->form = found->flags & TEP_FIELD_IS_SIGNED ? FIELD_SIGNED : FIELD_UNSIGNED;
	if (field->name == event->weight && field->form >= FIELD_TEXT)
		return fail("--weight takes a number, and %s of %s is none", field->name,
			    event->name);
	if (field->offset + field->size > STACKWELL_MAX_EVENT_DATA)
		return fail("%s of %s lies past the %d bytes of an event that can be kept",
			    field->name, event->name, STACKWELL_MAX_EVENT_DATA);
	event->spec.data_size = field->is_elsewhere ?
					STACKWELL_MAX_EVENT_DATA :
					MAX(event->spec.data_size, field->offset + field->size);
	return 0;
}

int fields_locate(struct event *event, const char *tracefs)
{
	AUTO_FREE char *text = system_file_read("%s/events/%s/format", tracefs, event->tracepoint);
	struct tep_handle *parser = check_allocation(tep_alloc());
	void (*set_loglevel)(int) = dlsym(RTLD_DEFAULT, "tep_set_loglevel");
	struct tep_event *format = NULL;
	int result = 0;

	/* Its complaints are of how the kernel would print the event. */
	if (set_loglevel)
		set_loglevel(0);
	if (text)
		tep_parse_format(parser, &format, text, strlen(text), "");
	if (!format)
		result = fail("cannot read %s/events/%s/format", tracefs, event->tracepoint);
	for (size_t i = 0; format && i < event->fields.count && !result; i++)
		result = locate(event, &event->fields.items[i], format);
	tep_free(parser);
	return result;
}

int fields_set_filter(const struct event *event, int fd)
{
	if (!ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return 0;
	return fail(
		"the kernel refuses the filter '%s' of %s; it compares a number with == != < <= > >= &, a string with == != ~, and joins those with && || ! ( )",
		event->filter, event->name);
}

static struct cursor bytes_of(const struct event_field *field, struct cursor data)
{
	struct cursor bytes;
	u32 place;

	data.big_endian = __BYTE_ORDER == __BIG_ENDIAN;
	bytes = cursor_part(&data, field->offset, field->size);
	if (!field->is_elsewhere)
		return bytes;
	place = cursor_integer(&bytes, sizeof(place));
	return cursor_part(&data, field->base + (u16)place, place >> 16);
}

static u64 number_of(const struct event_field *field, struct cursor data)
{
	struct cursor bytes = bytes_of(field, data);
	u64 value = cursor_left(&bytes) ? cursor_integer(&bytes, field->size) : 0;

	return field->form == FIELD_SIGNED ? sign_extend(value, 8 * field->size) : value;
}

static void print_value(const struct event_field *field, struct cursor data, struct buffer *text)
{
	static const char *const formats[] = {
		[FIELD_UNSIGNED] = "%llu", [FIELD_SIGNED] = "%lld", [FIELD_HEX] = "0x%llx"
	};
	struct cursor bytes = bytes_of(field, data);
	const u8 *start = cursor_here(&bytes);
	size_t size = MIN(cursor_left(&bytes), MAX_FIELD_TEXT);

	if (field->form < FIELD_TEXT)
		text_printf(text, formats[field->form], number_of(field, data));
	else if (field->form == FIELD_TEXT && !size)
		text_add(text, "(unreadable)");
	else if (field->form == FIELD_TEXT)
		put_bytes(text, start, strnlen((const char *)start, size));
	for (size_t i = 0; field->form == FIELD_BYTES && i < MIN(size, MAX_FIELD_TEXT / 2); i++)
		text_printf(text, "%02x", start[i]);
}

void fields_print(const struct event *event, struct cursor data, struct buffer *text)
{
	for (size_t i = 0; i < event->fields.count; i++) {
		const struct event_field *field = &event->fields.items[i];

		if (!field->is_kept)
			continue;
		text_add(text, field->name);
		text_add_char(text, '=');
		print_value(field, data, text);
		text_add_char(text, '\0');
	}
}

u64 fields_weight(const struct event *event, struct cursor data)
{
	for (size_t i = 0; event->weight && i < event->fields.count; i++) {
		const struct event_field *field = &event->fields.items[i];
		u64 value;

		if (field->name != event->weight)
			continue;
		value = number_of(field, data);
		return field->form == FIELD_SIGNED && (s64)value < 0 ? 0 : value;
	}
	return 1;
}

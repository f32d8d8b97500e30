// SPDX-License-Identifier: GPL-2.0
#include "base/calendar.h"

#include <ctype.h>
#include <time.h>

#include "base/text.h"

#define DAYS_AROUND 2

/* Returns what follows the longest form that fits, or NULL. */
static const char *take_fields(const char *text, struct tm *fields, bool *has_date,
			       bool *has_seconds)
{
	static const char *const forms[] = {
		"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d", "%Y%m%dT%H%M%S",
		"%Y%m%dT%H%M",	     "%H:%M:%S",       "%H:%M",
	};

	for (size_t i = 0; isdigit((u8)*text) && i < ARRAY_SIZE(forms); i++) {
		const char *rest;

		*fields = (struct tm){ .tm_year = 70, .tm_mday = 1 };
		rest = strptime(text, forms[i], fields);
		*has_date = strchr(forms[i], 'Y');
		*has_seconds = strchr(forms[i], 'S');
		if (rest)
			return rest;
	}
	return NULL;
}

bool clock_reading_parse(const char *text, struct clock_reading *reading)
{
	struct tm fields, zone = { 0 };
	bool has_seconds;
	const char *rest = take_fields(text, &fields, &reading->has_date, &has_seconds);
	time_t seconds;
	int day;

	if (!rest)
		return false;
	day = fields.tm_mday;
	seconds = timegm(&fields);
	/* timegm() takes 30 February for a day in March. */
	if (fields.tm_mday != day || (u64)seconds >= LAST_MOMENT / NSEC_PER_SEC)
		return false;
	reading->ns = seconds * NSEC_PER_SEC;
	if (has_seconds && *rest == '.' && isdigit((u8)rest[1])) {
		for (u64 unit = NSEC_PER_SEC / 10; isdigit((u8) * ++rest); unit /= 10)
			reading->ns += (*rest - '0') * unit;
	}
	reading->has_zone = *rest;
	if (*rest && strcmp(rest, "UTC") != 0)
		rest = strptime(rest, "%z", &zone);
	else
		rest = "";
	reading->zone = zone.tm_gmtoff * (s64)NSEC_PER_SEC;
	return rest && !*rest && labs(zone.tm_gmtoff) < (long)(NSEC_PER_DAY / NSEC_PER_SEC);
}

s64 local_zone_at(u64 moment)
{
	time_t seconds = (time_t)(moment / NSEC_PER_SEC);
	struct tm fields;

	return localtime_r(&seconds, &fields) ? fields.tm_gmtoff * (s64)NSEC_PER_SEC : 0;
}

static u64 in_utc(s64 shown, s64 zone)
{
	return MAX(shown - zone, 0);
}

/* mktime() gives one answer where there are two, and which one depends on its earlier calls. */
static void add_local_moments(s64 shown, struct moments *moments)
{
	s64 before = local_zone_at(in_utc(shown, NSEC_PER_DAY));
	s64 after = local_zone_at(shown + NSEC_PER_DAY);
	bool is_after = after != before && local_zone_at(in_utc(shown, after)) == after;

	if (!is_after || local_zone_at(in_utc(shown, before)) == before)
		moments->items[moments->count++] = in_utc(shown, before);
	if (is_after)
		moments->items[moments->count++] = in_utc(shown, after);
}

struct moments clock_reading_moments(const struct clock_reading *reading, u64 near)
{
	u64 today = MAX(MIN(near, LAST_MOMENT) / NSEC_PER_DAY, DAYS_AROUND);
	u64 first = reading->has_date ? 0 : today - DAYS_AROUND;
	u64 last = reading->has_date ? 0 : today + DAYS_AROUND;
	struct moments moments = { 0 };

	for (u64 day = first; day <= last; day++) {
		s64 shown = (s64)(day * NSEC_PER_DAY + reading->ns);

		if (reading->has_zone)
			moments.items[moments.count++] = in_utc(shown, reading->zone);
		else
			add_local_moments(shown, &moments);
	}
	return moments;
}

void text_add_moment(struct buffer *text, u64 moment, u64 step)
{
	time_t seconds = (time_t)(moment / NSEC_PER_SEC);
	struct tm fields = { 0 };
	long minutes;
	char date[64];

	localtime_r(&seconds, &fields);
	strftime(date, sizeof(date), "%FT%T", &fields);
	text_printf(text, "%s%s", date, step % NSEC_PER_SEC ? "." : "");
	for (u64 unit = NSEC_PER_SEC; step % unit; unit /= 1000)
		text_printf(text, "%03llu", moment % unit / (unit / 1000));
	minutes = labs(fields.tm_gmtoff) / 60;
	if (minutes)
		text_printf(text, "%c%02ld:%02ld", fields.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
			    minutes % 60);
	else
		text_add_char(text, 'Z');
}

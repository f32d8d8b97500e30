// SPDX-License-Identifier: GPL-2.0
#include "base/csv.h"

#include <string.h>

#include "base/alloc.h"
#include "base/message.h"

char *csv_field(const char *text, const char *separator)
{
	char *field, *to;

	if (!strstr(text, separator) && !strchr(text, '"'))
		return xstrdup(text);
	field = to = xcalloc(2, strlen(text) + 2);
	for (*to++ = '"'; *text; *to++ = *text++) {
		if (*text == '"')
			*to++ = '"';
	}
	*to = '"';
	return field;
}

int csv_parse_separator(const char *text, const char **separator)
{
	if (!*text)
		return fail("-x takes a separator, such as ',' or '\\t'");
	*separator = strcmp(text, "\\t") ? text : "\t";
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static void say(const char *prefix, const char *format, va_list args)
{
	int saved_errno = errno;
	char line[4096];

	vsnprintf(line, sizeof(line), format, args);
	for (unsigned char *c = (unsigned char *)line; *c; c++) {
		/* U+0080 to U+009F are terminal controls too. */
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f)
			c[0] = c[1] = '?';
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
	fprintf(stderr, "stackwell: %s%s\n", prefix, line);
	errno = saved_errno;
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
	return -1;
}

void warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("warning: ", format, args);
	va_end(args);
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
}

// SPDX-License-Identifier: GPL-2.0
#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int print_message(const char *prefix, const char *format, ...)
{
	int saved_errno = errno;
	char line[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (unsigned char *c = (unsigned char *)line; *c; c++) {
		/* U+0080 to U+009F are terminal controls too. */
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f)
			c[0] = c[1] = '?';
		else if (*c < ' ' || *c == 0x7f)
			*c = '?';
	}
	fprintf(stderr, "stackwell: %s%s\n", prefix, line);
	errno = saved_errno;
	return -1;
}

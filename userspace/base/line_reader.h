/* SPDX-License-Identifier: GPL-2.0 */
/* Reads long lists of addresses and names, several times faster than stdio. */
#ifndef BASE_LINE_READER_H
#define BASE_LINE_READER_H

#include <string.h>

#include "base/text.h"

#define LINE_BUFFER_SIZE (64 << 10)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct line_reader {
	int fd;
	u64 bytes_left;
	char *next;
	char *end;
	bool in_long_line;
	bool is_unfinished; /* the line just returned is the last, and had no newline */
	char buffer[LINE_BUFFER_SIZE + 1];
};

/* Reads at most @limit bytes, from the start. The caller frees it, and closes @fd. */
struct line_reader *line_reader_create(int fd, u64 limit);
/* The next line with no blanks around it, cut to the buffer's size; or NULL. */
char *line_reader_next(struct line_reader *reader);

/* Takes a hexadecimal number, with or without 0x, and the blanks that must end it. */
bool take_hex(char **text, u64 *value);

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

#endif

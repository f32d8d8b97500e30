// SPDX-License-Identifier: GPL-2.0
#include "base/line_reader.h"

#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"

struct line_reader *line_reader_create(int fd, u64 limit)
{
	struct line_reader *reader = xmalloc(sizeof(*reader));

	lseek(fd, 0, SEEK_SET);
	reader->fd = fd;
	reader->bytes_left = limit;
	reader->next = reader->end = reader->buffer;
	reader->in_long_line = reader->is_unfinished = false;
	return reader;
}

static bool read_more(struct line_reader *reader)
{
	size_t kept = reader->end - reader->next;
	ssize_t got;

	memmove(reader->buffer, reader->next, kept);
	reader->next = reader->buffer;
	reader->end = reader->buffer + kept;
	got = TEMP_FAILURE_RETRY(
		read(reader->fd, reader->end, MIN(LINE_BUFFER_SIZE - kept, reader->bytes_left)));
	if (got <= 0) {
		/* What is appended later would be taken for the start of a line. */
		reader->bytes_left = 0;
		return false;
	}
	reader->end += got;
	reader->bytes_left -= got;
	return true;
}

/* Zeros come first where a file was truncated under a writer, which went on at its old place. */
static char *trim(char *line, char *end)
{
	while (line < end && (is_blank(*line) || !*line))
		line++;
	while (end > line && is_blank(end[-1]))
		end--;
	*end = '\0';
	if (*line == BYTE_ORDER_MARK[0] && !strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	return line;
}

char *line_reader_next(struct line_reader *reader)
{
	for (;;) {
		size_t size = reader->end - reader->next;
		char *end = memchr(reader->next, '\n', size);
		bool is_remainder = reader->in_long_line;
		char *line;

		if (!end && size < LINE_BUFFER_SIZE && read_more(reader))
			continue;
		if (!size)
			return NULL;
		line = reader->next;
		reader->next = end ? end + 1 : reader->end;
		reader->in_long_line = !end;
		reader->is_unfinished = !end && size < LINE_BUFFER_SIZE;
		if (is_remainder)
			continue;
		line = trim(line, end ?: reader->end);
		reader->in_long_line &= *line != '\0';
		return line;
	}
}

bool take_hex(char **text, u64 *value)
{
	char *at = *text, *digits;
	u64 sum = 0;

	if (at[0] == '0' && (at[1] | ' ') == 'x')
		at += 2;
	for (digits = at;; at++) {
		unsigned int digit = (u8)*at - (unsigned int)'0';

		if (digit > 9) {
			digit = ((u8)*at | ' ') - (unsigned int)'a';
			if (digit > 5)
				break;
			digit += 10;
		}
		if (sum >> 60)
			return false;
		sum = sum << 4 | digit;
	}
	if (at == digits || (*at && !is_blank(*at)))
		return false;
	while (is_blank(*at))
		at++;
	*text = at;
	*value = sum;
	return true;
}

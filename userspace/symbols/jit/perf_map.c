// SPDX-License-Identifier: GPL-2.0
/* /tmp/perf-PID.map: lines of "START SIZE NAME", the numbers in hexadecimal. */
#include "base/line_reader.h"
#include "symbols/jit/files.h"

u64 perf_map_read(int fd, const struct jit_visitor *visitor)
{
	AUTO_FREE struct line_reader *reader = line_reader_create(fd, MAX_JIT_FILE_SIZE);
	struct jit_entry entry = { 0 };
	u64 damaged = 0;

	for (char *line; (line = line_reader_next(reader));) {
		entry.number++;
		entry.is_unfinished = reader->is_unfinished;
		if (!*line || *line == '#')
			continue;
		/* Lines that end in a bare CR would pass for one long name. */
		if (!take_hex(&line, &entry.start) || !take_hex(&line, &entry.size) ||
		    entry.start + entry.size < entry.start || strchr(line, '\r')) {
			if (!damaged && !entry.is_unfinished)
				damaged = entry.number;
			continue;
		}
		entry.name = line;
		if (entry.size && *line &&
		    visitor->wants(visitor->context, entry.start, entry.size))
			visitor->visit(visitor->context, &entry);
	}
	return damaged;
}

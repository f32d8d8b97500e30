/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Options and their values. Each parser returns 0, or -1 after a line that names @what, such as
 * "--duration", and says what it takes.
 */
#ifndef BASE_PARSE_H
#define BASE_PARSE_H

#include <getopt.h>

#include "base/alloc.h"

/*
 * getopt_long() for @command, such as "lock report". Returns '?' after reporting an unknown option
 * or a missing value. Begin @short_options with '+' to stop at the first word that is no option.
 */
int next_option(const char *command, int argc, char **argv, const char *short_options,
		const struct option *long_options);

/* Decimal, or hexadecimal after 0x; no sign and no space. Silent; returns whether it is one. */
bool is_number(const char *text, u64 *value);
int parse_number(const char *what, const char *text, u64 min, u64 max, u64 *value);
/* 1.5, 250ms, 10m: ns, us, ms, s, m, h or d, and @unit_ns where there is no unit. May be 0. */
int parse_duration(const char *what, const char *text, u64 unit_ns, u64 *ns);
/* 4096, 64K, 1.5G, 8MiB: powers of 1024. May be 0. */
int parse_size(const char *what, const char *text, u64 *bytes);

typedef VECTOR(int) id_list;

/* Adds those of a list such as 0,2-5 that @list lacks. Silent; returns whether it is one. */
bool is_range_list(const char *text, int max, id_list *list);
bool id_list_has(const id_list *list, int id);
void id_list_add(id_list *list, int id);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The values of options. Each parser returns 0, or -1 after a line that names @what, such as
 * "--duration", and says what it takes.
 */
#ifndef BASE_PARSE_H
#define BASE_PARSE_H

#include "base/buffer.h"

/* Decimal, or hexadecimal after 0x; no sign and no space. Silent; returns whether it is one. */
bool is_number(const char *text, u64 *value);
int parse_number(const char *what, const char *text, u64 min, u64 max, u64 *value);
/* 1.5, 250ms, 10m: ns, us, ms, s, m, h or d, and @unit_ns where there is no unit. May be 0. */
int parse_duration(const char *what, const char *text, u64 unit_ns, u64 *ns);
/* 4096, 64K, 1.5G, 8MiB: powers of 1024. May be 0. */
int parse_size(const char *what, const char *text, u64 *bytes);
/* Silent. Sets *@index if @text is one of @names, of which some may be NULL. */
bool is_choice(const char *text, const char *const *names, size_t count, unsigned int *index);
/* Takes 3 or 2-5 off a list with commas, whose *@rest is NULL after the last. Silent. */
bool take_range(char **rest, u64 max, u64 *first, u64 *last);

typedef VECTOR(int) id_list;

/* Adds those of a list such as 0,2-5 that @list lacks. Silent; returns whether it is one. */
bool is_range_list(const char *text, int max, id_list *list);
bool id_list_has(const id_list *list, int id);
void id_list_add(id_list *list, int id);
/* Adds "@label1,2,3", or nothing for an empty list. */
void text_add_ids(struct buffer *text, const char *label, const id_list *ids);

#endif

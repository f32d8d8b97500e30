/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_CSV_H
#define BASE_CSV_H

/* @text, quoted if it holds the separator or a quote; to be freed. */
char *csv_field(const char *text, const char *separator);
/* Takes the argument of -x, where \t is a tab. Returns 0 or -1. */
int csv_parse_separator(const char *text, const char **separator);

#endif

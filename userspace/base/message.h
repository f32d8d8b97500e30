/* SPDX-License-Identifier: GPL-2.0 */
/* One line on standard error. Control characters in the arguments are made harmless. */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

/* Returns -1. The function that finds a failure reports it; its callers only pass the -1 on. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A line of a summary, or a hint. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif

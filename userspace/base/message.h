/* SPDX-License-Identifier: GPL-2.0 */
/* One line on standard error. Control characters in the arguments are made harmless. */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

/* Returns -1, and leaves errno as it was. */
int print_message(const char *prefix, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Gives -1. The function that finds a failure reports it; its callers only pass the -1 on. */
#define fail(...) print_message("", __VA_ARGS__)
#define warning(...) ((void)print_message("warning: ", __VA_ARGS__))
/* A line of a summary, or a hint. */
#define note(...) ((void)print_message("", __VA_ARGS__))

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The whole screen of the user's terminal, through ncurses. */
#ifndef VIEWS_TERMINAL_H
#define VIEWS_TERMINAL_H

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/types.h"

/* Not a key: the terminal is gone, or a signal asks the program to end. */
#define KEY_TERMINATE (KEY_MAX + 1)

/* Standard output must be a terminal. Returns 0 or -1. */
int terminal_open(void);
/* Gives the screen back, and prints the messages that were held. */
void terminal_close(void);

/* Returns a key, or ERR where none came in time. */
int terminal_key(int milliseconds);
/* Writes at the cursor as much of clean @text as the line has room for. */
void terminal_print(const char *text, size_t length);
attr_t terminal_heat(double share);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The whole screen of the user's terminal, through ncurses. */
#ifndef VIEWS_TERMINAL_H
#define VIEWS_TERMINAL_H

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/types.h"

#define ESCAPE '\033'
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
/*
 * Shows clean lines, with keys to scroll. Returns the key that ends that: q, Esc or KEY_TERMINATE.
 */
int terminal_browse(const char *text);
/* Where an arrow or its like leads from @at, among the lines from 0 to @last. */
size_t terminal_move(int key, size_t at, size_t last, size_t page);
attr_t terminal_heat(double share);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "views/terminal.h"

#include <fcntl.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

#include "base/message.h"
#include "views/columns.h"
#include "views/output.h"

/* How soon a signal is noticed. */
#define BROWSING_MILLISECONDS 500

enum {
	PAIR_HOT = 1,
	PAIR_WARM
};

static volatile sig_atomic_t is_terminated;
static FILE *keyboard;
static int messages; /* holds what is written to standard error meanwhile, or -1 */
static int standard_error;
static bool has_colour;

static void note_termination(int signal)
{
	(void)signal;
	is_terminated = true;
}

static void hold_messages(void)
{
	messages = isatty(STDERR_FILENO) ? memfd_create("messages", MFD_CLOEXEC) : -1;
	if (messages < 0)
		return;
	standard_error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	dup2(messages, STDERR_FILENO);
}

void terminal_close(void)
{
	char buffer[4096];
	ssize_t size;

	endwin();
	if (messages < 0)
		return;
	dup2(standard_error, STDERR_FILENO);
	for (off_t at = 0; (size = pread(messages, buffer, sizeof(buffer), at)) > 0; at += size)
		fwrite(buffer, 1, size, stderr);
}

int terminal_open(void)
{
	const struct sigaction termination = { .sa_handler = note_termination };

	/* Standard input may be the recording. */
	keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!keyboard)
		return fail("cannot read keys from /dev/tty: %m");
	setlocale(LC_CTYPE, "");
	sigaction(SIGINT, &termination, NULL);
	sigaction(SIGTERM, &termination, NULL);
	sigaction(SIGHUP, &termination, NULL);
	if (!newterm(NULL, stdout, keyboard))
		return fail("the terminal type '%s' is not known here; try TERM=xterm",
			    getenv("TERM") ?: "");
	hold_messages();
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(50);
	curs_set(0);
	has_colour = terminal_wants_colour() && has_colors();
	if (has_colour) {
		start_color();
		use_default_colors();
		init_pair(PAIR_HOT, COLOR_RED, -1);
		init_pair(PAIR_WARM, COLOR_GREEN, -1);
	}
	return 0;
}

int terminal_key(int milliseconds)
{
	struct pollfd hangup = { .fd = fileno(keyboard) };
	int key;

	timeout(milliseconds);
	key = is_terminated ? ERR : getch();
	return is_terminated || (key == ERR && poll(&hangup, 1, 0) > 0) ? KEY_TERMINATE : key;
}

void terminal_print(const char *text, size_t length)
{
	bool is_utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
	int room = COLS - 1 - getcurx(stdscr);
	mbstate_t state = { 0 };

	while (length) {
		wchar_t character = (u8)*text;
		size_t size = is_utf8 ? mbrtowc(&character, text, length, &state) : 1;

		if (!size || size > length) {
			size = 1;
			character = L'?';
			state = (mbstate_t){ 0 };
		}
		if (wcwidth(character) < 0 || (!is_utf8 && character > L'~'))
			character = L'?';
		room -= wcwidth(character);
		if (room < 0)
			return;
		addnwstr(&character, 1);
		text += size;
		length -= size;
	}
}

/* A line that begins with a share has the colour of that. */
static void print_page(const char *const *lines, size_t count)
{
	erase();
	for (size_t y = 0; y < count && (int)y < LINES - 1; y++) {
		char *rest;
		double share = strtod(lines[y], &rest);

		move((int)y, 0);
		attrset(*rest == '%' ? terminal_heat(share) : A_NORMAL);
		terminal_print(lines[y], strcspn(lines[y], "\n"));
	}
	attrset(A_REVERSE);
	mvprintw(LINES - 1, 0, "%-*.*s", COLS - 1, COLS - 1,
		 "q back  arrows, PgUp, PgDn, Home, End scroll");
	refresh();
}

int terminal_browse(const char *text)
{
	AUTO_FREE VECTOR(const char *) lines = { 0 };
	size_t first = 0;
	int key = ERR;

	for (const char *line = text; line; line = strchr(line, '\n'))
		*vector_push(&lines) = line += *line == '\n';
	while (key != 'q' && key != ESCAPE && key != KEY_TERMINATE) {
		size_t height = MAX(LINES - 1, 1);

		first = terminal_move(key, first, MAX(lines.count, height) - height, height);
		print_page(lines.items + first, lines.count - first);
		key = terminal_key(BROWSING_MILLISECONDS);
	}
	return key;
}

size_t terminal_move(int key, size_t at, size_t last, size_t page)
{
	size_t step = key == KEY_PPAGE || key == KEY_NPAGE ? page : 1;

	if (key == KEY_UP || key == 'k' || key == KEY_PPAGE)
		at -= MIN(at, step);
	else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE)
		at += step;
	else if (key == KEY_HOME || key == KEY_END)
		at = key == KEY_HOME ? 0 : last;
	return MIN(at, last);
}

attr_t terminal_heat(double share)
{
	if (!has_colour || share < WARM_PERCENT)
		return A_NORMAL;
	return COLOR_PAIR(share >= HOT_PERCENT ? PAIR_HOT : PAIR_WARM);
}

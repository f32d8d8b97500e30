// SPDX-License-Identifier: GPL-2.0
#include "base/system_file.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/parse.h"

/* Expands the calling function's variable arguments into the array @name. */
#define FORMAT_PATH(name, format)                            \
	do {                                                 \
		va_list args;                                \
                                                             \
		va_start(args, format);                      \
		vsnprintf(name, sizeof(name), format, args); \
		va_end(args);                                \
	} while (0)

static char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	size_t capacity = 0;
	char *text = NULL;
	ssize_t length;
	int error;

	if (!file)
		return NULL;
	length = getdelim(&text, &capacity, '\0', file);
	error = ferror(file) ? errno : 0;
	fclose(file);
	if (length <= 0 || error) {
		free(text);
		errno = error;
		return error ? NULL : xstrdup("");
	}
	if (text[length - 1] == '\n')
		text[length - 1] = '\0';
	return text;
}

char *system_file_read(const char *path, ...)
{
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	return read_text(name);
}

bool system_file_number(u64 *value, const char *path, ...)
{
	AUTO_FREE char *text = NULL;
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	text = read_text(name);
	return text && is_number(text, value);
}

bool system_file_contains(const char *words, const char *path, ...)
{
	AUTO_FREE char *text = NULL;
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	text = read_text(name);
	return text && strstr(text, words);
}

bool system_file_exists(const char *path, ...)
{
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	return !access(name, F_OK);
}

glob_t system_files_find(const char *pattern, ...)
{
	glob_t found = { 0 };
	char name[PATH_MAX];

	FORMAT_PATH(name, pattern);
	glob(name, 0, NULL, &found);
	return found;
}

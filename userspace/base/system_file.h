/* SPDX-License-Identifier: GPL-2.0 */
/* The small text files of /proc and /sys. Nothing here reports a failure. */
#ifndef BASE_SYSTEM_FILE_H
#define BASE_SYSTEM_FILE_H

#include <glob.h>

#include "base/types.h"

#define PATH_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

/* Returns the text without its last newline, to be freed, or NULL with errno set. */
char *system_file_read(const char *path, ...) PATH_FORMAT(1);
/* Returns whether the file holds one whole number. */
bool system_file_number(u64 *value, const char *path, ...) PATH_FORMAT(2);
bool system_file_contains(const char *words, const char *path, ...) PATH_FORMAT(2);
bool system_file_exists(const char *path, ...) PATH_FORMAT(1);
/* The paths that match @pattern, in order. The variable that takes them is marked AUTO_GLOB. */
glob_t system_files_find(const char *pattern, ...) PATH_FORMAT(1);
#define AUTO_GLOB __attribute__((cleanup(globfree)))

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Fetches debug files from the servers in DEBUGINFOD_URLS. */
#ifndef SYMBOLS_DEBUG_DEBUGINFOD_H
#define SYMBOLS_DEBUG_DEBUGINFOD_H

#include "elf/file.h"

bool debuginfod_is_wanted(void);
/* Returns a descriptor of what the server sent, which is yet to be checked; or -1. */
int debuginfod_fetch(const struct build_id *id);
/*
 * Says that the file at @path got nothing of use, unless some failure has been reported. The
 * library takes a server's refusal, and its errors, for a file that it does not have.
 */
void debuginfod_report_miss(const char *path, bool was_answered);

#endif

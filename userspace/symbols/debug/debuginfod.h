/* SPDX-License-Identifier: GPL-2.0 */
/* Fetches debug files from the servers in DEBUGINFOD_URLS. */
#ifndef SYMBOLS_DEBUG_DEBUGINFOD_H
#define SYMBOLS_DEBUG_DEBUGINFOD_H

#include "elf/file.h"

bool debuginfod_is_wanted(void);
/* Returns a descriptor of what the server sent, which is yet to be checked; or -1. */
int debuginfod_fetch(const struct build_id *id);

#endif

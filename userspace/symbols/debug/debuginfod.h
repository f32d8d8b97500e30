/* SPDX-License-Identifier: GPL-2.0 */
/* Fetches debug files from the servers in DEBUGINFOD_URLS. All zeros is ready for use. */
#ifndef SYMBOLS_DEBUG_DEBUGINFOD_H
#define SYMBOLS_DEBUG_DEBUGINFOD_H

#include "elf/file.h"

struct debuginfod {
	void *client;
	int (*find)(void *client, const unsigned char *id, int size, char **path);
	bool has_failed; /* and is not asked again */
};

bool debuginfod_is_wanted(void);
/* Returns a descriptor of what the server sent, which is yet to be checked; or -1. */
int debuginfod_fetch(struct debuginfod *servers, const struct build_id *id);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What a wait for a lock is called: its type, and who wanted the lock. */
#ifndef VIEWS_LOCKS_LOCK_SITE_H
#define VIEWS_LOCKS_LOCK_SITE_H

#include "profile/epoch_frames.h"

/* The strings are the frame table's, so equal ones are the same pointer. */
struct lock_site {
	const char *type;
	const char *caller; /* "symbol+0x1c" */
	bool is_idle; /* it waits for something to happen, not for a lock */
};

struct lock_site lock_site_of(struct epoch_frames *epoch, const struct sample *sample);
/* The symbol of a global lock, or NULL. */
const char *lock_symbol_of(struct epoch_frames *epoch, const struct sample *sample);

#endif

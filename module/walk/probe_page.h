/* SPDX-License-Identifier: GPL-2.0 */
/* The page in which uprobes run a probed instruction, and their trampolines. May run in NMI. */
#ifndef STACKWELL_PROBE_PAGE_H
#define STACKWELL_PROBE_PAGE_H

#include "walk/env.h"

#ifdef CONFIG_UPROBES
void sw_probe_page_translate(struct walk_env *env);
#endif

/* If the thread is in that page, makes @env's registers those of the code that it stands in for. */
static inline void sw_probe_page_leave(struct walk_env *env)
{
#ifdef CONFIG_UPROBES
	if (unlikely(READ_ONCE(current->utask)))
		sw_probe_page_translate(env);
#endif
}

#endif

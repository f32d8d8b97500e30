/* SPDX-License-Identifier: GPL-2.0 */
/* On mips, which has no frame records: the rule that the code itself gives. May run in NMI. */
#ifndef STACKWELL_CODE_RULES_H
#define STACKWELL_CODE_RULES_H

#include "walk/env.h"

/*
 * Replaces @rule if a path from @address leads to a return. Returns whether the outcome holds in
 * every process that maps the same file.
 */
bool sw_code_rules_find(struct walk_env *env, u64 address, struct stackwell_rule *rule);

#endif

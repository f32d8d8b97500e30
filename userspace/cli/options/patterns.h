/* SPDX-License-Identifier: GPL-2.0 */
/* The regular expressions of --focus and --ignore. */
#ifndef CLI_OPTIONS_PATTERNS_H
#define CLI_OPTIONS_PATTERNS_H

#include "profile/selection.h"

/* Refuses one that is malformed, or that would take minutes. Call it before threads. 0 or -1. */
int regex_list_add(regex_list *patterns, const char *option, const char *text);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The spellings of a range of time. */
#ifndef CLI_OPTIONS_TIMES_H
#define CLI_OPTIONS_TIMES_H

#include "profile/time_range.h"

/* Adds those in @text, the value of @option. Returns 0 or -1. */
int time_ranges_parse(time_ranges *ranges, const char *option, const char *text);

#endif

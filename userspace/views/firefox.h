/* SPDX-License-Identifier: GPL-2.0 */
/* The Firefox Profiler's processed format, version 47. The profiler upgrades it as it loads. */
#ifndef VIEWS_FIREFOX_H
#define VIEWS_FIREFOX_H

#include "profile/timeline.h"
#include "views/output.h"

/* @profile is grouped by thread. */
void firefox_write(struct profile *profile, struct timeline *timeline, struct output *output);

#endif

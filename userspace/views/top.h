/* SPDX-License-Identifier: GPL-2.0 */
/* The table of report on the whole screen, while the profile grows. */
#ifndef VIEWS_TOP_H
#define VIEWS_TOP_H

#include "profile/feed.h"
#include "views/outline.h"

/* Runs until the user quits, or, with @ends_with_feed, until the feed ends. Returns 0 or -1. */
int top_run(struct feed *feed, struct outline *outline, u64 delay_ns, bool ends_with_feed);

#endif

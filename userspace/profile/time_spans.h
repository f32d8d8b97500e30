/* SPDX-License-Identifier: GPL-2.0 */
/* What --time selects of one recording, on that recording's clock. */
#ifndef PROFILE_TIME_SPANS_H
#define PROFILE_TIME_SPANS_H

#include "profile/selection.h"
#include "recording/model.h"

/* With none, all of the time is selected. */
struct time_spans {
	VECTOR(struct time_span) list;
};

/* For the recording at @path, or a live one if that is NULL, which begins at @start. 0 or -1. */
int time_spans_choose(struct time_spans *spans, const struct selection *selection, u64 start,
		      const char *path);
/* A wait is cut to the part of it that lies in the spans. */
bool time_spans_select(const struct time_spans *spans, struct sample *sample);

bool can_be_read_again(const char *path);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* pprof's profile.proto. */
#ifndef VIEWS_PPROF_H
#define VIEWS_PPROF_H

#include "profile/profile.h"
#include "views/output.h"

/* @profile has DETAIL_ADDRESS, and is grouped by thread. The caller sees to the gzip. */
void pprof_write(struct profile *profile, struct output *output);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RECORDING_SAMPLE_ORDER_H
#define RECORDING_SAMPLE_ORDER_H

#include "recording/model.h"

/* Stable, and fastest on a few long runs, such as one from each CPU's ring. */
void samples_sort_by_time(struct sample *samples, size_t count);

#endif

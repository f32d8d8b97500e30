/* SPDX-License-Identifier: GPL-2.0 */
/* Samples of whatever ends a wait. Each is a record of its own, which names that wait. */
#ifndef STACKWELL_WAKERS_H
#define STACKWELL_WAKERS_H

struct sampler;

int sw_wakers_start(struct sampler *sampler);

#endif

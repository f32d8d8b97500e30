/* SPDX-License-Identifier: GPL-2.0 */
/* The vDSO is code with no file, so it is copied out of a process that has it. */
#ifndef RECORD_VDSO_H
#define RECORD_VDSO_H

#include "device/spaces.h"

/* Returns a descriptor for a copy of the vDSO with this file @id, or -1. */
int vdso_copy(const struct sampler *sampler, u32 id, const struct origin *origin);

#endif

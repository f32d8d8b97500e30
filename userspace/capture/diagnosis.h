/* SPDX-License-Identifier: GPL-2.0 */
/* Why the device cannot be used, and how to mend that. */
#ifndef CAPTURE_DIAGNOSIS_H
#define CAPTURE_DIAGNOSIS_H

#include <linux/stackwell.h>

/*
 * Opens /dev/stackwell, fills @info, and checks that the module suits this reader. Returns the
 * descriptor, or -1 after one line with the cause and the command that mends it.
 */
int device_open(struct stackwell_info *info);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Why the device cannot be used, and how to mend that. */
#ifndef DEVICE_DIAGNOSIS_H
#define DEVICE_DIAGNOSIS_H

#include <linux/stackwell.h>

/*
 * Opens /dev/stackwell, fills @info, and checks that the module suits this reader. Returns the
 * descriptor, or -1 after one line with the cause and the command that mends it.
 */
int device_open(struct stackwell_info *info);

/* These return a problem and its remedy, to be freed, or NULL where there is none. */
char *diagnose_kernel(void);
char *diagnose_installation(void);
char *diagnose_signature(void);
char *diagnose_loading(void);
char *diagnose_lockdown(void);
char *diagnose_privilege(void);
char *diagnose_abi(const struct stackwell_info *info);
/* Opens the device and fills @info. After a problem, *@fd is of no use. */
char *diagnose_device(int *fd, struct stackwell_info *info);
/* Another release of the same ABI, which works. */
char *diagnose_version(const struct stackwell_info *info);

/* "kernel lockdown" or "a lack of CAP_SYSLOG", or NULL where neither hides its addresses. */
const char *what_hides_the_kernel(void);

#endif

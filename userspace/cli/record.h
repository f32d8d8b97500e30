/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_RECORD_H
#define CLI_RECORD_H

#include "base/types.h"

/* `record`, or with the lock flags of struct stackwell_config, `lock record`. */
int record_command(int argc, char **argv, u32 flags);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Loading the module, and its parameters. A test program leaves them at their defaults. */
#ifndef SELFTESTS_MODULE_H
#define SELFTESTS_MODULE_H

#include <linux/stackwell.h>

#include "lib/system.h"

#define DEVICE_PATH "/dev/stackwell"
#define DEFAULT_MAX_STACK 32768
#define DEFAULT_MAX_CONTEXTS 8
#define DEFAULT_MAX_CPU_PERCENT 25

bool module_is_loaded(void);
/* Runs modprobe with up to two settings such as "max_stack=1". Returns whether it succeeded. */
bool module_load(const char *setting, const char *another);
/* Returns 0, or -1 with errno set. */
int module_unload(void);
/*
 * Has the module loaded with the default limits, and its brake as far off as it goes: these tests
 * expect a sample of every hit of a tracepoint, from a loop that does nothing else.
 */
void module_prepare(void);

const char *parameter_path(const char *name);
long parameter_get(const char *name);
/* Returns 0, or -1 with errno set. */
int parameter_set(const char *name, long value);

int device_open(void);
struct stackwell_info module_info(void);

#endif

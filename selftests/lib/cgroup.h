/* SPDX-License-Identifier: GPL-2.0 */
/* Throwaway control groups, named by their path below the root of the v2 hierarchy. */
#ifndef SELFTESTS_CGROUP_H
#define SELFTESTS_CGROUP_H

#include <sys/types.h>

#include "lib/system.h"

const char *cgroup_path(const char *group);
void cgroup_create(const char *group);
void cgroup_remove(const char *group);
/* The group "" is the root. */
void cgroup_enter(const char *group, pid_t pid);
void cgroup_limit_memory(const char *group, u64 bytes);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the cgroups that -G names. */
#ifndef EVENTS_CGROUPS_H
#define EVENTS_CGROUPS_H

#include "base/alloc.h"

/* Folders of cgroup v2, of which none lies below another. */
typedef VECTOR(char *) cgroup_list;

/* @names has paths and units' bare names, parted by commas. Returns 0 or -1. */
int cgroups_find(const char *names, cgroup_list *found);
/* Returns a descriptor, or -1 after saying why. */
int cgroup_open(const char *folder);
/* Says why the kernel answers an event on the cgroups @names with ENOENT. Returns -1. */
int cgroups_explain_missing_controller(const char *names);

#endif

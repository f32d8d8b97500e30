/* SPDX-License-Identifier: GPL-2.0 */
/* What systemd, container runtimes and Kubernetes write into the path of a cgroup. */
#ifndef BASE_CGROUP_PATH_H
#define BASE_CGROUP_PATH_H

#include <limits.h>

#include "base/types.h"

#define CONTAINER_ID_LENGTH 64
#define POD_ID_LENGTH 36

/* Each is the innermost that the path has, or empty. */
struct cgroup_parts {
	char unit[NAME_MAX + 1]; /* "nginx.service"; never a slice */
	char container[CONTAINER_ID_LENGTH + 1];
	char pod[POD_ID_LENGTH + 1]; /* its UID, as Kubernetes spells it */
};

void cgroup_path_split(const char *path, struct cgroup_parts *parts);
/*
 * Whether the folder whose name is the first @length bytes of @folder is the one that a user means
 * by @name: "nginx" is also nginx.service, nginx.scope and nginx.slice.
 */
bool cgroup_folder_is_called(const char *folder, size_t length, const char *name);
/* Whether @path is, or lies below, the cgroup @name: a path from the root, or a bare name. */
bool cgroup_path_is_under(const char *path, const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Opens files at places that other users control. */
#ifndef BASE_SAFE_OPEN_H
#define BASE_SAFE_OPEN_H

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Opens a regular file for reading. Nothing else is opened, so no FIFO blocks and no driver is
 * called; errno is then EINVAL. @root is AT_FDCWD, or a directory that neither @path nor a link
 * can lead out of. Without @follow, a link as the last component gives ELOOP. Returns -1 on
 * failure.
 */
int safe_open(int root, const char *path, bool follow);
/* A directory to pass as @root. */
int safe_open_directory(int root, const char *path);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include "base/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/alloc.h"

static int open_in(int root, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	if (root == AT_FDCWD)
		return open(path, flags | O_CLOEXEC);
	return (int)syscall(__NR_openat2, root, path, &how, sizeof(how));
}

/* Returns 0 or an errno. The kernel's own files look regular, but reading one may block or act. */
static int check_ordinary(int fd)
{
	struct statfs filesystem;
	struct stat status;

	if (fstat(fd, &status))
		return errno;
	if (S_ISLNK(status.st_mode))
		return ELOOP;
	if (!S_ISREG(status.st_mode))
		return EINVAL;
	if (fstatfs(fd, &filesystem))
		return 0;
	switch (filesystem.f_type) {
	case PROC_SUPER_MAGIC:
	case SYSFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
		return EINVAL;
	default:
		return 0;
	}
}

/* Passes @fd on if it is an ordinary file, and otherwise closes it. */
static int keep_if_ordinary(int fd)
{
	int error = fd < 0 ? errno : check_ordinary(fd);

	if (!error)
		return fd;
	if (fd >= 0)
		close(fd);
	errno = error;
	return -1;
}

int safe_open(int root, const char *path, bool follow)
{
	const int reading = O_RDONLY | O_NONBLOCK | O_NOCTTY;
	int nofollow = follow ? 0 : O_NOFOLLOW;
	AUTO_CLOSE int handle = keep_if_ordinary(open_in(root, path, O_PATH | nofollow));
	char by_handle[32];
	int fd;

	if (handle < 0)
		return -1;
	snprintf(by_handle, sizeof(by_handle), "/proc/self/fd/%d", handle);
	fd = open(by_handle, reading | O_CLOEXEC);
	/* /proc may be absent, or another pid namespace's. */
	if (fd < 0 && errno == ENOENT)
		fd = keep_if_ordinary(open_in(root, path, reading | nofollow));
	return fd;
}

int safe_open_directory(int root, const char *path)
{
	return open_in(root, path, O_PATH | O_DIRECTORY);
}

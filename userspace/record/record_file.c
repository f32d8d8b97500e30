// SPDX-License-Identifier: GPL-2.0
#include "record/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/parse.h"
#include "base/text.h"

static int refuse_switching(const struct record_file *file)
{
	return fail("--switch-output needs a regular file, and '%s' is none", file->path);
}

int record_file_claim_stdout(struct record_file *file)
{
	if (strcmp(file->path, "-") != 0 && strcmp(file->path, "/dev/stdout") != 0)
		return 0;
	if (record_file_switches(file))
		return refuse_switching(file);
	if (isatty(STDOUT_FILENO))
		return fail("a recording is not text; redirect it, or use `stackwell dump`");
	file->path = "standard output";
	file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (file->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail("cannot write to standard output: %m");
	return 0;
}

static bool read_id(const char *variable, u64 *id)
{
	const char *text = getenv(variable);

	return text && is_number(text, id) && *id < (uid_t)-1;
}

static void give_to_sudo_user(const struct record_file *file)
{
	u64 uid, gid;

	if (geteuid() || !read_id("SUDO_UID", &uid) || !read_id("SUDO_GID", &gid))
		return;
	if (fchown(file->fd, uid, file->has_group ? file->group : gid))
		warning("%s stays root's: %m", file->path);
}

static int keep_as_old(const char *path)
{
	AUTO_FREE char *kept = xasprintf("%s.old", path);

	if (rename(path, kept) && errno != ENOENT)
		return fail("cannot keep the earlier %s as %s: %m", path, kept);
	return 0;
}

static int open_existing(struct record_file *file)
{
	if (record_file_switches(file))
		return refuse_switching(file);
	file->fd = open(file->path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
	return file->fd < 0 ? fail("cannot write to %s: %m", file->path) : 0;
}

/* What a crash or a power cut has left is a piece like any other, if it holds anything. */
static int adopt_unfinished(struct record_file *file, const struct stat *status)
{
	AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE char *name = NULL;

	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return fail("another recorder is writing %s", file->path);
	if (!status->st_size)
		return unlink(file->path) ? fail("cannot remove %s: %m", file->path) : 0;
	name = series_add(&file->series, file->path, timespec_ns(&status->st_mtim));
	series_resume(&file->series, file->path);
	return name ? 0 : -1;
}

static int create(struct record_file *file)
{
	series_trim(&file->series, file->path);
	file->fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd < 0)
		return fail("cannot create %s: %m", file->path);
	if (record_file_switches(file))
		flock(file->fd, LOCK_EX | LOCK_NB);
	if (file->has_group && (fchown(file->fd, -1, file->group) || fchmod(file->fd, 0640))) {
		record_file_remove(file);
		return fail("cannot let the group read %s: %m", file->path);
	}
	give_to_sudo_user(file);
	return 0;
}

/* A link is replaced, not followed: as root we would overwrite whatever its maker chose. */
int record_file_open(struct record_file *file)
{
	struct stat status;

	if (file->fd >= 0)
		return 0;
	if (starts_with(file->path, "/dev/fd/"))
		return open_existing(file);
	if (record_file_switches(file) && !file->series.serial)
		series_resume(&file->series, file->path);
	if (lstat(file->path, &status))
		return create(file);
	if (S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode))
		return fail("cannot record to %s: it is a %s", file->path,
			    S_ISDIR(status.st_mode) ? "directory" : "block device");
	if (S_ISLNK(status.st_mode) ? starts_with(file->path, "/dev/std") :
				      !S_ISREG(status.st_mode))
		return open_existing(file);
	if (S_ISREG(status.st_mode) && series_is_lasting(&file->series))
		return adopt_unfinished(file, &status) ?: create(file);
	return keep_as_old(file->path) ?: create(file);
}

int record_file_close(struct record_file *file, bool quiet)
{
	AUTO_FREE char *name = NULL;
	int fd = file->fd;

	if (fd < 0)
		return 0;
	file->fd = -1;
	if (close(fd) && file->path)
		return fail("cannot write %s: %m", file->path);
	if (!record_file_switches(file))
		return 0;
	name = series_add(&file->series, file->path, clock_ns(CLOCK_REALTIME));
	if (name && !quiet)
		note("wrote %s", name);
	return name ? 0 : -1;
}

void record_file_remove(struct record_file *file)
{
	int error = errno;

	unlink(file->path);
	close(file->fd);
	file->fd = -1;
	errno = error;
}

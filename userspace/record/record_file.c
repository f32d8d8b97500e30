// SPDX-License-Identifier: GPL-2.0
#include "record/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/parse.h"

#define STAMPS_PER_SECOND 100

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
	if (fchown(file->fd, uid, gid))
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

/* A link is replaced, not followed: as root we would overwrite whatever its maker chose. */
int record_file_open(struct record_file *file)
{
	struct stat status;

	if (file->fd >= 0)
		return 0;
	if (!strncmp(file->path, "/dev/fd/", strlen("/dev/fd/")))
		return open_existing(file);
	if (!lstat(file->path, &status)) {
		if (S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode))
			return fail("cannot record to %s: it is a %s", file->path,
				    S_ISDIR(status.st_mode) ? "directory" : "block device");
		if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
			return open_existing(file);
		if (S_ISLNK(status.st_mode) && !strncmp(file->path, "/dev/std", strlen("/dev/std")))
			return open_existing(file);
		if (keep_as_old(file->path))
			return -1;
	}
	file->fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd < 0)
		return fail("cannot create %s: %m", file->path);
	give_to_sudo_user(file);
	return 0;
}

/* In perf's form, but in UTC, so that the names sort in order of time all year. */
static char *next_piece_name(struct record_file *file)
{
	u64 now = clock_ns(CLOCK_REALTIME) / (NSEC_PER_SEC / STAMPS_PER_SECOND);

	for (file->last_stamp = MAX(now, file->last_stamp + 1);; file->last_stamp++) {
		time_t seconds = (time_t)(file->last_stamp / STAMPS_PER_SECOND);
		struct tm parts;
		char date[32], *name;

		strftime(date, sizeof(date), "%Y%m%d%H%M%S", gmtime_r(&seconds, &parts));
		name = xasprintf("%s.%s%02llu", file->path, date,
				 file->last_stamp % STAMPS_PER_SECOND);
		if (access(name, F_OK))
			return name;
		free(name);
	}
}

static void remove_oldest_piece(struct record_file *file)
{
	char *oldest = file->pieces.items[0];

	if (unlink(oldest) && errno != ENOENT)
		warning("cannot remove %s: %m", oldest);
	free(oldest);
	memmove(file->pieces.items, file->pieces.items + 1, --file->pieces.count * sizeof(oldest));
}

static int name_piece(struct record_file *file, bool quiet)
{
	char *name = next_piece_name(file);
	int result = 0;

	if (rename(file->path, name))
		result = fail("cannot rename %s to %s: %m", file->path, name);
	else if (!quiet)
		note("wrote %s", name);
	if (result || !file->max_pieces) {
		free(name);
		return result;
	}
	*vector_push(&file->pieces) = name;
	if (file->pieces.count > file->max_pieces)
		remove_oldest_piece(file);
	return 0;
}

int record_file_close(struct record_file *file, bool quiet)
{
	int fd = file->fd;

	if (fd < 0)
		return 0;
	file->fd = -1;
	if (close(fd) && file->path)
		return fail("cannot write %s: %m", file->path);
	return record_file_switches(file) ? name_piece(file, quiet) : 0;
}

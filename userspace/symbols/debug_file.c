// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/safe_open.h"

/* A sparse file of any size costs its author nothing, and a checksum reads all of it. */
#define MAX_CHECKSUMMED_SIZE (4LL << 30)

static struct build_id build_id_of(int fd)
{
	struct build_id id = { 0 };
	Elf *elf = elf_file_begin(fd);

	if (elf)
		id = elf_file_build_id(elf);
	elf_end(elf);
	return id;
}

static bool has_checksum(int fd, u32 expected)
{
	unsigned long checksum = crc32(0, NULL, 0);
	unsigned char buffer[1 << 16];
	struct stat status;

	if (fstat(fd, &status) || status.st_size > MAX_CHECKSUMMED_SIZE)
		return false;
	for (off_t at = 0; at < status.st_size;) {
		ssize_t got = pread(fd, buffer, sizeof(buffer), at);

		if (got <= 0)
			return false;
		checksum = crc32(checksum, buffer, got);
		at += got;
	}
	return checksum == expected;
}

int debug_file_open_matching(int root, const char *path, const struct build_id *id)
{
	int fd = id->size ? safe_open(root, path, true) : -1;
	struct build_id found;

	if (fd < 0)
		return -1;
	found = build_id_of(fd);
	if (build_id_equal(&found, id))
		return fd;
	close(fd);
	return -1;
}

int debug_file_open_by_id(int root, const char *dir, const struct build_id *id, const char *suffix)
{
	char text[BUILD_ID_TEXT_SIZE];
	char *path;
	int fd;

	if (id->size < 2)
		return -1;
	build_id_format(id, text);
	path = xasprintf("%s/.build-id/%.2s/%s%s", dir, text, text + 2, suffix);
	fd = debug_file_open_matching(root, path, id);
	free(path);
	return fd;
}

/* Equal build-ids settle it, and outlast dwz and compression. Otherwise the checksum does. */
static int open_linked(int root, const char *path, const struct build_id *id, u32 checksum)
{
	int fd = safe_open(root, path, true);
	struct build_id found;

	if (fd < 0)
		return -1;
	found = build_id_of(fd);
	if (id->size && found.size ? build_id_equal(&found, id) : has_checksum(fd, checksum))
		return fd;
	close(fd);
	return -1;
}

static int open_by_link(int root, const char *dir, Elf *elf, const char *path,
			const struct build_id *id)
{
	const char *slash = strrchr(path, '/');
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
	char *home, *places[4];
	int fd = -1;

	if (!link || !*link || strchr(link, '/'))
		return -1;
	home = slash ? xstrndup(path, slash - path) : xstrdup(".");
	places[0] = xasprintf("%s/%s", home, link);
	places[1] = xasprintf("%s/.debug/%s", home, link);
	places[2] = xasprintf("%s/%s/%s", dir, home, link);
	places[3] = xasprintf("%s/%s", dir, link);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		/* A debug file may have its program's name; the program is not it. */
		if (fd < 0 && strcmp(places[i], path) != 0)
			fd = open_linked(root, places[i], id, checksum);
		free(places[i]);
	}
	free(home);
	return fd;
}

int debug_file_open_under(int root, const char *dir, Elf *elf, const char *path)
{
	struct build_id id = elf_file_build_id(elf);
	int fd = debug_file_open_by_id(root, dir, &id, ".debug");

	return fd >= 0 || !path ? fd : open_by_link(root, dir, elf, path, &id);
}

int debug_file_open_local(Elf *elf, const char *path)
{
	return debug_file_open_under(AT_FDCWD, SYSTEM_DEBUG_DIR, elf, path);
}

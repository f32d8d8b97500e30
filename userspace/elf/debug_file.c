// SPDX-License-Identifier: GPL-2.0
#include "elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/message.h"
#include "base/safe_open.h"

/* A sparse file of any size costs its author nothing, and a checksum reads all of it. */
#define MAX_CHECKSUMMED_SIZE (4LL << 30)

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

/* Build-ids outlast dwz and compression. Only without them does any @checksum decide. */
static int open_checked(struct debug_search *search, const char *path, const struct build_id *id,
			const u32 *checksum)
{
	int fd = safe_open(search->root, path, true);
	Elf *elf = elf_file_begin(fd);
	struct build_id found = elf ? elf_file_build_id(elf) : (struct build_id){ 0 };
	bool fits = elf_files_have_same_text(elf, search->program);

	elf_end(elf);
	if (fd < 0 || (id->size && found.size ? build_id_equal(&found, id) && fits :
						checksum && has_checksum(fd, *checksum)))
		return fd;
	if (!search->refused)
		search->refused = xstrdup(path);
	close(fd);
	return -1;
}

int debug_file_open_matching(struct debug_search *search, const char *path,
			     const struct build_id *id)
{
	return id->size ? open_checked(search, path, id, NULL) : -1;
}

int debug_file_open_by_id(struct debug_search *search, const struct build_id *id,
			  const char *suffix)
{
	char text[BUILD_ID_TEXT_SIZE];
	AUTO_FREE char *path = NULL;

	if (id->size < 2)
		return -1;
	build_id_format(id, text);
	path = xasprintf("%s/.build-id/%.2s/%s%s", search->dir, text, text + 2, suffix);
	return debug_file_open_matching(search, path, id);
}

static int open_by_link(struct debug_search *search, Elf *elf, const char *path,
			const struct build_id *id)
{
	const char *slash = strrchr(path, '/');
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
	AUTO_FREE char *home = slash ? xstrndup(path, slash - path) : xstrdup(".");
	char *places[4];
	int fd = -1;

	if (!link || !*link || strchr(link, '/'))
		return -1;
	places[0] = xasprintf("%s/%s", home, link);
	places[1] = xasprintf("%s/.debug/%s", home, link);
	places[2] = xasprintf("%s/%s/%s", search->dir, home, link);
	places[3] = xasprintf("%s/%s", search->dir, link);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		/* A debug file may have its program's name; the program is not it. */
		if (fd < 0 && strcmp(places[i], path) != 0)
			fd = open_checked(search, places[i], id, &checksum);
		free(places[i]);
	}
	return fd;
}

int debug_file_open(struct debug_search *search, Elf *elf, const char *path)
{
	struct build_id id = elf_file_build_id(elf);
	int fd;

	search->program = elf;
	fd = path ? open_by_link(search, elf, path, &id) : -1;
	return fd >= 0 ? fd : debug_file_open_by_id(search, &id, ".debug");
}

int debug_file_open_local(Elf *elf, const char *path)
{
	struct debug_search search = { .root = AT_FDCWD, .dir = SYSTEM_DEBUG_DIR };
	int fd = debug_file_open(&search, elf, path);

	free(search.refused);
	return fd;
}

void debug_search_warn(const struct debug_search *search, const char *path)
{
	warning("ignoring %s: it is damaged, or not from the recorded build of %s", search->refused,
		path);
}

// SPDX-License-Identifier: GPL-2.0
#include "events/probe_files.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/message.h"
#include "base/process.h"
#include "base/safe_open.h"
#include "base/system_file.h"
#include "base/text.h"
#include "elf/debug_file.h"

#define LIBRARY_FOLDERS "/usr/local/lib:/usr/local/lib64:/lib/*-linux-*:/lib64:/lib"

/* Takes over @fd, which may be -1. */
static void add_file(probe_files *files, int fd, const char *path, int process)
{
	Elf *elf = elf_file_begin(fd);
	bool is_new = elf;
	struct stat status, other;

	for (size_t i = 0; is_new && i < files->count; i++)
		is_new = fstat(fd, &status) || fstat(files->items[i].fd, &other) ||
			 !is_same_file(&status, &other);
	if (is_new) {
		*vector_push(files) = (struct probe_file){ fd, elf, xstrdup(path), process };
		return;
	}
	elf_end(elf);
	close_variable(&fd);
}

/* libc is libc.so.6 and libc-2.31.so, and not libcrypto.so. python3 is python3.11. */
static bool is_called(const char *path, const char *wanted)
{
	const char *rest = *wanted == '/' ? path : basename(path);

	if (!starts_with(rest, wanted))
		return false;
	rest += strlen(wanted);
	return !*rest || !strcmp(rest, " (deleted)") ||
	       (*wanted != '/' &&
		(starts_with(rest, ".so") || (strchr(".-", *rest) && isdigit(rest[1]))));
}

/* The mapped file is the one that runs, even if it has been replaced since. */
static void search_process(probe_files *files, const char *name, int pid)
{
	int number = process_proc_number(pid);
	AUTO_FREE char *maps = system_file_read("/proc/%d/maps", number);
	bool is_mapped = false;

	for (char *rest = maps; rest;) {
		char *line = strsep(&rest, "\n"), *path = strchr(line, '/');
		AUTO_FREE char *link = NULL;
		u64 start, end;

		if (!path || !is_called(path, name))
			continue;
		start = strtoull(line, &line, 16);
		end = strtoull(line + 1, NULL, 16);
		link = xasprintf("/proc/%d/map_files/%llx-%llx", number, start, end);
		add_file(files, safe_open(AT_FDCWD, link, true), path, number);
		is_mapped = true;
	}
	if (!is_mapped && *name == '/') {
		AUTO_CLOSE int root = process_open_root(number);

		add_file(files, safe_open(root, name, true), name, number);
	}
}

/* A folder's name may be a pattern, but its descriptor's is not. */
static void list_members(const char *folder, id_list *pids)
{
	AUTO_CLOSE int cgroup = cgroup_open(folder);
	AUTO_FREE char *pattern = xasprintf("/proc/self/fd/%d", cgroup);

	for (bool goes_deeper = cgroup >= 0; goes_deeper;) {
		AUTO_GLOB glob_t lists = system_files_find("%s/cgroup.procs", pattern);
		AUTO_FREE char *above = pattern;

		for (size_t i = 0; i < lists.gl_pathc; i++) {
			AUTO_FREE char *text = system_file_read("%s", lists.gl_pathv[i]);

			for (char *rest = text; rest && *rest;)
				*vector_push(pids) = (int)strtol(strsep(&rest, "\n"), NULL, 10);
		}
		pattern = xasprintf("%s/*", above);
		goes_deeper = lists.gl_pathc;
	}
}

static void list_processes(const struct target *target, id_list *pids)
{
	for (size_t i = 0; i < target->pids.count; i++)
		*vector_push(pids) = target->pids.items[i];
	for (size_t i = 0; i < target->tids.count; i++)
		*vector_push(pids) = target->tids.items[i];
	for (size_t i = 0; i < target->cgroup_folders.count; i++)
		list_members(target->cgroup_folders.items[i], pids);
}

/* Stops at the first of the @folders, which may be NULL, that has it. */
static void search_folders(probe_files *files, const char *name, const char *folders)
{
	AUTO_FREE char *copy = folders ? xstrdup(folders) : NULL;

	for (char *rest = copy; rest && !files->count;) {
		const char *folder = strsep(&rest, ":");
		AUTO_GLOB glob_t found = system_files_find("%s/%s*", *folder ? folder : ".", name);

		for (size_t i = 0; i < found.gl_pathc; i++) {
			const char *path = found.gl_pathv[i];

			if (is_called(path, name))
				add_file(files, safe_open(AT_FDCWD, path, true), path, 0);
		}
	}
}

int probe_files_find(probe_files *files, const char *name, const struct target *target)
{
	const char *command = target_is_command(target) ? target->command[0] : "";
	bool is_path = strchr(name, '/');
	AUTO_FREE id_list pids = { 0 };

	if (!is_path || *name == '/')
		list_processes(target, &pids);
	for (size_t i = 0; i < pids.count; i++)
		search_process(files, name, pids.items[i]);
	if (pids.count)
		return files->count ?
			       0 :
			       fail("the target has no ELF file '%s'; /proc/%d/maps shows what it has loaded, and a path names what it has not",
				    name, pids.items[0]);
	if (is_path) {
		int fd = safe_open(AT_FDCWD, name, true);

		if (fd < 0)
			return fail("cannot open %s: %m", name);
		add_file(files, fd, name, 0);
		return files->count ? 0 : fail("%s is not an ELF file", name);
	}
	if (strchr(command, '/') && is_called(command, name))
		add_file(files, safe_open(AT_FDCWD, command, true), command, 0);
	search_folders(files, name, getenv("LD_LIBRARY_PATH"));
	search_folders(files, name, LIBRARY_FOLDERS);
	search_folders(files, name, getenv("PATH"));
	return files->count ? 0 : fail("no library or program '%s'; give its path", name);
}

void probe_files_close(probe_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		elf_end(files->items[i].elf);
		close(files->items[i].fd);
		free(files->items[i].path);
	}
	vector_free(files);
}

Elf *probe_file_open_debug(const struct probe_file *file)
{
	AUTO_CLOSE int root = file->process ? process_open_root(file->process) : -1;
	struct debug_search search = { root, SYSTEM_DEBUG_DIR, .program = file->elf };
	int fd = root < 0 ? -1 : debug_file_open(&search, file->elf, file->path);

	free(search.refused);
	return elf_file_map(fd < 0 ? debug_file_open_local(file->elf, file->path) : fd);
}

// SPDX-License-Identifier: GPL-2.0
#include "base/cgroup_path.h"

#include <stdio.h>

#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"
/* A static pod's UID is a hash, and has no dashes. */
#define STATIC_POD_ID_LENGTH 32

/* Of the kinds of unit that have a cgroup. All but the first hold processes. */
static const char *const unit_suffixes[] = { ".slice",	".service", ".scope",
					     ".socket", ".mount",   ".swap" };

/* systemd puts an underscore before a name that the kernel might take for a file of its own. */
static void take_unit(const char *folder, struct cgroup_parts *parts)
{
	for (size_t i = 1; i < ARRAY_SIZE(unit_suffixes); i++) {
		if (ends_with(folder, strlen(folder), unit_suffixes[i]))
			snprintf(parts->unit, sizeof(parts->unit), "%s", folder + (*folder == '_'));
	}
}

/* ID or RUNTIME-ID.scope. A container's monitor, conmon, has the id too but runs outside it. */
static void take_container(const char *folder, struct cgroup_parts *parts)
{
	const char *id = folder;

	for (const char *part = folder; (part = strpbrk(part, "-:"));)
		id = ++part;
	if (strspn(id, HEX_DIGITS) == CONTAINER_ID_LENGTH && !strstr(folder, "conmon-") &&
	    (!id[CONTAINER_ID_LENGTH] || !strcmp(id + CONTAINER_ID_LENGTH, ".scope")))
		memcpy(parts->container, id, CONTAINER_ID_LENGTH);
}

/* podUID or kubepods-CLASS-podUID.slice, where systemd needs underscores in place of dashes. */
static void take_pod(const char *folder, struct cgroup_parts *parts)
{
	const char *id = starts_with(folder, "pod") ? folder : strstr(folder, "-pod");
	size_t length;

	if (!id)
		return;
	id = strchr(id, 'd') + 1;
	length = strspn(id, HEX_DIGITS "-_");
	if (length != POD_ID_LENGTH && length != STATIC_POD_ID_LENGTH)
		return;
	for (size_t i = 0; i < length; i++)
		parts->pod[i] = (char)(id[i] == '_' ? '-' : id[i]);
	parts->pod[length] = '\0';
}

void cgroup_path_split(const char *path, struct cgroup_parts *parts)
{
	AUTO_FREE char *copy = xstrdup(path);

	*parts = (struct cgroup_parts){ 0 };
	for (char *rest = copy; rest;) {
		const char *folder = strsep(&rest, "/");

		take_unit(folder, parts);
		take_container(folder, parts);
		take_pod(folder, parts);
	}
}

bool cgroup_folder_is_called(const char *folder, size_t length, const char *name)
{
	size_t stem = strlen(name);

	if (length < stem || memcmp(folder, name, stem) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(unit_suffixes); i++) {
		if (length - stem == strlen(unit_suffixes[i]) &&
		    starts_with(folder + stem, unit_suffixes[i]))
			return true;
	}
	return length == stem;
}

bool cgroup_path_is_under(const char *path, const char *name)
{
	size_t length;

	if (strchr(name, '/')) {
		path += strspn(path, "/");
		name += strspn(name, "/");
		for (length = strlen(name); length && name[length - 1] == '/';)
			length--;
		return !length ||
		       (!strncmp(path, name, length) && (!path[length] || path[length] == '/'));
	}
	for (; *path; path += length + !!path[length]) {
		length = strcspn(path, "/");
		if (length && cgroup_folder_is_called(path, length, name))
			return true;
	}
	return false;
}

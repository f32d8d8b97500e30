// SPDX-License-Identifier: GPL-2.0
/* The file is a header, and then the arrays as they lie in memory. */
#include "symbols/kernel/kallsyms_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/line_reader.h"
#include "base/system_file.h"

#define FOLDER "/run/stackwell"
#define FILE_NAME "kallsyms"
#define NEW_FILE_NAME "kallsyms.new"
#define LAYOUT "1"
#define NR_TABLES 4
#define MAX_ARRAY_SIZE (256U << 20)

struct header {
	char key[96];
	struct address_range text;
	struct address_range lock_text;
	struct address_range scheduler_text;
	u64 signature;
	u64 module_signature;
	u32 nr_pieces;
	u32 nr_spans[NR_TABLES];
	u32 names_size[NR_TABLES];
};

#define TABLES_OF(kallsyms)                                                                \
	{                                                                                  \
		&(kallsyms)->image.code, &(kallsyms)->image.data, &(kallsyms)->added.code, \
			&(kallsyms)->added.data                                            \
	}

/* It holds the kernel's addresses, and is believed, so nobody else may have a way in. */
static int open_folder(void)
{
	int fd = geteuid() ? -1 : open(FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && !status.st_uid && !(status.st_mode & 077)))
		return fd;
	close(fd);
	return -1;
}

static bool set_key(struct header *header)
{
	char *boot = system_file_read("/proc/sys/kernel/random/boot_id");
	bool is_known = boot && *boot;

	memset(header, 0, sizeof(*header));
	if (is_known)
		snprintf(header->key, sizeof(header->key), "%s %zu " LAYOUT " " STACKWELL_VERSION,
			 boot, sizeof(*header));
	free(boot);
	return is_known;
}

/* Some kernels begin the list with a few offsets of 0. */
static bool addresses_are_shown(void)
{
	int fd = open(LIVE_KALLSYMS, O_RDONLY | O_CLOEXEC);
	struct line_reader *reader;
	u64 address = 0;

	if (fd < 0)
		return false;
	reader = line_reader_create(fd, 4096);
	for (char *line; !address && (line = line_reader_next(reader));)
		take_hex(&line, &address);
	free(reader);
	close(fd);
	return address;
}

/* Returns an array to free, which holds nothing of use if @is_sound comes back false. */
static void *read_array(int fd, size_t count, size_t item_size, bool *is_sound)
{
	void *items;

	*is_sound &= count <= MAX_ARRAY_SIZE / item_size;
	if (!*is_sound || !count)
		return NULL;
	items = xmalloc(count * item_size);
	*is_sound = read(fd, items, count * item_size) == (ssize_t)(count * item_size);
	return items;
}

#define read_vector(fd, vector, size, is_sound)                                        \
	((vector)->items = read_array(fd, size, sizeof((vector)->items[0]), is_sound), \
	 (vector)->count = (vector)->capacity = (size))

/* @owners is the table whose names hold the spans' owners. */
static bool is_in_bounds(const struct symbol_table *table, const struct symbol_table *owners)
{
	if (table->names.count && table->names.items[table->names.count - 1])
		return false;
	for (size_t i = 0; i < table->spans.list.count; i++) {
		const struct span *span = &table->spans.list.items[i];

		if (!span->value || span->value >= table->names.count ||
		    span->owner >= owners->names.count)
			return false;
	}
	return true;
}

static bool read_file(int fd, struct kallsyms *kallsyms, struct kernel_code *listed)
{
	struct symbol_table *tables[] = TABLES_OF(kallsyms);
	struct header header, wanted;
	bool is_sound = set_key(&wanted) && read(fd, &header, sizeof(header)) == sizeof(header) &&
			!memcmp(header.key, wanted.key, sizeof(header.key));

	if (!is_sound)
		return false;
	kallsyms->text = header.text;
	kallsyms->lock_text = header.lock_text;
	kallsyms->scheduler_text = header.scheduler_text;
	listed->signature = header.signature;
	listed->module_signature = header.module_signature;
	read_vector(fd, &listed->pieces, header.nr_pieces, &is_sound);
	for (size_t i = 0; i < NR_TABLES; i++) {
		read_vector(fd, &tables[i]->spans.list, header.nr_spans[i], &is_sound);
		read_vector(fd, &tables[i]->names, header.names_size[i], &is_sound);
		is_sound = is_sound && is_in_bounds(tables[i], tables[i & ~1U]);
	}
	return is_sound;
}

bool kallsyms_cache_load(struct kallsyms *kallsyms, struct kernel_code *listed)
{
	int folder = open_folder();
	int fd = folder < 0 ? -1 : openat(folder, FILE_NAME, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool is_loaded = fd >= 0 && addresses_are_shown() && read_file(fd, kallsyms, listed);

	if (fd >= 0)
		close(fd);
	if (folder >= 0)
		close(folder);
	if (is_loaded)
		return true;
	kallsyms_free(kallsyms);
	vector_free(&listed->pieces);
	*kallsyms = (struct kallsyms){ 0 };
	*listed = (struct kernel_code){ 0 };
	return false;
}

static bool write_bytes(int fd, const void *bytes, size_t size)
{
	return !size || write(fd, bytes, size) == (ssize_t)size;
}

#define write_vector(fd, vector) \
	write_bytes(fd, (vector)->items, (vector)->count * sizeof((vector)->items[0]))

static bool write_file(int fd, const struct kallsyms *kallsyms, const struct kernel_code *listed)
{
	const struct symbol_table *tables[] = TABLES_OF(kallsyms);
	struct header header;
	bool is_written = set_key(&header);

	header.text = kallsyms->text;
	header.lock_text = kallsyms->lock_text;
	header.scheduler_text = kallsyms->scheduler_text;
	header.signature = listed->signature;
	header.module_signature = listed->module_signature;
	header.nr_pieces = listed->pieces.count;
	for (size_t i = 0; i < NR_TABLES; i++) {
		header.nr_spans[i] = tables[i]->spans.list.count;
		header.names_size[i] = tables[i]->names.count;
	}
	is_written = is_written && write_bytes(fd, &header, sizeof(header)) &&
		     write_vector(fd, &listed->pieces);
	for (size_t i = 0; i < NR_TABLES; i++)
		is_written = is_written && write_vector(fd, &tables[i]->spans.list) &&
			     write_vector(fd, &tables[i]->names);
	return is_written;
}

void kallsyms_cache_save(const struct kallsyms *kallsyms, const struct kernel_code *listed)
{
	int folder, fd = -1;

	if (!geteuid())
		mkdir(FOLDER, 0700);
	folder = open_folder();
	if (folder < 0)
		return;
	/* One writer at a time, so that one name serves, and a killed writer leaves no litter. */
	if (!flock(folder, LOCK_EX | LOCK_NB))
		fd = openat(folder, NEW_FILE_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0) {
		if (!write_file(fd, kallsyms, listed) ||
		    renameat(folder, NEW_FILE_NAME, folder, FILE_NAME))
			unlinkat(folder, NEW_FILE_NAME, 0);
		close(fd);
	}
	close(folder);
}

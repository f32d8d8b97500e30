// SPDX-License-Identifier: GPL-2.0
#include "profile/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/message.h"
#include "base/safe_open.h"
#include "base/text.h"
#include "recording/pieces.h"

#define COMPARED_BYTES 16384

struct lister {
	input_list *inputs;
	size_t nr_strangers; /* files that are no recordings */
	char *stranger;
};

static mode_t type_of(const char *path)
{
	struct stat status;

	return path && strcmp(path, "-") != 0 && !stat(path, &status) ? status.st_mode & S_IFMT : 0;
}

bool can_be_read_again(const char *path)
{
	return type_of(path) == S_IFREG || type_of(path) == S_IFDIR;
}

bool is_pipe(const char *path)
{
	return !can_be_read_again(path) && (!strcmp(path, "-") || type_of(path));
}

/* From its start. Returns -1, with errno set, for all but a regular file. */
static int open_file(const struct input *input)
{
	if (input->fd < 0)
		return safe_open(AT_FDCWD, input->path, true);
	return lseek(input->fd, 0, SEEK_SET) ? -1 : fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
}

int input_survey(struct input *input)
{
	int fd;

	if (input->is_surveyed)
		return 0;
	input->is_surveyed = true;
	if (!input->is_listed && !can_be_read_again(input->path)) {
		input->reader = input->reader ?: reader_open(input->path);
		if (!input->reader)
			return -1;
		input->extent = reader_extent(input->reader);
		input->is_known = true;
		return 0;
	}
	fd = open_file(input);
	input->is_known = fd >= 0 && reader_survey(fd, input->path, &input->extent);
	return 0;
}

bool is_recording(const char *path)
{
	struct input input = { .path = (char *)path, .is_listed = true, .fd = -1 };

	return !input_survey(&input) && input.is_known;
}

int input_open(struct input *input, struct reader **reader)
{
	int fd;

	*reader = input->reader;
	input->reader = NULL;
	if (!input->is_listed) {
		*reader = *reader ?: reader_open(input->path);
		return *reader ? 0 : -1;
	}
	fd = open_file(input);
	if (fd < 0 && errno != ENOENT && errno != EINVAL)
		return fail("cannot open %s: %m", input->path);
	if (fd < 0)
		warning("%s is %s, and is left out", input->path,
			errno == ENOENT ? "gone" : "no regular file");
	else
		*reader = reader_open_fd(fd, input->path);
	if (*reader && input->fd >= 0)
		reader_expect_no_end(*reader);
	return 0;
}

bool input_is_copy_of(const struct input *input, const struct input *other)
{
	AUTO_CLOSE int ours = input->reader ? -1 : open_file(input);
	AUTO_CLOSE int theirs = other->reader ? -1 : open_file(other);
	char bytes[2][COMPARED_BYTES];
	ssize_t size;

	while ((size = read(ours, bytes[0], COMPARED_BYTES)) > 0) {
		if (read(theirs, bytes[1], size) != size || memcmp(bytes[0], bytes[1], size) != 0)
			return false;
	}
	return !size;
}

void input_deinit(struct input *input)
{
	reader_close(input->reader);
	close_variable(&input->fd);
	free(input->path);
}

/* Takes over @path. A piece's name is trusted, so that a week of them costs no system call. */
static void add_listed(struct lister *lister, char *path)
{
	struct input input = { .path = path, .is_listed = true, .fd = -1 };
	bool is_growing = !strcmp(basename(path), DEFAULT_RECORDING);

	if (is_growing)
		input.fd = open_file(&input);
	if (piece_name_parse(path, &input.named_end) || (!input_survey(&input) && input.is_known)) {
		*vector_push(lister->inputs) = input;
		return;
	}
	/* A piece is empty for an instant after it is made. */
	if (type_of(path) == S_IFREG && access(path, R_OK))
		warning("cannot open %s: %m", path);
	else if (type_of(path) == S_IFREG && !is_growing && !lister->nr_strangers++)
		lister->stranger = xstrdup(path);
	input_deinit(&input);
}

static int add_folder(struct lister *lister, const char *folder)
{
	DIR *entries = opendir(folder);
	const struct dirent *entry;

	if (!entries)
		return fail("cannot open %s: %m", folder);
	/* That one first: if it is renamed meanwhile, it is then found twice and not missed. */
	add_listed(lister, piece_path(folder, DEFAULT_RECORDING));
	while ((entry = readdir(entries))) {
		if (*entry->d_name != '.' && strcmp(entry->d_name, DEFAULT_RECORDING) != 0)
			add_listed(lister, piece_path(folder, entry->d_name));
	}
	closedir(entries);
	return 0;
}

static int add_word(struct lister *lister, const char *word, bool is_of_pattern)
{
	mode_t type = type_of(word);

	if (type == S_IFDIR)
		return add_folder(lister, word);
	if (is_of_pattern && (type == S_IFREG || (!type && piece_name_parse(word, &(u64){ 0 }))))
		add_listed(lister, xstrdup(word));
	else
		*vector_push(lister->inputs) = (struct input){ .path = xstrdup(word), .fd = -1 };
	return 0;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct input *)left)->path, ((const struct input *)right)->path);
}

static void link_series(struct input *inputs, size_t count)
{
	qsort(inputs, count, sizeof(*inputs), compare_paths);
	for (size_t i = 1; i < count; i++) {
		const char *path = inputs[i].path, *previous = inputs[i - 1].path;

		if (inputs[i].named_end && strlen(path) == strlen(previous) &&
		    !strncmp(path, previous, strrchr(path, '.') - path + 1))
			inputs[i].previous_end = inputs[i - 1].named_end;
	}
}

int inputs_list(input_list *inputs, const struct selection *selection)
{
	struct lister lister = { .inputs = inputs };
	bool has_pieces = false;
	int result = 0;

	for (size_t i = 0; !result && i < selection->inputs.count; i++)
		result = add_word(&lister, selection->inputs.items[i], selection->has_pattern);
	if (lister.nr_strangers == 1)
		note("passing over %s, which is no recording", lister.stranger);
	else if (lister.nr_strangers)
		note("passing over %zu files that are no recordings, such as %s",
		     lister.nr_strangers, lister.stranger);
	free(lister.stranger);
	if (!result && !inputs->count)
		return fail("there is no recording in %s%s", selection->inputs.items[0],
			    selection->inputs.count > 1 ? " and the rest" : "");
	for (size_t i = 0; i < inputs->count; i++)
		has_pieces |= inputs->items[i].named_end != 0;
	if (has_pieces)
		link_series(inputs->items, inputs->count);
	return result;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a fuzz target without libFuzzer, the same way every time: fuzz_NAME RUNS LAST SEED...
 * gives it each seed file, and then RUNS mutations. LAST holds the input that it was given last.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

#define MAX_EDITS 6
#define MAX_SPAN 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	u8 *bytes;
	size_t size;
};

static int last_input;

static size_t random_below(size_t bound)
{
	static u64 state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 32) * bound >> 32;
}

/* The copy ends where the input does, so that ASan sees a read past it. */
static void try_input(const struct input *input)
{
	u8 *copy = memcpy(xmalloc(input->size), input->bytes, input->size);

	if (pwrite(last_input, copy, input->size, 0) < 0 || ftruncate(last_input, input->size))
		abort();
	LLVMFuzzerTestOneInput(copy, input->size);
	free(copy);
}

/* @input has room for MAX_SPAN more bytes. */
static void edit(struct input *input)
{
	static const u8 extremes[] = { 0, 1, 0x7f, 0x80, 0xff, '\n', ' ' };
	size_t at = random_below(input->size), after = input->size - at;
	size_t span = 1 + random_below(MIN(after, MAX_SPAN));
	u8 *place = input->bytes + at;

	switch (random_below(8)) {
	case 0:
		memset(place, extremes[random_below(ARRAY_SIZE(extremes))], MIN(span, 8));
		break;
	case 1:
		memmove(place + span, place, after);
		input->size += span;
		break;
	case 2:
		memmove(place, place + span, after - span);
		input->size -= span;
		break;
	case 3:
		memmove(place, input->bytes + random_below(input->size - span + 1), span);
		break;
	case 4:
		*place += random_below(9) - 4;
		break;
	case 5:
		*place = random_below(256);
		break;
	default:
		*place ^= 1 << random_below(8);
	}
}

static void try_mutation(const struct input *seed)
{
	size_t size = seed->size;
	struct input input = { xmalloc(size + (size_t)MAX_EDITS * MAX_SPAN), size };

	memcpy(input.bytes, seed->bytes, size);
	if (!random_below(16))
		input.size = random_below(size + 1);
	for (size_t edits = 1 + random_below(MAX_EDITS); edits && input.size; edits--)
		edit(&input);
	try_input(&input);
	free(input.bytes);
}

static struct input read_seed(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct input seed;
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		err(2, "%s", path);
	seed = (struct input){ xmalloc(status.st_size), status.st_size };
	if (read(fd, seed.bytes, seed.size) != status.st_size)
		err(2, "%s", path);
	close(fd);
	return seed;
}

int main(int argc, char **argv)
{
	static VECTOR(struct input) seeds;
	long runs;

	if (argc < 4)
		errx(2, "usage: %s RUNS LAST SEED...", argv[0]);
	last_input = creat(argv[2], 0644);
	if (last_input < 0)
		err(2, "%s", argv[2]);
	for (int i = 3; i < argc; i++)
		*vector_push(&seeds) = read_seed(argv[i]);
	/* The sanitizers write to the descriptor, and so are still heard. */
	stderr = fopen("/dev/null", "we");
	for (size_t i = 0; i < seeds.count; i++)
		try_input(&seeds.items[i]);
	for (runs = 0; runs < strtol(argv[1], NULL, 10); runs++)
		try_mutation(&seeds.items[random_below(seeds.count)]);
	printf("Done %ld runs\n", runs);
	return 0;
}

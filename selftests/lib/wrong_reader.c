// SPDX-License-Identifier: GPL-2.0
#include "lib/wrong_reader.h"

#include <sys/mman.h>
#include <unistd.h>

#include "lib/events.h"
#include "lib/mappings.h"
#include "lib/recipes.h"

#define RING_SIZE (64 * KIB)
#define NUMBER_OF(request) ((int)_IOC_NR(request) - (int)_IOC_NR(STACKWELL_IOC(0)))

union argument {
	u32 words[MAX_ARGUMENT_WORDS];
	struct stackwell_config config;
	struct stackwell_target target;
	struct stackwell_event event;
	struct stackwell_space space;
	struct stackwell_file file;
	struct stackwell_table table;
	struct stackwell_release release;
	struct stackwell_recipe recipe;
	struct stackwell_copies copies;
	struct stackwell_code code;
};

u32 ioctl_argument_size(int number)
{
	static const u32 sizes[NR_IOCTLS] = {
		[NUMBER_OF(STACKWELL_IOC_INFO)] = sizeof(struct stackwell_info),
		[NUMBER_OF(STACKWELL_IOC_CONFIGURE)] = sizeof(struct stackwell_config),
		[NUMBER_OF(STACKWELL_IOC_ADD_TARGET)] = sizeof(struct stackwell_target),
		[NUMBER_OF(STACKWELL_IOC_ADD_EVENT)] = sizeof(struct stackwell_event),
		[NUMBER_OF(STACKWELL_IOC_STATS)] = sizeof(struct stackwell_stats),
		[NUMBER_OF(STACKWELL_IOC_SPACE)] = sizeof(struct stackwell_space),
		[NUMBER_OF(STACKWELL_IOC_FILE)] = sizeof(struct stackwell_file),
		[NUMBER_OF(STACKWELL_IOC_LOAD_TABLE)] = sizeof(struct stackwell_table),
		[NUMBER_OF(STACKWELL_IOC_RELEASE)] = sizeof(struct stackwell_release),
		[NUMBER_OF(STACKWELL_IOC_LOAD_RECIPE)] = sizeof(struct stackwell_recipe),
		[NUMBER_OF(STACKWELL_IOC_COPIES)] = sizeof(struct stackwell_copies),
		[NUMBER_OF(STACKWELL_IOC_CODE)] = sizeof(struct stackwell_code),
	};

	return sizes[number];
}

static void fill_config(struct stackwell_config *config, u64 *seed)
{
	config->flags = random_flags(seed, NR_CONFIG_FLAGS);
	config->flags |= random_below(seed, 4) ? STACKWELL_RUNTIMES : 0;
	config->scope = random_below(seed, 3);
	config->max_stack = random_below(seed, 100);
	config->ring_size = RING_SIZE;
	config->max_stack_copy = random_below(seed, 3) * 4 * KIB;
	config->max_table_bytes = random_below(seed, random_below(seed, 4) ? 64 * KIB : 1000);
}

static void fill_table(struct stackwell_table *head, u64 *seed)
{
	static struct simple_table table;

	simple_table_init(&table, random_below(seed, 6), (struct function){ 100, 9000 }, 0);
	table.head.index = random_below(seed, 3);
	table.rules[0] = random_rule(seed);
	table.rules[1] = random_rule(seed);
	if (!random_below(seed, 4))
		((u8 *)table.rules)[random_below(seed, sizeof(table.rules))] = random_next(seed);
	*head = table.head;
}

static void fill_recipe(struct stackwell_recipe *head, u64 *seed)
{
	static struct simple_recipe recipe;

	random_recipe_init(&recipe, random_below(seed, 6), seed);
	if (!random_below(seed, 4))
		((u8 *)recipe.ops)[random_below(seed, sizeof(recipe.ops))] = random_next(seed);
	*head = recipe.head;
}

/* Returns the word at which the fields that say where the module may write begin, or 0. */
static size_t fill(union argument *argument, unsigned long request, u64 *seed)
{
	static struct space space;
	static struct file file;

	switch (request) {
	case STACKWELL_IOC_CONFIGURE:
		fill_config(&argument->config, seed);
		return 0;
	case STACKWELL_IOC_ADD_TARGET:
		argument->target.type = random_below(seed, 4);
		argument->target.id = argument->target.type < STACKWELL_TARGET_CPU ? getpid() : 0;
		return 0;
	case STACKWELL_IOC_ADD_EVENT:
		argument->event = software_event(random_below(seed, PERF_COUNT_SW_MAX), 1);
		if (argument->event.config <= PERF_COUNT_SW_TASK_CLOCK)
			argument->event.period = 10 * MILLISECOND;
		return 0;
	case STACKWELL_IOC_SPACE:
		argument->space.id = random_below(seed, 3);
		argument->space.pid = getpid();
		argument->space.count = random_below(seed, COUNT_OF(space.mappings));
		argument->space.mappings = (uintptr_t)space.mappings;
		return offsetof(struct stackwell_space, mappings) / sizeof(u32);
	case STACKWELL_IOC_FILE:
		argument->file.id = random_below(seed, 6);
		argument->file.flags = random_below(seed, 2);
		argument->file.path = (uintptr_t)file.path;
		argument->file.path_size = random_below(seed, 100);
		return offsetof(struct stackwell_file, path) / sizeof(u32);
	case STACKWELL_IOC_LOAD_TABLE:
		fill_table(&argument->table, seed);
		return 0;
	case STACKWELL_IOC_LOAD_RECIPE:
		fill_recipe(&argument->recipe, seed);
		return 0;
	case STACKWELL_IOC_CODE:
		argument->code.pid = getpid();
		argument->code.address = (uintptr_t)argument & -STACKWELL_CODE_BYTES;
		return 0;
	default:
		return 0;
	}
}

static u32 odd_value(u64 *seed)
{
	const u32 values[] = { 0, 1, 2, 7, 33, 4095, 65537, 0x7fffffff, 0x80000000, 0xffffffff };

	return random_below(seed, 4) ? values[random_below(seed, COUNT_OF(values))] :
				       (u32)random_next(seed);
}

static void make_call(int fd, int number, u64 *seed, struct call_counts *counts)
{
	u32 size = ioctl_argument_size(number);
	union argument argument = { 0 };
	size_t pointer = fill(&argument, STACKWELL_IOC(number), seed);
	int error;

	argument.words[0] = size;
	while (!random_below(seed, 3)) {
		size_t word = random_below(seed, size / sizeof(u32) + 1);

		/* The module must not be asked to write over this program. */
		if (pointer && word - pointer < 2)
			argument.words[pointer] = argument.words[pointer + 1] =
				-random_below(seed, 2);
		else if (word || odd_value(seed) & 1)
			argument.words[word] = odd_value(seed);
		else
			argument.words[0] = random_below(seed, sizeof(argument));
	}
	if (argument.words[0] > sizeof(argument) && argument.words[0] <= 64 * KIB)
		argument.words[0] = sizeof(argument);
	error = error_of(ioctl(fd, STACKWELL_IOC(number), size ? &argument : NULL));
	/* Those from 512 up are the kernel's own, but for one that mips gives to programs. */
	if (error >= 512 && error != EDQUOT)
		fail("ioctl %d gave the error %d", number, error);
	/* An old kernel says so only of a request that is right. */
	if (error == EOPNOTSUPP && STACKWELL_IOC(number) == STACKWELL_IOC_CODE)
		error = 0;
	(error ? counts->refused : counts->accepted)[number]++;
	if (!error && STACKWELL_IOC(number) == STACKWELL_IOC_FILE && argument.file.fd >= 0)
		must(close(argument.file.fd));
}

static void scribble_on_a_ring(int fd, u64 *seed)
{
	size_t size = page_size() + random_below(seed, 4) * RING_SIZE;
	struct stackwell_ring *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
					   (off_t)(random_below(seed, 3) * page_size()));

	if (ring == MAP_FAILED)
		return;
	ring->tail = random_below(seed, 2) ? random_next(seed) : ring->head + odd_value(seed);
	ring->head = random_next(seed);
	((u8 *)ring)[random_below(seed, size)] = random_next(seed);
	must(munmap(ring, size));
}

void make_wrong_calls(u64 *seed, int nr_calls, struct call_counts *counts)
{
	int fd = device_open();

	for (int call = 0; call < nr_calls; call++) {
		/* Most start in the right order, or few would get far. */
		bool orderly = call < 4 && random_below(seed, 8);

		make_call(fd, orderly ? call + 1 : (int)random_below(seed, NR_IOCTLS), seed,
			  counts);
		if (!random_below(seed, 8))
			scribble_on_a_ring(fd, seed);
	}
	close(fd);
}

// SPDX-License-Identifier: GPL-2.0
/* Stacks and code in huge pages and in swap, which not every guest's kernel has. */
#include <fcntl.h>
#include <linux/mman.h>
#include <pthread.h>
#include <sys/mman.h>

#include "lib/storms.h"
#include "lib/test.h"

#define HUGE_PAGE (2 * MIB)
#define DEPTH 2000
/* So that the stack has frames in two huge pages. */
#define STACK_BYTES (HUGE_PAGE + 16 * KIB)

static volatile u64 spins;

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline, noipa)) void descend(int levels)
{
	if (levels) {
		descend(levels - 1);
	} else {
		subject_report(0);
		while (++spins)
			continue;
	}
	spins++;
}

static void *be_deep(void *unused)
{
	descend(DEPTH);
	return unused;
}

static u8 *map_hugetlb(size_t size)
{
	must(write_file("/proc/sys/vm/nr_hugepages", "2"));
	return (u8 *)must(mmap(NULL, size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0));
}

static u8 *map_transparent(size_t size)
{
	u8 *pages = map_memory(size + HUGE_PAGE, MAP_PRIVATE);

	pages += -(uintptr_t)pages % HUGE_PAGE;
	memset(pages, 1, size);
	must(madvise(pages, size, MADV_COLLAPSE));
	return pages;
}

FIXTURE(huge){};

FIXTURE_VARIANT(huge)
{
	u8 *(*map)(size_t size);
	int error_of_code;
};

FIXTURE_VARIANT_ADD(huge, hugetlb){ map_hugetlb, EOPNOTSUPP };
FIXTURE_VARIANT_ADD(huge, transparent){ map_transparent, 0 };

FIXTURE_SETUP(huge)
{
	module_prepare();
}

FIXTURE_TEARDOWN(huge)
{
	must(write_file("/proc/sys/vm/nr_hugepages", "0"));
}

static void run_on_huge_stack(void *variant)
{
	u8 *stack = ((const FIXTURE_VARIANT(huge) *)variant)->map(2 * HUGE_PAGE);
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	require(!pthread_attr_setstack(&attributes, stack, STACK_BYTES));
	require(!pthread_create(&thread, &attributes, be_deep, NULL));
	pthread_join(thread, NULL);
}

static u32 count_frames_like(const struct sample *sample, u64 word)
{
	u32 count = 0;

	for (u32 i = 0; i < sample->user_length; i++)
		count += user_frame(sample, i) == word;
	return count;
}

TEST_F(huge, stack_has_every_frame)
{
	struct subject child;
	struct sampler sampler;
	struct sample sample;

	subject_fork(&child, run_on_huge_stack, (void *)variant);
	subject_await(&child);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), child.pid);
	sampler_start(&sampler, user_clock_event(20 * MILLISECOND));
	for (int i = 0; i < 10; i++) {
		do
			sampler_wait(&sampler, &sample);
		while (sample.head.user_end == STACKWELL_END_BUDGET);
		EXPECT_EQ(DEPTH, count_frames_like(&sample, user_frame(&sample, DEPTH / 2)));
	}
	sampler_finish(&sampler);
	subject_kill(&child);
}

/* Returns the errno. Without one, it requires the true bytes. */
static int read_code(const u8 *code)
{
	struct stackwell_code request = { .size = sizeof(request),
					  .pid = getpid(),
					  .address = (uintptr_t)code };
	struct sampler sampler;
	int error;

	sampler_open(&sampler, default_config(STACKWELL_SCOPE_TASKS));
	error = error_of(ioctl(sampler.fd, STACKWELL_IOC_CODE, &request));
	require(error || !memcmp(request.bytes, code, sizeof(request.bytes)));
	sampler_close(&sampler);
	return error;
}

TEST_F(huge, code_is_read_unless_the_kernel_might_bring_it_in)
{
	u8 *code = variant->map(HUGE_PAGE) + HUGE_PAGE / 2 + STACKWELL_CODE_BYTES;

	memset(code, 0xc3, STACKWELL_CODE_BYTES / 2);
	EXPECT_EQ(variant->error_of_code, read_code(code));
}

static bool is_swapped(const u8 *page)
{
	int pagemap = (int)must(open("/proc/self/pagemap", O_RDONLY));
	u64 entry;

	must(pread(pagemap, &entry, sizeof(entry),
		   (off_t)((uintptr_t)page / page_size() * sizeof(entry))));
	close(pagemap);
	return entry >> 62 & 1;
}

MODULE_TEST(code_in_swap_stays_there)
{
	u8 *code;

	swap_begin();
	code = memset(map_memory(page_size(), MAP_PRIVATE), 0xc3, page_size());
	/* It is a hint, which passes over a page that another CPU has yet to put on its list. */
	while (!is_swapped(code))
		must(madvise(code, page_size(), MADV_PAGEOUT));
	EXPECT_EQ(EAGAIN, read_code(code));
	EXPECT_TRUE(is_swapped(code));
	swap_end();
	EXPECT_EQ(0, read_code(code));
}

TEST_HARNESS_MAIN

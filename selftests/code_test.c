// SPDX-License-Identifier: GPL-2.0
/* The reading of a process's code, which must bring in no page. */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "lib/test.h"

FIXTURE(code)
{
	struct sampler sampler;
	struct stackwell_code request;
	u8 *pages; /* two, of which the first is in use */
};

FIXTURE_SETUP(code)
{
	module_prepare();
	sampler_attach(&self->sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	self->pages = mmap(NULL, 2 * page_size(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(self->pages != MAP_FAILED);
	for (size_t i = 0; i < page_size(); i++)
		self->pages[i] = i % 251;
}

FIXTURE_TEARDOWN(code)
{
}

static int read_code(FIXTURE_DATA(code) * self, pid_t pid, u64 address)
{
	self->request = (struct stackwell_code){ .size = sizeof(self->request),
						 .pid = pid,
						 .address = address };
	return ioctl(self->sampler.fd, STACKWELL_IOC_CODE, &self->request);
}

static int read_own(FIXTURE_DATA(code) * self, size_t offset)
{
	return read_code(self, getpid(), (uintptr_t)self->pages + offset);
}

/* The error of a read that Linux 5.16 and later answer with @error. Earlier ones need not. */
static int or_unsupported(FIXTURE_DATA(code) * self, int error)
{
	struct utsname system;

	must(uname(&system));
	if (strverscmp(system.release, "5.16") < 0 && error_of(read_own(self, 0)) == EOPNOTSUPP)
		return EOPNOTSUPP;
	return error;
}

TEST_F(code, is_read_even_where_it_can_only_be_executed)
{
	const int protections[] = { PROT_READ | PROT_WRITE, PROT_READ | PROT_EXEC, PROT_EXEC };
	size_t last = page_size() - STACKWELL_CODE_BYTES;
	int expected = or_unsupported(self, 0);
	u8 bytes[STACKWELL_CODE_BYTES] = { 0 };

	if (!expected)
		memcpy(bytes, self->pages + last, sizeof(bytes));
	for (size_t i = 0; i < COUNT_OF(protections); i++) {
		must(mprotect(self->pages, page_size(), protections[i]));
		EXPECT_ERROR(expected, read_own(self, last));
		EXPECT_EQ(0, memcmp(bytes, self->request.bytes, sizeof(bytes)));
	}
}

TEST_F(code, a_missing_page_stays_so_and_wakes_no_userfaultfd)
{
	int expected = or_unsupported(self, EAGAIN), faults;
	struct uffd_msg message;
	u8 is_resident = 1;

	EXPECT_ERROR(expected, read_own(self, page_size()));
	faults = watch_missing_page(self->pages + page_size(), O_NONBLOCK);
	EXPECT_ERROR(expected, read_own(self, page_size()));
	EXPECT_ERROR(EAGAIN, read(faults, &message, sizeof(message)));
	must(mincore(self->pages + page_size(), page_size(), &is_resident));
	EXPECT_EQ(0, is_resident & 1);
}

TEST_F(code, what_the_process_cannot_use_is_not_read)
{
	must(mprotect(self->pages, page_size(), PROT_NONE));
	EXPECT_ERROR(ENODATA, read_own(self, 0));
	must(munmap(self->pages, page_size()));
	EXPECT_ERROR(ENODATA, read_own(self, 0));
	EXPECT_ERROR(ENODATA, read_code(self, getpid(), -(u64)STACKWELL_CODE_BYTES));
}

static void pause_once(void *unused __attribute__((unused)))
{
	subject_pause(0);
}

TEST_F(code, a_process_that_exits_is_read_rightly_or_not_at_all)
{
	int expected = or_unsupported(self, 0), error;

	for (int round = 0; round < 20; round++) {
		struct subject child;

		subject_fork(&child, pause_once, NULL);
		subject_await(&child);
		EXPECT_ERROR(expected, read_code(self, child.pid, (uintptr_t)self->pages));
		subject_resume(&child);
		/* An exit takes the pages away under the lock that a read shares. */
		do {
			error = error_of(read_code(self, child.pid, (uintptr_t)self->pages));
			require(error ||
				!memcmp(self->pages, self->request.bytes, STACKWELL_CODE_BYTES));
			sched_yield();
		} while (error == expected || error == EAGAIN);
		EXPECT_EQ(ESRCH, error);
		subject_join(&child);
	}
}

TEST_F(code, wrong_requests_are_refused)
{
	EXPECT_ERROR(EINVAL, read_own(self, page_size() - 8));
	EXPECT_ERROR(ENODATA, read_code(self, getpid(), (uintptr_t)self->pages + (1ULL << 62)));
	EXPECT_ERROR(ESRCH, read_code(self, 0, (uintptr_t)self->pages));
	EXPECT_ERROR(ESRCH, read_code(self, 2 /* kthreadd */, (uintptr_t)self->pages));
	drop_capability(CAP_SYS_PTRACE);
	EXPECT_ERROR(EPERM, read_own(self, 0));
}

TEST_HARNESS_MAIN

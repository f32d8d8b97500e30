// SPDX-License-Identifier: GPL-2.0
/* Who may use the device, and what each may see. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/mappings.h"
#include "lib/secrecy.h"
#include "lib/test.h"
#include "lib/wrong_reader.h"

#define NOBODY 65534
#define OPEN_NODE SCRATCH "/stackwell"

static void become_nobody(void)
{
	must(setresgid(NOBODY, NOBODY, NOBODY));
	must(setresuid(NOBODY, NOBODY, NOBODY));
}

/* Has every capability there, and still owns the device. */
static void become_root_of_a_user_namespace(void)
{
	must(unshare(CLONE_NEWUSER));
	must(write_file("/proc/self/uid_map", "0 0 1"));
}

/* CAP_PERFMON stays. */
static void give_up_sys_admin(void)
{
	drop_capability(CAP_SYS_ADMIN);
}

FIXTURE(outsider){};

FIXTURE_VARIANT(outsider)
{
	void (*become)(void);
};

FIXTURE_VARIANT_ADD(outsider, user){ become_nobody };
FIXTURE_VARIANT_ADD(outsider, namespace_root){ become_root_of_a_user_namespace };
FIXTURE_VARIANT_ADD(outsider, without_sys_admin){ give_up_sys_admin };

FIXTURE_SETUP(outsider)
{
	module_prepare();
}

FIXTURE_TEARDOWN(outsider)
{
}

TEST_F(outsider, cannot_open_even_a_node_with_mode_0666)
{
	struct stat device;

	must(stat(DEVICE_PATH, &device));
	mount_scratch();
	umask(0);
	must(mknod(OPEN_NODE, S_IFCHR | 0666, device.st_rdev));
	close((int)must(open(OPEN_NODE, O_RDWR)));
	variant->become();
	EXPECT_ERROR(EPERM, open(OPEN_NODE, O_RDWR));
	EXPECT_ERROR(EPERM, open(OPEN_NODE, O_RDONLY));
}

TEST_F(outsider, can_do_nothing_with_a_passed_descriptor)
{
	int unconfigured = device_open();
	struct sampler sampler;

	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	variant->become();
	EXPECT_ERROR(EPERM, ioctl(unconfigured, STACKWELL_IOC_CONFIGURE, &sampler.config));
	EXPECT_ERROR(EPERM, sampler_add_target(&sampler, STACKWELL_TARGET_PROCESS, getppid()));
	EXPECT_ERROR(EPERM, sampler_add_event(&sampler, clock_event(SECOND)));
	for (int number = 0; number < NR_IOCTLS; number++) {
		u32 argument[MAX_ARGUMENT_WORDS] = { ioctl_argument_size(number) };

		EXPECT_ERROR(EPERM, ioctl(sampler.fd, STACKWELL_IOC(number),
					  argument[0] ? argument : NULL));
	}
	EXPECT_ERROR(EPERM, mmap(NULL, page_size() + sampler.config.ring_size, PROT_READ,
				 MAP_SHARED, sampler.fd, 0));
}

MODULE_TEST(the_device_is_roots)
{
	struct stat device;

	must(stat(DEVICE_PATH, &device));
	EXPECT_EQ((mode_t)S_IFCHR | 0600, device.st_mode);
	EXPECT_EQ(0U, device.st_uid);
}

MODULE_TEST(kernel_addresses_need_cap_syslog)
{
	drop_capability(CAP_SYSLOG);
	require_no_kernel_addresses();
}

MODULE_TEST(a_file_is_opened_with_the_callers_rights)
{
	struct sampler sampler;
	struct file file;
	int fd;
	u32 id;

	mount_scratch();
	copy_file(sibling_path("ladder-bare"), SCRATCH "/secret");
	fd = (int)must(open(SCRATCH "/secret", O_RDONLY));
	must(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0));
	must(fchown(fd, NOBODY, NOBODY));
	must(fchmod(fd, 0700));
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	id = file_id_of(&sampler, getpid(), SCRATCH "/secret");
	EXPECT_ERROR(0, file_get(&sampler, id, STACKWELL_FILE_OPEN, &file));

	drop_capability(CAP_DAC_OVERRIDE);
	drop_capability(CAP_DAC_READ_SEARCH);
	EXPECT_ERROR(EACCES, open(text("/proc/self/fd/%d", fd), O_RDONLY));
	EXPECT_ERROR(EACCES, file_get(&sampler, id, STACKWELL_FILE_OPEN, &file));
}

/* Runs as the first process of its namespace. */
static void sample_all_cpus_from_inside(void *outside)
{
	const struct subject *ticker = outside;
	struct sampler all, one;
	struct sample sample;
	struct space space;
	int own = 0;

	sampler_open(&one, default_config(STACKWELL_SCOPE_TASKS));
	require(error_of(sampler_add_target(&one, STACKWELL_TARGET_PROCESS, ticker->pid)) == ESRCH);
	require(error_of(space_make(&one, ticker->pid, &space)) == ESRCH);

	sampler_open(&all, default_config(STACKWELL_SCOPE_CPUS));
	sampler_start(&all, tick_event());
	subject_step(ticker);
	tick(2);
	sampler_stop(&all);
	for (; sampler_read(&all, &sample); own++)
		require(sample.head.pid == 1 && sample.head.tid == 1);
	require(own == 2 && sampler_audit(&all).taken == 2);
}

MODULE_TEST(a_pid_namespace_sees_only_its_own_by_their_own_numbers)
{
	struct subject ticker;

	subject_fork(&ticker, tick_on_demand, NULL);
	subject_await(&ticker);
	must(unshare(CLONE_NEWPID));
	run_in_child(sample_all_cpus_from_inside, &ticker);
}

MODULE_TEST(from_outside_a_pid_namespace_its_tasks_have_outside_numbers)
{
	struct sampler sampler;
	struct subject ticker;
	struct sample sample;

	must(unshare(CLONE_NEWPID));
	subject_fork(&ticker, tick_on_demand, NULL);
	subject_await(&ticker);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), ticker.pid);
	sampler_start(&sampler, tick_event());
	subject_step(&ticker);
	sampler_wait(&sampler, &sample);
	EXPECT_EQ((u32)ticker.pid, sample.head.pid);
	sampler_finish(&sampler);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The module's parameters, at modprobe and through sysfs. */
#include <sys/stat.h>

#include "lib/test.h"

FIXTURE(parameter){};

FIXTURE_VARIANT(parameter)
{
	const char *name;
	long min;
	long max;
	int error_while_sampling;
};

FIXTURE_VARIANT_ADD(parameter, max_stack){ "max_stack", 0, 655360, EBUSY };
FIXTURE_VARIANT_ADD(parameter, max_contexts){ "max_contexts", 0, 1000, EBUSY };
FIXTURE_VARIANT_ADD(parameter, max_cpu_percent){ "max_cpu_percent", 1, 100, 0 };

FIXTURE_SETUP(parameter)
{
	module_prepare();
}

FIXTURE_TEARDOWN(parameter)
{
}

TEST_F(parameter, sysfs_takes_the_bounds)
{
	const long values[] = { variant->min, variant->max, variant->max / 2 };

	for (size_t i = 0; i < COUNT_OF(values); i++) {
		EXPECT_ERROR(0, parameter_set(variant->name, values[i]));
		EXPECT_EQ(values[i], parameter_get(variant->name));
	}
}

TEST_F(parameter, sysfs_refuses_the_rest)
{
	/* The last two are 7 once cut to 32 and to 64 bits. */
	const char *const not_values[] = { "\n",  "many",	"7x",
					   "7 7", "-7",		"7.5",
					   "1e2", "4294967303", "18446744073709551623" };

	must(parameter_set(variant->name, 42));
	EXPECT_ERROR(EINVAL, parameter_set(variant->name, variant->min - 1));
	EXPECT_ERROR(EINVAL, parameter_set(variant->name, variant->max + 1));
	for (size_t i = 0; i < COUNT_OF(not_values); i++) {
		EXPECT_ERROR(EINVAL, write_file(parameter_path(variant->name), not_values[i]))
		TH_LOG("for %s", not_values[i]);
	}
	EXPECT_EQ(42, parameter_get(variant->name));
}

TEST_F(parameter, only_root_may_write)
{
	struct stat status;

	must(stat(parameter_path(variant->name), &status));
	EXPECT_EQ(0644U, status.st_mode & 07777);
}

TEST_F(parameter, is_held_from_the_first_sampler_to_the_last)
{
	int error = variant->error_while_sampling, unconfigured = device_open();
	struct sampler first, last;

	EXPECT_ERROR(0, parameter_set(variant->name, 50));
	sampler_open(&first, default_config(STACKWELL_SCOPE_CPUS));
	EXPECT_ERROR(error, parameter_set(variant->name, 51));
	sampler_open(&last, default_config(STACKWELL_SCOPE_CPUS));
	sampler_start(&last, tick_event());
	sampler_close(&first);
	EXPECT_ERROR(error, parameter_set(variant->name, 52));
	EXPECT_EQ(error ? 50 : 52, parameter_get(variant->name));
	sampler_finish(&last);
	EXPECT_ERROR(0, parameter_set(variant->name, 53));
	close(unconfigured);
}

TEST_F(parameter, modprobe_refuses_what_sysfs_does)
{
	must(module_unload());
	EXPECT_FALSE(module_load(text("%s=%ld", variant->name, variant->min - 1), NULL));
	EXPECT_FALSE(module_load(text("%s=%ld", variant->name, variant->max + 1), NULL));
	EXPECT_FALSE(module_load(text("%s=many", variant->name), NULL));
	EXPECT_FALSE(module_is_loaded());
	EXPECT_ERROR(ENOENT, access(DEVICE_PATH, F_OK));
}

MODULE_TEST(defaults)
{
	must(module_unload());
	ASSERT_TRUE(module_load(NULL, NULL));
	EXPECT_EQ(32768, parameter_get("max_stack"));
	EXPECT_EQ(8, parameter_get("max_contexts"));
	EXPECT_EQ(25, parameter_get("max_cpu_percent"));
}

MODULE_TEST(modprobe_sets_the_limits)
{
	const u32 limits[][2] = { { 0, 0 }, { 131100, 3 }, { 655360, 1000 } };

	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		struct sampler sampler;

		must(module_unload());
		ASSERT_TRUE(module_load(text("max_stack=%u", limits[i][0]),
					text("max_contexts=%u", limits[i][1])));
		EXPECT_EQ(limits[i][0], parameter_get("max_stack"));
		EXPECT_EQ(limits[i][1], parameter_get("max_contexts"));
		EXPECT_EQ(limits[i][0], module_info().max_stack);
		EXPECT_EQ(limits[i][1], module_info().max_contexts);

		sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
		sampler_start(&sampler, tick_event());
		tick(1);
		EXPECT_EQ(1U, sampler_finish(&sampler).delivered);
	}
}

MODULE_TEST(modprobe_sets_the_brake)
{
	must(module_unload());
	ASSERT_TRUE(module_load("max_cpu_percent=7", NULL));
	EXPECT_EQ(7, parameter_get("max_cpu_percent"));
}

MODULE_TEST(a_sampler_may_ask_for_less_but_not_for_more)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_CPUS);
	struct sampler sampler;

	must(parameter_set("max_stack", 100));
	config.max_stack = 101;
	EXPECT_ERROR(E2BIG, sampler_try_open(&sampler, config));
	/* The refusal has left the parameter free. */
	must(parameter_set("max_stack", 102));
	EXPECT_ERROR(0, sampler_try_open(&sampler, config));
}

TEST_HARNESS_MAIN

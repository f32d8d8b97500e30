// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

#include "device/diagnosis.h"

TEST(a_module_of_another_abi_is_named_with_both_versions)
{
	struct stackwell_info info = { .abi_version = STACKWELL_ABI_VERSION, .version = "99.0" };
	char *problem;

	EXPECT_EQ(NULL, diagnose_abi(&info));
	info.abi_version++;
	problem = diagnose_abi(&info);
	ASSERT_NE(NULL, problem);
	EXPECT_NE(NULL, strstr(problem, "99.0"));
	EXPECT_NE(NULL, strstr(problem, STACKWELL_VERSION));
	free(problem);
}

TEST_HARNESS_MAIN

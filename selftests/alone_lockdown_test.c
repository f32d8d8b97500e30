// SPDX-License-Identifier: GPL-2.0
/* Lockdown lasts until the next boot, so this runs only in a guest of its own. */
#include "lib/secrecy.h"
#include "lib/test.h"

#define LOCKDOWN "/sys/kernel/security/lockdown"

MODULE_TEST(only_confidentiality_hides_the_kernel)
{
	struct sampler sampler;
	struct sample sample;

	ASSERT_NE(NULL, getenv("STACKWELL_GUEST"));
	must(write_file(LOCKDOWN, "integrity"));
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	sampler_start(&sampler, tick_event());
	tick(1);
	sampler_wait(&sampler, &sample);
	EXPECT_GT(sample.head.nr_kernel, 0U);
	sampler_finish(&sampler);

	must(write_file(LOCKDOWN, "confidentiality"));
	require_no_kernel_addresses();
}

TEST_HARNESS_MAIN

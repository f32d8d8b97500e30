// SPDX-License-Identifier: GPL-2.0
#include "lib/secrecy.h"

#include <unistd.h>

#include "lib/events.h"
#include "lib/program.h"
#include "lib/sampler.h"

static void require_refusal(u32 flags, int error)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler sampler;

	config.flags |= flags;
	require(error_of(sampler_try_open(&sampler, config)) == error);
}

void require_no_kernel_addresses(void)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler sampler;
	struct sample sample;

	require_refusal(0, EPERM);
	/* A lock has a kernel address. */
	require_refusal(STACKWELL_KERNEL_LOCKS, EPERM);
	require_refusal(STACKWELL_KERNEL_LOCKS | STACKWELL_NO_KERNEL_FRAMES, EINVAL);

	config.flags |= STACKWELL_NO_KERNEL_FRAMES;
	sampler_attach(&sampler, config, getpid());
#if defined(__x86_64__)
	/* Whether it fires would tell what is at that address. */
	require(error_of(sampler_add_event(&sampler, write_breakpoint_event(-2048 * MIB))) ==
		EPERM);
#endif
	/* This event is always in the kernel. */
	sampler_start(&sampler, software_event(PERF_COUNT_SW_CONTEXT_SWITCHES, 1));
	sleep_for(MILLISECOND);
	do {
		sampler_wait(&sampler, &sample);
		require(sample.head.kernel_end == STACKWELL_END_ABSENT);
		require(!sample.head.ip || sample.head.ip == user_frame(&sample, 0));
	} while (!sample.user_length);
	require(frame_is_in_file(user_frame(&sample, 0)));
	sampler_finish(&sampler);
}

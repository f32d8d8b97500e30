// SPDX-License-Identifier: GPL-2.0
/* Spins until it is killed. It needs no C library, so a compiler can build it for any ABI. */
static volatile int goes_on = 1;

static __attribute__((noinline, noipa)) void spin(void)
{
	while (goes_on)
		continue;
}

void begin(void);

void begin(void)
{
	for (;;)
		spin();
}

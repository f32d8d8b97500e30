// SPDX-License-Identifier: GPL-2.0
/* The C side of cgo.go. */
void callback(void);
void c_work(void);
void c_calls_back(void);

__attribute__((noinline)) void c_work(void)
{
	for (volatile int i = 0; i < 50000; i++)
		;
}

void c_calls_back(void)
{
	callback();
	c_work();
	__asm__ volatile("");
}

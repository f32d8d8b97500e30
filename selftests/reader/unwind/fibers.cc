// SPDX-License-Identifier: GPL-2.0
// Switches to a fiber and back, by Boost.Context's own functions, which need none of its headers.
#include <csignal>
#include <cstddef>

struct transfer {
	void *context;
	void *data;
};

extern "C" transfer jump_fcontext(void *to, void *data);
extern "C" void *make_fcontext(void *top, size_t size, void (*function)(transfer));

static char stack[1 << 16];

static void fiber(transfer from)
{
	for (;;)
		from = jump_fcontext(from.context, nullptr);
}

int main()
{
	void *context = make_fcontext(stack + sizeof(stack), sizeof(stack), fiber);

	raise(SIGWINCH);
	for (int i = 0; i < 100; i++)
		context = jump_fcontext(context, nullptr).context;
}

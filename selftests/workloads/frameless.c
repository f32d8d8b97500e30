// SPDX-License-Identifier: GPL-2.0
/* frameless MS TIMES: spends so long in each of the places where a frame pointer misleads. */
#include <string.h>

#include "load.h"

#define ROUNDS 100000

typedef void (*spinner)(long rounds);

static long long phase_ns;

static FRAME void bare_leaf(long rounds)
{
	while (rounds--)
		KEEP_FRAME();
}

static FRAME void calls_one(spinner unused)
{
	(void)unused;
	bare_leaf(ROUNDS);
	KEEP_FRAME();
}

static FRAME void calls_any(spinner callee)
{
	callee(ROUNDS);
	KEEP_FRAME();
}

static void (*volatile const unforeseen)(spinner) = calls_any;

#define PHASE(name, call)                                                  \
	static FRAME void name(spinner callee)                             \
	{                                                                  \
		for (long long end = now_ns() + phase_ns; now_ns() < end;) \
			call(callee);                                      \
	}

PHASE(to_one_leaf, calls_one)
PHASE(to_any_leaf, unforeseen)

#ifdef __x86_64__
PHASE(directly_to_bare_code, calls_any)
PHASE(indirectly_to_bare_code, unforeseen)
PHASE(to_framed_code, calls_any)
PHASE(to_bare_code_in_framed_code, calls_any)
PHASE(to_null_word, calls_any)

/* Its call frame information puts the return address where there is a null word. */
void misdescribed(long rounds);
__asm__(".text; .type misdescribed, @function; misdescribed: .cfi_startproc;"
	"push $0; .cfi_def_cfa_offset 16; push $0; 1: dec %rdi; jnz 1b;"
	"add $16, %rsp; .cfi_def_cfa_offset 8; ret; .cfi_endproc; .size misdescribed, .-misdescribed");

#define COUNT_DOWN "\x48\xff\xcf\x75\xfb"
#define BARE "\x53" COUNT_DOWN "\x5b\xc3"
#define IN_FRAME(body) "\x55\x48\x89\xe5" body "\x5d\xc3"
#define GENERATE(code)                                                                  \
	(spinner) memcpy(map_anonymous(4096, PROT_READ | PROT_WRITE | PROT_EXEC), code, \
			 sizeof(code))

static FRAME void x86_phases(void)
{
	directly_to_bare_code(GENERATE(BARE));
	indirectly_to_bare_code(GENERATE(BARE));
	to_bare_code_in_framed_code(GENERATE(IN_FRAME("\xe8\x02\0\0\0") BARE));
	to_framed_code(GENERATE(IN_FRAME(COUNT_DOWN)));
	to_null_word(misdescribed);
	KEEP_FRAME();
}
#endif

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: frameless MS TIMES");
	phase_ns = strtol(argv[1], NULL, 10) * NSEC_PER_MSEC;
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
#ifdef __x86_64__
		x86_phases();
#endif
		to_one_leaf(NULL);
		to_any_leaf(bare_leaf);
	}
	return 0;
}

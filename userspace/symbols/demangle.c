// SPDX-License-Identifier: GPL-2.0
/* Debian's place for it, and Red Hat's. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#include <setjmp.h>

#undef ARRAY_SIZE /* libiberty has its own */
#include "elf/symbol_table.h"
#include "symbols/demangle.h"

/*
 * Unless told otherwise, libiberty refuses names of more than 1,024 bytes, which templates easily
 * reach. It takes about 100 bytes of stack for each byte, so this is still safe.
 */
#define MAX_MANGLED_LENGTH 8192

typedef int demangler(const char *mangled, int options, demangle_callbackref take, void *context);

struct output {
	char text[MAX_NAME_LENGTH + 1];
	size_t length;
	jmp_buf too_long;
};

/* Back references can double the length with every few bytes. The demanglers hold nothing. */
static void take_text(const char *text, size_t length, void *context)
{
	struct output *output = context;

	if (length > MAX_NAME_LENGTH - output->length)
		longjmp(output->too_long, 1);
	/* An empty piece may have no text. */
	if (length)
		memcpy(output->text + output->length, text, length);
	output->length += length;
}

static bool run(demangler *demangle_with, int options, const char *mangled, struct output *output)
{
	output->length = 0;
	if (setjmp(output->too_long))
		return false;
	return demangle_with(mangled, options, take_text, output) && output->length;
}

char *demangle(const char *symbol)
{
	size_t length = strcspn(symbol, "@");
	AUTO_FREE char *mangled = NULL;
	struct output output;

	if (!is_mangled(symbol) || length > MAX_MANGLED_LENGTH)
		return NULL;
	mangled = xstrndup(symbol, length);
	/* Rust's older names are well-formed C++ ones too. */
	if (run(rust_demangle_callback, DMGL_NO_OPTS, mangled, &output) ||
	    run(cplus_demangle_v3_callback, DMGL_NO_RECURSE_LIMIT, mangled, &output))
		return xasprintf("%.*s%s", (int)output.length, output.text, symbol + length);
	return NULL;
}

bool are_forms_of_a_constructor(const char *a, const char *b)
{
	size_t at = 0;

	while (a[at] && a[at] == b[at])
		at++;
	if (!at || !a[at] || !b[at] || strcmp(a + at + 1, b + at + 1) != 0 ||
	    strlen(a) > MAX_MANGLED_LENGTH)
		return false;
	if (a[at - 1] == 'C')
		return is_gnu_v3_mangled_ctor(a) != is_gnu_v3_mangled_ctor(b);
	return a[at - 1] == 'D' && is_gnu_v3_mangled_dtor(a) != is_gnu_v3_mangled_dtor(b);
}

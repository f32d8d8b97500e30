// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <stackwell/mips_frames.h>

#include "walk/code_rules.h"

#define WINDOW_BYTES 128
/* For one sample, in instructions. A window takes as long to read as many of them to follow. */
#define MAX_FOLLOWED 65536
#define FOLLOWED_PER_WINDOW 16

struct code_window {
	struct walk_env *env;
	u64 start;
	bool is_shared; /* all that was asked for could be read, and was the mapped file's */
	u32 code[WINDOW_BYTES / sizeof(u32)];
};

static bool is_file_page(struct user_pages *pages, u64 address)
{
	bool is_executable, is_files;
	struct page *page = sw_pages_get_one(pages, address, &is_executable);

	if (!page)
		return false;
	is_files = !folio_test_anon(page_folio(page));
	sw_pages_put_one(pages, page);
	return is_files;
}

static bool read_code(void *context, u64 address, u32 *code)
{
	struct code_window *window = context;
	u64 start = ALIGN_DOWN(address, WINDOW_BYTES);
	struct walk_env *env = window->env;

	env->followed += start == window->start ? 1 : FOLLOWED_PER_WINDOW;
	if (start != window->start) {
		window->is_shared &=
			start - env->start < env->size && is_file_page(&env->pages, start);
		window->start = NO_BLOCK;
		if (!sw_pages_read(&env->pages, start, window->code, WINDOW_BYTES))
			return false;
		window->start = start;
	}
	*code = window->code[address % WINDOW_BYTES / sizeof(u32)];
	return true;
}

bool sw_code_rules_find(struct walk_env *env, u64 address, struct stackwell_rule *rule)
{
	struct code_window window = { env, NO_BLOCK, true };
	/* A return address is looked up by the byte before it. */
	bool is_return = address % 4 == 3;
	struct stackwell_rule found;
	struct mips_search search;

	env->pages.late |=
		env->followed > MAX_FOLLOWED || ktime_get_mono_fast_ns() > env->pages.deadline;
	if (env->pages.late)
		return false;
	search.read = read_code;
	search.context = &window;
	if (mips_rule_by_return(&search, address + is_return, is_return, &found))
		*rule = found;
	return window.is_shared && env->file;
}

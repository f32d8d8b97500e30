// SPDX-License-Identifier: GPL-2.0
#include "record/haste.h"

#include <stdbool.h>
#include <sys/resource.h>

#define HASTY_NICE (-10)

static bool is_hasty, is_renewed;
static int usual_nice;

void haste_begin(void)
{
	is_renewed = true;
	if (is_hasty)
		return;
	is_hasty = true;
	usual_nice = getpriority(PRIO_PROCESS, 0);
	setpriority(PRIO_PROCESS, 0, usual_nice + HASTY_NICE);
}

void haste_sweep(void)
{
	if (!is_renewed)
		haste_end();
	is_renewed = false;
}

void haste_end(void)
{
	if (is_hasty)
		setpriority(PRIO_PROCESS, 0, usual_nice);
	is_hasty = false;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* What a function's code and rule say of the step that a frame pointer gives from it. */
#ifndef UNWIND_DOUBT_H
#define UNWIND_DOUBT_H

#include "unwind/code_flow.h"

enum doubt {
	DOUBT_NONE, /* nothing speaks against the step */
	DOUBT_UNSURE, /* it stands only if the caller is seen to call the function */
	DOUBT_SKIPS, /* the function has no frame, so the step has passed its caller */
	DOUBT_INVENTS, /* the step has taken a word that is no live return address */
};

struct guessed_step {
	const struct stackwell_rule *rule; /* that a table has for it, or NULL */
	u64 pc;
	u64 function; /* where that begins, or 0 */
	bool has_read_ahead; /* from an interrupted instruction */
};

struct judged_step {
	enum doubt doubt;
	bool is_by_link; /* the caller was taken from the link register */
};

struct judged_step doubt_of_step(const struct code_source *source, const struct guessed_step *step);

#endif

// SPDX-License-Identifier: GPL-2.0
#include "runtime/v8_recipe.h"

struct recipe *v8_recipe(struct interpreter *interpreter, struct binary *binary)
{
	const u8 kind = FIRST_FREE_REGISTER + 1;
	struct v8_layout layout;
	struct label is_site;
	struct recipe *recipe;

	if (!v8_layout_find(&layout, interpreter, binary))
		return NULL;
	/* All frames are on the native stack, so the second chain is empty. */
	assemble_entry(STACKWELL_ENTRY_HEAD);
	go_on();
	assemble_entry(STACKWELL_ENTRY_NEXT);
	jump(label_of_end(STACKWELL_END_WHOLE));

	assemble_entry(STACKWELL_ENTRY_IDENTIFY);
	is_site = label_new();
	mask(kind, ARGUMENT_2, (1 << V8_OBJECT_BITS) - 1);
	jump_if_below(kind, ZERO, V8_FUNCTION, is_site);
	v8_identify_object(&layout, kind);
	label_place(is_site);
	v8_identify_site(&layout);

	v8_step(&layout);
	v8_describe(&layout);
	recipe = assembler_finish(STACKWELL_RECIPE_STEPS_CODE | STACKWELL_RECIPE_NAMES_CODE);
	recipe->code_offset = layout.glue.start;
	recipe->code_size = layout.glue.end - layout.glue.start;
	return recipe;
}

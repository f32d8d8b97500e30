// SPDX-License-Identifier: GPL-2.0
#include "runtime/hotspot.h"

/* The tables do not tell the layout of frames or the encoding of scopes, so each has been tried. */
static bool is_known_version(const struct hotspot *vm)
{
	if (vm->binary->machine == EM_AARCH64)
		return vm->version == 17 || vm->version == 21;
	return vm->version == 8 || vm->version == 11 || vm->version == 17 || vm->version == 21 ||
	       vm->version == 25;
}

static void by_kind(struct hotspot *vm, enum stackwell_entry entry, struct label thread,
		    void (*site)(struct hotspot *vm), void (*method)(struct hotspot *vm))
{
	struct label is_method = label_new();

	assemble_entry(entry);
	jump_if_equal(ARGUMENT_2, ZERO, HOTSPOT_METHOD, is_method);
	jump_if_equal(ARGUMENT_2, ZERO, HOTSPOT_THREAD, thread);
	site(vm);
	label_place(is_method);
	method(vm);
}

static struct recipe *assemble_recipe(struct hotspot *vm)
{
	struct label thread = hotspot_thread(vm);

	assemble_entry(STACKWELL_ENTRY_HEAD);
	go_on();
	by_kind(vm, STACKWELL_ENTRY_IDENTIFY, thread, hotspot_identify_site,
		hotspot_identify_method);
	by_kind(vm, STACKWELL_ENTRY_DESCRIBE, thread, hotspot_describe_site,
		hotspot_describe_method);
	hotspot_step(vm);
	return assembler_finish(STACKWELL_RECIPE_STEPS_CODE | STACKWELL_RECIPE_NAMES_CODE);
}

struct recipe *hotspot_recipe(struct interpreter *interpreter, struct binary *binary)
{
	struct recipe *recipe = NULL;
	struct hotspot vm;

	hotspot_open(&vm, binary);
	interpreter->major = MIN(vm.version, 255);
	if (is_known_version(&vm))
		recipe = assemble_recipe(&vm);
	else
		interpreter->refusal = vm.version ? REFUSAL_VERSION : REFUSAL_BUILD;
	if (recipe && vm.is_incomplete) {
		free(recipe);
		recipe = NULL;
		interpreter->refusal = REFUSAL_BUILD;
	}
	hotspot_close(&vm);
	return recipe;
}

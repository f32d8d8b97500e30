// SPDX-License-Identifier: GPL-2.0
#include "unwind/machine.h"

static const struct machine *const machines[] = {
	&machine_x86_64,  &machine_i386,  &machine_arm64, &machine_arm,
	&machine_riscv64, &machine_ppc64, &machine_s390x, &machine_mips64,
};

const struct machine *machine_by_isa(unsigned int id)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		if (machines[i]->isa->id == id)
			return machines[i];
	}
	return NULL;
}

const struct machine *machine_by_elf_number(unsigned int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		if (machines[i]->elf_machine == number)
			return machines[i];
	}
	return NULL;
}

const struct machine *machine_of_file(Elf *elf)
{
	const struct machine *machine;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return NULL;
	machine = machine_by_elf_number(header.e_machine);
	if (!machine || (machine->elf_class && header.e_ident[EI_CLASS] != machine->elf_class) ||
	    (header.e_ident[EI_DATA] == ELFDATA2MSB) != machine->is_big_endian)
		return NULL;
	return machine;
}

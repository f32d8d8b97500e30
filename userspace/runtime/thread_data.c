// SPDX-License-Identifier: GPL-2.0
#include "runtime/thread_data.h"

#include "runtime/assembler.h"

/* In the thread's vector of modules' blocks, and the control block before those on arm64. */
#define VECTOR_ENTRY_BYTES 16
#define ARM64_CONTROL_BYTES 16

/* In glibc's struct pthread: the first 32 keys' slots, and after them a pointer to the first. */
#define X86_64_KEY_SLOTS 0x310
#define ARM64_KEY_SLOTS 0x110
/* On arm64 that structure ends at the thread pointer, and its size depends on the version. */
#define ARM64_FARTHEST_SLOTS 0x700
#define ARM64_NEAREST_SLOTS 0x500

/* Returns whether the dynamic linker's result for @relocation tells where the variables are. */
static bool use_relocation(struct binary *binary, const GElf_Rela *relocation, u8 to, u8 scratch)
{
	bool is_arm = binary->machine == EM_AARCH64;
	u64 type = GELF_R_TYPE(relocation->r_info), index = GELF_R_SYM(relocation->r_info);
	bool is_module = type == (is_arm ? R_AARCH64_TLS_DTPMOD : R_X86_64_DTPMOD64);
	bool is_descriptor = type == (is_arm ? R_AARCH64_TLSDESC : R_X86_64_TLSDESC);
	s64 slot = binary_from_base(binary, relocation->r_offset);
	GElf_Sym symbol = { 0 };

	if (!is_module && !is_descriptor &&
	    type != (is_arm ? R_AARCH64_TLS_TPREL : R_X86_64_TPOFF64))
		return false;
	if (index && (!binary->tables[0].count ||
		      !symbol_section_get(&binary->tables[0], (int)index, &symbol) ||
		      symbol.st_shndx == SHN_UNDEF))
		return false;
	load(to, BASE, is_descriptor ? (s64)((u64)slot + sizeof(u64)) : slot);
	if (is_module) {
		multiply(to, to, VECTOR_ENTRY_BYTES);
		try_load(scratch, THREAD_POINTER, is_arm ? 0 : sizeof(u64));
		add(to, to, scratch);
		try_load(to, to, 0);
	} else {
		add(to, to, THREAD_POINTER);
		set(to, to, (s64) - (symbol.st_value + relocation->r_addend));
	}
	return true;
}

static bool use_any_relocation(struct binary *binary, u8 to, u8 scratch)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Rela relocation;
		GElf_Shdr header;
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
						 header.sh_flags & SHF_ALLOC ?
					 elf_file_data(section) :
					 NULL;

		/* Linkers put the thousands of relative ones first. */
		for (int i = data ? (int)(data->d_size / sizeof(relocation)) : 0;
		     i-- && gelf_getrela(data, i, &relocation);) {
			if (use_relocation(binary, &relocation, to, scratch))
				return true;
		}
	}
	return false;
}

u64 assemble_thread_data(struct binary *binary, u8 to, u8 scratch)
{
	GElf_Phdr data, loader;
	u64 slack;

	if (!elf_file_program_header(binary->elf, PT_TLS, &data))
		return 0;
	if (use_any_relocation(binary, to, scratch))
		return data.p_memsz;
	/* A program's own lie next to the thread pointer. */
	if (binary->tables[0].count && !elf_file_program_header(binary->elf, PT_INTERP, &loader))
		return 0;
	slack = MAX(data.p_align, 1) - 1;
	set(to, THREAD_POINTER,
	    (s64)(binary->machine == EM_AARCH64 ? (ARM64_CONTROL_BYTES + slack) & ~slack :
						  -((data.p_memsz + slack) & ~slack)));
	return data.p_memsz;
}

void assemble_key_slots(unsigned int machine, u8 slot, u8 pthread, u8 scratch)
{
	bool is_arm = machine == EM_AARCH64;
	struct label found = label_new(), again;

	set(slot, THREAD_POINTER, is_arm ? -ARM64_FARTHEST_SLOTS : X86_64_KEY_SLOTS);
	again = label_here();
	try_load(scratch, slot, KEY_SLOTS_BYTES);
	jump_if_equal(scratch, slot, 0, found);
	if (is_arm) {
		set(slot, slot, KEY_SLOT_BYTES);
		jump_if_unequal(slot, THREAD_POINTER, -ARM64_NEAREST_SLOTS, again);
	}
	jump(label_of_end(STACKWELL_END_ABSENT));
	label_place(found);
	set(pthread, slot, is_arm ? -ARM64_KEY_SLOTS : -X86_64_KEY_SLOTS);
}

// SPDX-License-Identifier: GPL-2.0
#include "runtime/static_data.h"

#include "base/sort.h"

#define MAX_SECTION_BYTES (16U << 20)
#define MAX_CONSTRUCTORS 8192
/* Linkers keep constructors together. The last one's size is not known. */
#define MAX_CONSTRUCTORS_BYTES (2U << 20)
#define LAST_CONSTRUCTOR_BYTES 16384
#define MAX_STORED_NUMBER (1U << 20)

#define ARM64_REGISTERS 32
#define ARM64_ZERO 31
#define UNKNOWN (1ULL << 63)

static struct loaded_section load_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(elf, name, &header);
	Elf_Data *data =
		section && header.sh_size <= MAX_SECTION_BYTES ? elf_file_data(section) : NULL;

	if (!data)
		return (struct loaded_section){ 0 };
	return (struct loaded_section){ header.sh_addr, cursor_over(data->d_buf, data->d_size) };
}

static u64 word_in(const struct loaded_section *section, u64 address)
{
	struct cursor word = cursor_part(&section->bytes, address - section->address, sizeof(u64));

	return cursor_integer(&word, sizeof(u64));
}

static bool relocate(const struct static_data *data, u64 address, u64 *word)
{
	size_t count = count_up_to_address(data->relocations, data->nr_relocations,
					   sizeof(Elf64_Rela), address);

	if (!count || data->relocations[count - 1].r_offset != address)
		return false;
	*word = data->relocations[count - 1].r_addend;
	return true;
}

static void note_store(struct static_data *data, u64 address, u64 value)
{
	if (address - data->variables.address < data->variables.bytes.size &&
	    value < MAX_STORED_NUMBER)
		*map_slot(&data->stores, address, 0) = value + 1;
}

/* Looks for "movq $number, variable(%rip)". */
static void scan_x86_64(struct static_data *data, const u8 *code, size_t size, u64 address)
{
	const size_t length = 11;
	s32 operands[2];

	for (const u8 *at = code; (at = memchr(at, 0xc7, code + size - at)); at++) {
		if (at == code || (size_t)(code + size - at) < length - 1 || at[-1] != 0x48 ||
		    at[1] != 5)
			continue;
		memcpy(operands, at + 2, sizeof(operands));
		note_store(data, address + (at - 1 - code) + length + operands[0], operands[1]);
	}
}

/* Follows constants through registers, along straight code. */
static void scan_arm64(struct static_data *data, const u32 *code, size_t size, u64 address)
{
	u64 x[ARM64_REGISTERS] = { 0 };

	for (size_t i = 0; i < size / sizeof(*code); i++, address += sizeof(*code)) {
		u32 word = code[i], first = word % 32, base = word / 32 % 32,
		    number = word >> 10 & 0xfff;
		u64 from = base == ARM64_ZERO ? UNKNOWN : x[base];

		x[ARM64_ZERO] = 0;
		if ((word & 0xffc00000) == 0xf9000000) { /* str */
			note_store(data, from + 8ULL * number, x[first]);
		} else if ((word & 0xffc00000) == 0xa9000000) { /* stp */
			from += 8 * sign_extend(word >> 15 & 0x7f, 7);
			note_store(data, from, x[first]);
			note_store(data, from + 8, x[number % 32]);
		} else if ((word & 0x9f000000) == 0x90000000) { /* adrp */
			x[first] =
				(address & -4096ULL) +
				(sign_extend((word >> 3 & 0x1ffffc) | (word >> 29 & 3), 21) << 12);
		} else if ((word & 0xff800000) == 0x91000000) { /* add */
			x[first] = from + ((u64)number << (word >> 22 & 1) * 12);
		} else if ((word & 0x7fe00000) == 0x52800000) { /* movz */
			x[first] = word >> 5 & 0xffff;
		} else if ((word & 0x1c000000) != 0x14000000 && (word & 0x0e400000) != 0x08000000 &&
			   (word & 0x0e000000) !=
				   0x0c000000) { /* no branch, store or vector load */
			x[first] = UNKNOWN;
		}
	}
}

static void scan_constructors(struct static_data *data, struct binary *binary)
{
	struct loaded_section list = load_section(binary->elf, ".init_array");
	u64 first = ~0ULL, last = 0;
	Elf_Data *code;

	for (size_t i = 0; i < MIN(list.bytes.size / sizeof(u64), MAX_CONSTRUCTORS); i++) {
		u64 address = list.address + i * sizeof(u64), function = word_in(&list, address);

		relocate(data, address, &function);
		/* The C runtime's own comes first, and lies apart. */
		first = i ? MIN(first, function) : first;
		last = i ? MAX(last, function) : last;
	}
	code = first <= last ? elf_file_bytes_at(binary->elf, first & -4ULL,
						 MIN(last - first, MAX_CONSTRUCTORS_BYTES) +
							 LAST_CONSTRUCTOR_BYTES,
						 ELF_T_WORD) :
			       NULL;
	if (code && binary->machine == EM_X86_64)
		scan_x86_64(data, code->d_buf, code->d_size, first & -4ULL);
	else if (code)
		scan_arm64(data, code->d_buf, code->d_size, first & -4ULL);
}

void static_data_open(struct static_data *data, struct binary *binary)
{
	u32 relative = binary->machine == EM_X86_64 ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE;
	struct cursor relocations = { 0 };
	GElf_Shdr header;

	*data = (struct static_data){ .constants = load_section(binary->elf, ".rodata"),
				      .variables = load_section(binary->elf, ".data") };
	data->file = elf_file_map_bytes(binary->fd);
	if (elf_file_section(binary->elf, ".rela.dyn", &header) &&
	    !(header.sh_offset % sizeof(u64)))
		relocations = cursor_part(&data->file, header.sh_offset,
					  MIN(header.sh_size, MAX_SECTION_BYTES));
	data->relocations = (const void *)cursor_here(&relocations);
	data->nr_relocations = cursor_left(&relocations) / sizeof(Elf64_Rela);
	while (data->nr_relocations &&
	       ELF64_R_TYPE(data->relocations[data->nr_relocations - 1].r_info) != relative)
		data->nr_relocations--;
	scan_constructors(data, binary);
}

void static_data_close(struct static_data *data)
{
	map_free(&data->stores);
	elf_file_unmap_bytes(data->file);
}

u64 static_data_word(const struct static_data *data, u64 address)
{
	u64 word = map_get(&data->stores, address, 0);

	if (word)
		return word - 1;
	if (relocate(data, address, &word))
		return word;
	return word_in(&data->variables, address) ?: word_in(&data->constants, address);
}

const char *static_data_string(const struct static_data *data, u64 address)
{
	struct cursor rest =
		cursor_part(&data->constants.bytes, address - data->constants.address, ~0ULL);

	return cursor_left(&rest) && memchr(cursor_here(&rest), 0, cursor_left(&rest)) ?
		       (const char *)cursor_here(&rest) :
		       "";
}

/* memchr() for a rare letter takes a fraction of the instructions that memmem() does. */
u64 static_data_find(const struct static_data *data, const char *bytes, size_t size, u64 after)
{
	const struct loaded_section *section = &data->constants;
	const u8 *all = section->bytes.bytes;
	size_t rare = strcspn(bytes, "/(HUBk") % strlen(bytes);

	for (size_t at = after ? after + 1 - section->address : 0; at + size <= section->bytes.size;
	     at++) {
		const u8 *found =
			memchr(all + at + rare, bytes[rare], section->bytes.size - size + 1 - at);

		if (!found)
			break;
		at = found - all - rare;
		if (all[at] == (u8)bytes[0] && !memcmp(all + at, bytes, size))
			return section->address + at;
	}
	return 0;
}

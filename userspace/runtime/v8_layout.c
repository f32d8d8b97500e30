// SPDX-License-Identifier: GPL-2.0
#include "runtime/v8_layout.h"

#include "base/text.h"

#define CONSTANT_PREFIX "v8dbg_"
#define BUILTIN_PREFIX "Builtins_"
#define BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
/* That table has a row for each width of operands: 1, 2 and 4 bytes. */
#define NR_WIDTHS 3
#define LONGEST_ENTRY 256

static const struct v8_version versions[] = {
	/* node 20 */
	{ .major = 11,
	  .minor = 3,
	  .code_data = 16,
	  .code_positions = 24,
	  .code_flags = 48,
	  .code_size = 56,
	  .code_relocations = 8,
	  .bytecode_positions = 32,
	  .scope_flags = 12,
	  .first_exit_relocation = 14,
	  .jump_relocation = 20 },
	/* node 22 */
	{ .major = 12,
	  .minor = 4,
	  .code_data = 8,
	  .code_positions = 16,
	  .code_flags = 48,
	  .code_size = 52,
	  .bytecode_positions = 24,
	  .scope_flags = 12,
	  .module_scope = 3,
	  .first_exit_relocation = 15,
	  .jump_relocation = 20 },
	/* node 24 */
	{ .major = 13,
	  .minor = 6,
	  .code_data = 8,
	  .code_positions = 16,
	  .code_flags = 52,
	  .code_size = 56,
	  .bytecode_positions = 24,
	  .scope_flags = 8,
	  .scope_range = 32,
	  .module_scope = 5,
	  .wraps_function = true,
	  .maglev_lacks_positions = true,
	  .first_exit_relocation = 17,
	  .jump_relocation = 22 },
	/* node 26 */
	{ .major = 14,
	  .minor = 6,
	  .code_data = 8,
	  .code_positions = 16,
	  .code_flags = 52,
	  .code_size = 56,
	  .bytecode_positions = 24,
	  .scope_flags = 8,
	  .scope_range = 32,
	  .module_scope = 5,
	  .wraps_function = true,
	  .positions_have_two_flags = true,
	  .exit_relocations_at = 4,
	  .first_exit_relocation = 17,
	  .jump_relocation = 22 },
};

const struct v8_version *v8_version_of(const struct interpreter *interpreter)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major == interpreter->major &&
		    versions[i].minor == interpreter->minor)
			return &versions[i];
	}
	return NULL;
}

#define CONSTANT(member, name)                           \
	{                                                \
		name, offsetof(struct v8_layout, member) \
	}

/* By how their names begin, since those end in types that change. A member may have two names. */
static const struct constant {
	const char *name;
	size_t member;
} constants[] = {
	CONSTANT(map_type, "class_Map__instance_type__"),
	CONSTANT(first_other_type, "FirstNonstringType"),
	CONSTANT(first_closure_type, "type_JSFunction__"),
	CONSTANT(function_type, "type_SharedFunctionInfo__"),
	CONSTANT(scope_type, "type_ScopeInfo__"),
	CONSTANT(script_type, "type_Script__"),
	CONSTANT(debug_info_type, "type_DebugInfo__"),
	CONSTANT(bytecode_type, "type_BytecodeArray__"),
	CONSTANT(interpreter_data_type, "type_InterpreterData__"),
	CONSTANT(code_type, "type_Code__"),
	CONSTANT(stream_type, "type_InstructionStream__"),
	CONSTANT(baseline_kind, "CodeKindBaseline"),
	CONSTANT(stream_header, "class_InstructionStream__instruction_start__"),
	CONSTANT(closure_function, "class_JSFunction__shared__"),
	CONSTANT(function_name, "class_SharedFunctionInfo__name_or_scope_info__"),
	CONSTANT(function_script, "class_SharedFunctionInfo__script_"),
	CONSTANT(script_name, "class_Script__name__"),
	CONSTANT(script_source, "class_Script__source__"),
	CONSTANT(scope_variables, "scopeinfo_idx_first_vars"),
	CONSTANT(bytecode_data, "class_BytecodeArray__data__"),
	CONSTANT(frame_context, "off_fp_context_or_frame_type"),
	CONSTANT(frame_closure, "off_fp_function"),
	CONSTANT(frame_bytecode, "off_fp_bytecode_array"),
	CONSTANT(frame_position, "off_fp_bytecode_offset"),
	CONSTANT(regexp_frame_type, "frametype_IrregexpFrame"),
	CONSTANT(regexp_type, "type_JSRegExp__"),
	CONSTANT(regexp_pattern, "class_JSRegExp__source__"),
	CONSTANT(inlined_count_index, "DeoptimizationDataInlinedFunctionCountIndex"),
	CONSTANT(literals_index, "DeoptimizationDataLiteralArrayIndex"),
	CONSTANT(function_index, "DeoptimizationDataSharedFunctionInfoIndex"),
	CONSTANT(function_index, "DeoptimizationDataWrappedSharedFunctionInfoIndex"),
	CONSTANT(inlinings_index, "DeoptimizationDataInliningPositionsIndex"),
};

static const u8 *bytes_at(const struct binary *binary, u64 address, size_t size)
{
	Elf_Data *data = elf_file_bytes_at(binary->elf, address, size, ELF_T_BYTE);

	return data && data->d_size == size ? data->d_buf : NULL;
}

/* In one pass, since node has 100,000 symbols. None of those that are needed is 0. */
static bool read_constants(struct v8_layout *layout, struct binary *binary)
{
	struct symbol_section *table = &binary->tables[!binary->tables[0].count];
	GElf_Sym symbol;

	for (int i = 1; i < table->count; i++) {
		const char *name = symbol_section_get(table, i, &symbol);

		if (!name || !starts_with(name, CONSTANT_PREFIX))
			continue;
		for (size_t j = 0; j < ARRAY_SIZE(constants); j++) {
			const u8 *value =
				starts_with(name + strlen(CONSTANT_PREFIX), constants[j].name) ?
					bytes_at(binary, symbol.st_value, sizeof(s32)) :
					NULL;

			if (value)
				memcpy((u8 *)layout + constants[j].member, value, sizeof(s32));
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (!*(const s32 *)((const u8 *)layout + constants[i].member))
			return false;
	}
	/* Where V8 has this type, it takes the place of the JSRegExp. */
	return !binary_constant(binary, CONSTANT_PREFIX "type_IrRegExpData__IR_REG_EXP_DATA_TYPE",
				&layout->regexp_type, sizeof(s32)) ||
	       binary_constant(binary, CONSTANT_PREFIX "class_RegExpData__source__Tagged_String_",
			       &layout->regexp_pattern, sizeof(s32));
}

enum builtin {
	INTERPRETER_ENTRY,
	PROFILED_ENTRY,
	BASELINE_ENTRY,
	LAST_GLUE,
	FIRST_HANDLER,
	NR_BUILTINS
};

struct builtins {
	GElf_Sym symbols[NR_BUILTINS];
	u64 end; /* of all, the last of which are the handlers of bytecodes */
};

static bool find_builtins(struct builtins *builtins, struct binary *binary)
{
	static const char *const names[NR_BUILTINS] = {
		[INTERPRETER_ENTRY] = "InterpreterEntryTrampoline",
		[PROFILED_ENTRY] = "InterpreterEntryTrampolineForProfiling",
		[BASELINE_ENTRY] = "BaselineOutOfLinePrologue",
		[LAST_GLUE] = "InterpreterOnStackReplacement_ToBaseline",
		[FIRST_HANDLER] = "WideHandler",
	};
	struct symbol_section *table = &binary->tables[1];
	GElf_Sym symbol;

	for (int i = 1; i < table->count; i++) {
		const char *name = symbol_section_get(table, i, &symbol);

		if (!name || !starts_with(name, BUILTIN_PREFIX))
			continue;
		builtins->end = MAX(builtins->end, symbol.st_value + symbol.st_size);
		for (int j = 0; j < NR_BUILTINS; j++) {
			if (!strcmp(name + strlen(BUILTIN_PREFIX), names[j]))
				builtins->symbols[j] = symbol;
		}
	}
	for (int i = 0; i < NR_BUILTINS; i++) {
		if (builtins->symbols[i].st_value <= (i ? builtins->symbols[i - 1].st_value : 0))
			return false;
	}
	return true;
}

/* It ends @before bytes short of the builtin's first "push %rbp; mov %rsp,%rbp". */
static bool find_entry(struct v8_entry *entry, const struct binary *binary, const GElf_Sym *builtin,
		       u32 before)
{
	static const u8 prologue[] = { 0x55, 0x48, 0x89, 0xe5 };
	const u8 *code = bytes_at(binary, builtin->st_value, LONGEST_ENTRY);
	const u8 *found = code ? memmem(code, LONGEST_ENTRY, prologue, sizeof(prologue)) : NULL;

	entry->range.start = binary_from_base(binary, builtin->st_value);
	entry->range.end = entry->range.start + (found ? found - code + 1 - before : 0);
	return found;
}

static bool place_builtins(struct v8_layout *layout, struct interpreter *interpreter,
			   struct binary *binary)
{
	struct builtins builtins = { 0 };
	const GElf_Sym *symbols = builtins.symbols;
	u64 first, end;

	if (!find_builtins(&builtins, binary))
		return false;
	first = symbols[INTERPRETER_ENTRY].st_value;
	end = symbols[LAST_GLUE].st_value + symbols[LAST_GLUE].st_size;
	layout->glue =
		(struct v8_range){ binary_from_base(binary, first), binary_from_base(binary, end) };
	binary_add_loop(binary, interpreter, first, end - first);
	first = symbols[FIRST_HANDLER].st_value;
	binary_add_loop(binary, interpreter, first, builtins.end - first);
	/* Baseline code calls its prologue, which pops that return address before it goes on. */
	layout->entries[BASELINE_ENTRY].pushed = sizeof(u64);
	return find_entry(&layout->entries[0], binary, &symbols[INTERPRETER_ENTRY], 0) &&
	       find_entry(&layout->entries[1], binary, &symbols[PROFILED_ENTRY], 0) &&
	       find_entry(&layout->entries[2], binary, &symbols[BASELINE_ENTRY], 1);
}

/* Without them, baseline code has no lines. */
static void read_bytecode_sizes(struct interpreter *interpreter, struct binary *binary)
{
	const u8 *sizes;
	GElf_Sym symbol;
	size_t count;

	if (!binary_symbol(binary, BYTECODE_SIZES, &symbol))
		return;
	count = symbol.st_size / NR_WIDTHS;
	sizes = count <= ARRAY_SIZE(interpreter->bytecodes) ?
			bytes_at(binary, symbol.st_value, symbol.st_size) :
			NULL;
	for (size_t i = 0; sizes && i < count; i++) {
		interpreter->bytecodes[i].scaled = sizes[count + i] - sizes[i];
		interpreter->bytecodes[i].fixed = sizes[i] - interpreter->bytecodes[i].scaled;
	}
}

bool v8_layout_find(struct v8_layout *layout, struct interpreter *interpreter,
		    struct binary *binary)
{
	s32 major = 0, minor = 0, tagged_size = 0;

	*layout = (struct v8_layout){ 0 };
	binary_constant(binary, "_ZN2v88internal7Version6major_E", &major, sizeof(major));
	binary_constant(binary, "_ZN2v88internal7Version6minor_E", &minor, sizeof(minor));
	interpreter->major = major;
	interpreter->minor = minor;
	layout->version = v8_version_of(interpreter);
	binary_constant(binary, CONSTANT_PREFIX "TaggedSize", &tagged_size, sizeof(tagged_size));
	if (!layout->version)
		interpreter->refusal = REFUSAL_VERSION;
	else if (binary->machine != EM_X86_64 || tagged_size != sizeof(u64) ||
		 !read_constants(layout, binary) || !place_builtins(layout, interpreter, binary))
		interpreter->refusal = REFUSAL_BUILD;
	else
		read_bytecode_sizes(interpreter, binary);
	return !interpreter->refusal;
}

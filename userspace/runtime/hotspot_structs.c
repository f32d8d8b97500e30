// SPDX-License-Identifier: GPL-2.0
#include "runtime/hotspot_structs.h"

#define MAX_ENTRIES 4096
#define MAX_OPTIONS 4096
#define BEFORE_VERSION " Server VM ("
/* Until JDK 9 the JVM had version numbers of its own. */
#define VERSION_IN_JDK_8 25

/* The tables' own layout has not changed since JDK 6. */
struct field_entry {
	u64 type;
	u64 field;
	u64 declaration;
	u64 is_static;
	u64 offset;
	u64 address;
};

struct type_entry {
	u64 type;
	u64 base_type;
	u32 traits[4];
	u64 size;
};

static u64 table_named(struct hotspot *vm, const char *symbol_name)
{
	GElf_Sym symbol;

	return binary_symbol(vm->binary, symbol_name, &symbol) ?
		       static_data_word(&vm->data, symbol.st_value) :
		       0;
}

static const char *string_at(const struct hotspot *vm, u64 pointer_address)
{
	return static_data_string(&vm->data, static_data_word(&vm->data, pointer_address));
}

static void read_tables(struct hotspot *vm)
{
	u64 at = table_named(vm, "gHotSpotVMStructs");

	for (; *string_at(vm, at) && vm->entries.count < MAX_ENTRIES;
	     at += sizeof(struct field_entry))
		*vector_push(&vm->entries) = (struct hotspot_entry){
			string_at(vm, at), string_at(vm, at + offsetof(struct field_entry, field)),
			static_data_word(&vm->data, at + offsetof(struct field_entry, address)) ?:
				static_data_word(&vm->data,
						 at + offsetof(struct field_entry, offset))
		};
	at = table_named(vm, "gHotSpotVMTypes");
	for (; *string_at(vm, at) && vm->entries.count < MAX_ENTRIES;
	     at += sizeof(struct type_entry))
		*vector_push(&vm->entries) = (struct hotspot_entry){
			string_at(vm, at), "",
			static_data_word(&vm->data, at + offsetof(struct type_entry, size))
		};
}

static const struct hotspot_entry *find_entry(const struct hotspot *vm, const char *name)
{
	const char *field = strstr(name, "::_") ?: strstr(name, "::");
	size_t length = field ? (size_t)(field - name) : strlen(name);

	for (size_t i = 0; i < vm->entries.count; i++) {
		const struct hotspot_entry *entry = &vm->entries.items[i];

		if (*entry->type == *name && !strncmp(entry->type, name, length) &&
		    !entry->type[length] && !strcmp(entry->field, field ? field + 2 : ""))
			return entry;
	}
	return NULL;
}

static u64 value_or_zero(const struct hotspot *vm, const char *name)
{
	const struct hotspot_entry *entry = find_entry(vm, name);

	return entry ? entry->value : 0;
}

void hotspot_open(struct hotspot *vm, struct binary *binary)
{
	u64 banner;

	*vm = (struct hotspot){ .binary = binary };
	static_data_open(&vm->data, binary);
	read_tables(vm);
	banner = static_data_find(&vm->data, BEFORE_VERSION, strlen(BEFORE_VERSION), 0);
	vm->version =
		strtoul(static_data_string(&vm->data, banner + strlen(BEFORE_VERSION)), NULL, 10);
	if (vm->version == VERSION_IN_JDK_8 && hotspot_has(vm, "CodeCache::_heap"))
		vm->version = 8;
}

void hotspot_close(struct hotspot *vm)
{
	static_data_close(&vm->data);
	vector_free(&vm->entries);
}

bool hotspot_has(const struct hotspot *vm, const char *name)
{
	return find_entry(vm, name);
}

s64 hotspot_offset_or_zero(struct hotspot *vm, const char *name)
{
	vm->is_incomplete |= !hotspot_has(vm, name);
	return (u32)value_or_zero(vm, name);
}

s64 hotspot_offset(struct hotspot *vm, const char *name)
{
	u32 offset = value_or_zero(vm, name);

	vm->is_incomplete |= !offset;
	return offset;
}

s64 hotspot_size(struct hotspot *vm, const char *type)
{
	return hotspot_offset(vm, type);
}

s64 hotspot_static(struct hotspot *vm, const char *name)
{
	return binary_from_base(vm->binary, hotspot_offset(vm, name));
}

s64 hotspot_option(struct hotspot *vm, const char *name)
{
	bool is_old = vm->version == 8;
	u64 at = static_data_word(&vm->data,
				  value_or_zero(vm, is_old ? "Flag::flags" : "JVMFlag::flags"));
	u64 size = value_or_zero(vm, is_old ? "Flag" : "JVMFlag");
	u64 name_at = value_or_zero(vm, is_old ? "Flag::_name" : "JVMFlag::_name");
	u64 address_at = value_or_zero(vm, is_old ? "Flag::_addr" : "JVMFlag::_addr");

	for (int i = 0; i < MAX_OPTIONS && *string_at(vm, at + name_at); i++, at += size) {
		if (!strcmp(string_at(vm, at + name_at), name))
			return binary_from_base(vm->binary,
						static_data_word(&vm->data, at + address_at));
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "lib/mappings.h"

static int space_request(const struct sampler *sampler, u32 id, pid_t pid, struct space *space)
{
	space->head = (struct stackwell_space){
		.size = sizeof(space->head),
		.id = id,
		.pid = pid,
		.count = COUNT_OF(space->mappings),
		.mappings = (uintptr_t)space->mappings,
	};
	return ioctl(sampler->fd, STACKWELL_IOC_SPACE, &space->head);
}

int space_get(const struct sampler *sampler, u32 id, struct space *space)
{
	return space_request(sampler, id, 0, space);
}

int space_make(const struct sampler *sampler, pid_t pid, struct space *space)
{
	return space_request(sampler, 0, pid, space);
}

int file_get(const struct sampler *sampler, u32 id, u32 flags, struct file *file)
{
	*file = (struct file){ .head = { .size = sizeof(file->head), .id = id, .flags = flags } };
	file->head.path = (uintptr_t)file->path;
	file->head.path_size = sizeof(file->path);
	return ioctl(sampler->fd, STACKWELL_IOC_FILE, &file->head);
}

const struct stackwell_mapping *space_find(const struct space *space, u64 address)
{
	require(space->head.count <= COUNT_OF(space->mappings));
	for (u32 i = 0; i < space->head.count; i++) {
		if (address >= space->mappings[i].start && address < space->mappings[i].end)
			return &space->mappings[i];
	}
	return NULL;
}

u32 file_id_of(const struct sampler *sampler, pid_t pid, const char *path)
{
	struct space space;
	struct file file;

	must(space_make(sampler, pid, &space));
	require(space.head.count <= COUNT_OF(space.mappings));
	for (u32 i = 0; i < space.head.count; i++) {
		if (space.mappings[i].type != STACKWELL_MAPPING_FILE)
			continue;
		must(file_get(sampler, space.mappings[i].file, 0, &file));
		if (!strcmp(file.path, path))
			return space.mappings[i].file;
	}
	fail("the module sees no mapping of %s", path);
}

void simple_table_init(struct simple_table *table, u32 file, struct function function,
		       enum stackwell_rule_kind kind)
{
	require(function.end < 1 << STACKWELL_TABLE_SHIFT);
	*table = (struct simple_table){
		.head = { .size = sizeof(table->head), .file = file },
		.rows = { { 0, 0 }, { function.start, 1 }, { function.end, 0 } },
		.rules = { { .kind = STACKWELL_RULE_FRAME_POINTER }, { .kind = kind } },
	};
	table->head.nr_rows = COUNT_OF(table->rows);
	table->head.nr_rules = COUNT_OF(table->rules);
	table->head.rows = (uintptr_t)table->rows;
	table->head.rules = (uintptr_t)table->rules;
}

static __s32 random_offset(u64 *seed)
{
	if (!random_below(seed, 8))
		return (__s32)random_next(seed);
	return 8 * ((__s32)random_below(seed, 16) - 6);
}

struct stackwell_rule random_rule(u64 *seed)
{
	struct stackwell_rule rule = { .kind = random_below(seed, STACKWELL_RULE_COUNT) };

	rule.cfa_register = random_below(seed, random_below(seed, 2) ? 8 : STACKWELL_NR_REGISTERS);
	rule.other_register = random_below(seed, STACKWELL_NR_REGISTERS);
	rule.addend = (__s16)random_offset(seed);
	rule.cfa_offset = random_offset(seed);
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		rule.saved[i] = random_below(seed, STACKWELL_SAVED_COUNT);
		rule.where[i] = rule.saved[i] == STACKWELL_SAVED_IN_REGISTER ?
					(__s32)random_below(seed, STACKWELL_NR_REGISTERS) :
					random_offset(seed);
	}
	return rule;
}

int table_load(const struct sampler *sampler, const struct stackwell_table *table)
{
	return ioctl(sampler->fd, STACKWELL_IOC_LOAD_TABLE, table);
}

// SPDX-License-Identifier: GPL-2.0
#include "unwind/jit_tables.h"

#include "unwind/cfi.h"

#define MAX_LOAD_SIZE (16U << 20)
#define MAX_KEPT_BYTES (64U << 20)
#define CFI_BUDGET (4ULL << 20)
#define PAGE_BITS 12
/* The entries are written as if they followed the code, at a multiple of this from its start. */
#define ENTRIES_ALIGNMENT 8

/* At most TABLE_SPAN bytes of a load. A table follows it, unless @table_bytes is 0. */
struct jit_part {
	struct jit_load load;
	u64 table_bytes; /* with padding */
};

/* One page's parts, from the latest. */
struct jit_link {
	u32 part; /* its place in the compiled bytes */
	u32 earlier; /* as in latest_by_page */
};

static u64 aligned(u64 size)
{
	return (size + ENTRIES_ALIGNMENT - 1) & -(u64)ENTRIES_ALIGNMENT;
}

static struct table *compile_part(const struct machine *machine, struct frame_section *section,
				  const struct jit_load *load, u64 start, u64 *budget)
{
	struct canvas *canvas = canvas_create();
	struct cfi_painter painter;
	struct fde_range fde;

	canvas->start = start;
	canvas->end = MIN(start + TABLE_SPAN, load->start + load->size);
	cfi_painter_init(&painter, machine->isa, section);
	for (u64 offset = 0; offset < section->entries.size;) {
		if (!frame_section_read_fde(section, &offset, &fde))
			continue;
		/*
		 * Runtimes disagree on where the entries lie, but one of the load's size is for it.
		 */
		if (aligned(fde.end - fde.start) == aligned(load->size)) {
			fde.end += load->start - fde.start;
			fde.start = load->start;
		}
		if (fde.start >= load->start && fde.start < canvas->end && fde.end > start)
			cfi_paint(&painter, machine, &fde, MAX(fde.start, start),
				  MIN(fde.end, canvas->end), canvas, budget);
	}
	return canvas_finish(canvas);
}

static bool lacks_frame_pointer(const struct table *table, const struct isa *isa)
{
	bool has_rule = false;

	for (u32 i = 0; i < table->nr_rules; i++) {
		if (table->rules[i].kind != STACKWELL_RULE_OFFSET)
			continue;
		if (table->rules[i].cfa_register == isa->fp)
			return false;
		has_rule = true;
	}
	return has_rule;
}

bool jit_tables_compile(struct buffer *compiled, unsigned int isa, const struct jit_load *load,
			struct cursor entries)
{
	static const u8 padding[ENTRIES_ALIGNMENT];
	const struct machine *machine = machine_by_isa(isa);
	struct frame_section section = { EH_FRAME, .address = load->start + aligned(load->size),
					 .entries = entries };
	u64 budget = CFI_BUDGET;
	bool is_frameless = false;

	if (!machine || load->size > MAX_LOAD_SIZE || load->start >> 63)
		return false;
	section.address_size = machine->isa->word;
	*vector_push(&section.code.list) = (struct code_segment){ .size = UINT64_MAX };
	for (u64 done = 0; done < load->size && compiled->count <= MAX_KEPT_BYTES;
	     done += TABLE_SPAN) {
		AUTO_FREE struct table *table =
			entries.size ?
				compile_part(machine, &section, load, load->start + done, &budget) :
				NULL;
		size_t size = table ? table_size(table->nr_rows, table->nr_rules) : 0;
		const struct jit_part part = { { load->start + done,
						 MIN(load->size - done, TABLE_SPAN), load->time },
					       aligned(size) };

		put_bytes(compiled, &part, sizeof(part));
		if (!table)
			continue;
		put_bytes(compiled, table, size);
		put_bytes(compiled, padding, aligned(size) - size);
		is_frameless |= lacks_frame_pointer(table, machine->isa);
	}
	frame_section_deinit(&section);
	return is_frameless;
}

static const struct jit_part *part_at(const struct jit_tables *tables, size_t place)
{
	return (const struct jit_part *)(tables->compiled.items + place);
}

void jit_tables_add(struct jit_tables *tables, const struct buffer *compiled)
{
	size_t place = tables->compiled.count;

	if (!compiled->count || tables->is_full)
		return;
	put_bytes(&tables->compiled, compiled->items, compiled->count);
	while (place < tables->compiled.count) {
		const struct jit_part *part = part_at(tables, place);

		/* What is left out could replace any of the others. */
		if (tables->compiled.count + tables->links.count * sizeof(*part) > MAX_KEPT_BYTES) {
			jit_tables_free(tables);
			tables->is_full = true;
			return;
		}
		for (u64 page = part->load.start >> PAGE_BITS;
		     page << PAGE_BITS < part->load.start + part->load.size; page++) {
			u32 *latest = map_slot(&tables->latest_by_page, page, 0);

			*vector_push(&tables->links) = (struct jit_link){ place, *latest };
			*latest = tables->links.count;
		}
		place += sizeof(*part) + part->table_bytes;
	}
}

const struct stackwell_rule *jit_tables_find(const struct jit_tables *tables, u64 address, u64 time)
{
	for (u32 number = map_get(&tables->latest_by_page, address >> PAGE_BITS, 0); number;
	     number = tables->links.items[number - 1].earlier) {
		const struct jit_part *part = part_at(tables, tables->links.items[number - 1].part);
		const struct stackwell_rule *rule;

		if (address - part->load.start >= part->load.size || part->load.time > time)
			continue;
		if (!part->table_bytes)
			return NULL;
		rule = table_lookup((const struct table *)(part + 1), address - part->load.start);
		return rule->kind == STACKWELL_RULE_NONE ? NULL : rule;
	}
	return NULL;
}

void jit_tables_free(struct jit_tables *tables)
{
	vector_free(&tables->compiled);
	vector_free(&tables->links);
	map_free(&tables->latest_by_page);
}

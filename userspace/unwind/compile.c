// SPDX-License-Identifier: GPL-2.0
#include "unwind/compile.h"

#include <string.h>
#include <unistd.h>

#include "base/sort.h"
#include "elf/debug_file.h"
#include "elf/fde_ranges.h"
#include "elf/file.h"
#include "unwind/cfi.h"
#include "unwind/go.h"
#include "unwind/idioms.h"
#include "unwind/v8_builtins.h"

/* How far before and after a table its code is looked at, for functions that cross its edges. */
#define CODE_MARGIN (16ULL << 10)
#define WIDEST_MARGIN (256ULL << 10)
/* More than functions are padded with. */
#define BLANK_BYTES 128
/* For cfi_paint(), per table: about a second, which only a crafted file comes near. */
#define CFI_BUDGET (256ULL << 20)

/* An executable section, or a segment if the file has no sections. */
struct region {
	u64 offset;
	u64 size;
	u64 address;
	bool stubs; /* a procedure linkage table */
};

/* A section of call frame information, and its functions around the table being compiled. */
struct cfi_section {
	struct frame_section section;
	struct fde_ranges functions;
	struct cfi_painter painter;
};

struct open_file {
	int fd; /* or -1 */
	Elf *elf; /* or NULL */
	struct cursor bytes; /* all of them, or none */
};

struct compiler {
	struct open_file file;
	struct open_file debug;
	/* Of those two files. The first that describes an address wins. */
	VECTOR(struct cfi_section) sections;
	char *path;
	const struct machine *machine; /* NULL: nothing is known of the file */
	u64 entry;
	VECTOR(struct region) regions; /* sorted; none empty, none overlapping */
	u64 stubs_start;
	u64 stubs_end;
	struct go_table go; /* with a count of 0 in other programs */
	struct v8_builtins builtins;
	struct spans functions; /* in the last table */
	bool knows_language;
	bool has_found_sections;
	bool may_have_idioms; /* of any kind, even where call frame information is not suspect */
	bool has_glibc_idioms; /* likewise, but only those */
};

/* The work on one region's part of a table. */
struct job {
	struct compiler *compiler;
	struct canvas *canvas;
	const struct region *region;
	struct code_bytes code;
	u64 budget;
	bool is_covered; /* the sections have their functions around it */
};

static bool names_stubs(const char *name)
{
	return name &&
	       (!strcmp(name, ".plt") || !strcmp(name, ".iplt") || !strcmp(name, ".plt.got") ||
		!strcmp(name, ".plt.sec") || !strcmp(name, ".MIPS.stubs"));
}

/* Sections come first because many linkers put read-only data in the executable segment. */
static void list_regions(struct compiler *compiler, Elf *elf)
{
	AUTO_FREE struct code_segments segments = { 0 };
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_type != SHT_NOBITS)
			*vector_push(&compiler->regions) = (struct region){
				header.sh_offset, header.sh_size, header.sh_addr,
				names_stubs(elf_strptr(elf, names, header.sh_name))
			};
	}
	if (!compiler->regions.count)
		elf_file_code_segments(elf, &segments);
	for (size_t i = 0; i < segments.list.count; i++) {
		const struct code_segment *segment = &segments.list.items[i];

		*vector_push(&compiler->regions) =
			(struct region){ segment->offset, segment->size, segment->address, false };
	}
}

static void keep_sound_regions(struct compiler *compiler, u64 file_size)
{
	u64 end = 0;
	size_t kept = 0;

	sort_by_address(compiler->regions.items, compiler->regions.count, sizeof(struct region));
	for (size_t i = 0; i < compiler->regions.count; i++) {
		struct region region = compiler->regions.items[i];

		if (!region.size || region.offset < end || region.offset >= file_size ||
		    region.address >> 63)
			continue;
		region.size = MIN(region.size, file_size - region.offset);
		end = region.offset + region.size;
		compiler->regions.items[kept++] = region;
		if (region.stubs && !compiler->stubs_end)
			compiler->stubs_start = region.address;
		if (region.stubs)
			compiler->stubs_end = region.address + region.size;
	}
	compiler->regions.count = kept;
}

/* Copying what a table needs would take a quarter of the time. */
static struct open_file open_file(int fd)
{
	struct open_file file = { .fd = fd, .elf = elf_file_begin(fd) };

	if (file.elf)
		file.bytes = elf_file_map_bytes(fd);
	return file;
}

struct compiler *compiler_open(int fd, const char *path)
{
	struct compiler *compiler = xcalloc(1, sizeof(*compiler));
	GElf_Ehdr header;

	compiler->file = open_file(fd);
	compiler->debug.fd = -1;
	compiler->path = xstrdup(path ? path : "");
	if (!gelf_getehdr(compiler->file.elf, &header))
		return compiler;
	compiler->machine = machine_of_file(compiler->file.elf);
	compiler->entry = header.e_entry;
	if (compiler->machine) {
		compiler->entry &= ~(u64)compiler->machine->isa->encoding_bit;
		list_regions(compiler, compiler->file.elf);
		keep_sound_regions(compiler, compiler->file.bytes.size);
	}
	return compiler;
}

static void close_file(const struct open_file *file)
{
	elf_end(file->elf);
	elf_file_unmap_bytes(file->bytes);
	if (file->fd >= 0)
		close(file->fd);
}

void compiler_close(struct compiler *compiler)
{
	if (!compiler)
		return;
	for (size_t i = 0; i < compiler->sections.count; i++) {
		frame_section_deinit(&compiler->sections.items[i].section);
		vector_free(&compiler->sections.items[i].functions.list);
	}
	vector_free(&compiler->sections);
	close_file(&compiler->file);
	close_file(&compiler->debug);
	vector_free(&compiler->regions);
	vector_free(&compiler->builtins.list);
	vector_free(&compiler->functions.list);
	free(compiler->path);
	free(compiler);
}

/* The index of the first region that ends after @offset, or the count. */
static size_t search_regions(const struct compiler *compiler, u64 offset)
{
	const struct region *regions = compiler->regions.items;
	size_t begun =
		count_up_to_address(regions, compiler->regions.count, sizeof(*regions), offset);

	return begun && offset - regions[begun - 1].offset < regions[begun - 1].size ? begun - 1 :
										       begun;
}

bool compiler_next_table(const struct compiler *compiler, u32 *index)
{
	size_t next = search_regions(compiler, (u64)*index << STACKWELL_TABLE_SHIFT);

	if (next == compiler->regions.count)
		return false;
	*index = MAX(*index, compiler->regions.items[next].offset >> STACKWELL_TABLE_SHIFT);
	return true;
}

static void add_sections(struct compiler *compiler, const struct open_file *file)
{
	for (int kind = 0; file->elf && kind < NR_FRAME_SECTION_KINDS; kind++) {
		struct frame_section section;

		frame_section_init(&section, kind, file->elf, file->bytes);
		if (section.entries.size)
			*vector_push(&compiler->sections) =
				(struct cfi_section){ .section = section };
		else
			frame_section_deinit(&section);
	}
}

/* elf_strptr() would read all the dynamic strings, of which a compiler has megabytes. */
static bool names_glibc(const struct open_file *file, GElf_Sxword tag)
{
	static const char glibc[] = "libc.so.6";
	Elf *elf = file->elf;
	GElf_Shdr header, strings;
	Elf_Data *dynamic = elf_file_data(elf_file_section_of_type(elf, SHT_DYNAMIC, &header));
	GElf_Dyn entry;

	if (!dynamic || !gelf_getshdr(elf_getscn(elf, header.sh_link), &strings))
		return false;
	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++) {
		struct cursor name;

		if (entry.d_tag != tag)
			continue;
		name = elf_file_part(elf, file->bytes, strings.sh_offset + entry.d_un.d_val,
				     sizeof(glibc));
		if (name.size == sizeof(glibc) && !memcmp(name.bytes, glibc, sizeof(glibc)))
			return true;
	}
	return false;
}

static void find_language(struct compiler *compiler)
{
	const struct open_file *file = &compiler->file;

	if (compiler->knows_language)
		return;
	compiler->knows_language = true;
	if (!go_table_open(&compiler->go, file->elf, file->bytes))
		compiler->go.count = 0;
	compiler->has_glibc_idioms =
		compiler->machine->nr_glibc_idioms && names_glibc(file, DT_SONAME);
	/* A file that needs glibc leaves threads, signals and contexts to it. */
	compiler->may_have_idioms =
		compiler->go.count || !(compiler->has_glibc_idioms || names_glibc(file, DT_NEEDED));
}

/* The sections are found when first needed: Go's are compressed, and mostly say no more. */
static void cover_sections(struct job *job)
{
	struct compiler *compiler = job->compiler;

	if (!compiler->has_found_sections) {
		compiler->debug =
			open_file(debug_file_open_local(compiler->file.elf, compiler->path));
		add_sections(compiler, &compiler->file);
		add_sections(compiler, &compiler->debug);
	}
	compiler->has_found_sections = true;
	for (size_t i = 0; !job->is_covered && i < compiler->sections.count; i++) {
		struct cfi_section *cfi = &compiler->sections.items[i];

		cfi_painter_init(&cfi->painter, compiler->machine->isa, &cfi->section);
		fde_ranges_cover(&cfi->functions, &cfi->section, job->canvas->start,
				 job->canvas->end);
	}
	job->is_covered = true;
}

/* They are megabytes in a row, so most files' symbols need not be looked at. */
static void paint_builtins(struct job *job, const struct code_bytes *gap)
{
	struct compiler *compiler = job->compiler;

	if (compiler->machine == &machine_x86_64 && gap->end - gap->start >= CODE_MARGIN)
		v8_builtins_paint(&compiler->builtins, compiler->file.elf, &job->canvas->region,
				  gap, job->canvas);
}

/* Whether code with no rule begins at @address. */
static bool is_blank(const struct job *job, u64 address)
{
	const struct machine *machine = job->compiler->machine;
	struct code_bytes around =
		code_bytes_between(&job->code, address - MIN(address, 2ULL * BLANK_BYTES),
				   address + 2ULL * BLANK_BYTES);

	for (u64 i = 0; i < BLANK_BYTES; i += BLANK_BYTES / 4) {
		if (canvas_rule_at(job->canvas, address + i).kind != STACKWELL_RULE_NONE)
			return false;
	}
	return machine->is_code(machine->isa, &around);
}

static struct code_bytes code_near(const struct canvas *canvas, const struct code_bytes *code,
				   u64 margin)
{
	return code_bytes_between(code, canvas->start - MIN(canvas->start, margin),
				  canvas->end + margin);
}

/* Where the table's edge stays blank, a function may reach past the margin, so that grows. */
static void paint_gap(struct job *job, const struct code_bytes *gap)
{
	const struct machine *machine = job->compiler->machine;
	struct canvas *canvas = job->canvas;

	for (u64 margin = CODE_MARGIN;; margin *= 4) {
		struct code_bytes near = code_near(canvas, gap, margin);

		machine->paint_gap(machine->isa, &near, canvas);
		paint_builtins(job, &near);
		if (!machine->is_code || margin >= WIDEST_MARGIN ||
		    !((near.start > gap->start && is_blank(job, canvas->start)) ||
		      (near.end < gap->end && is_blank(job, canvas->end - BLANK_BYTES))))
			return;
	}
}

static void paint_undescribed(struct job *job, u64 start, u64 end)
{
	const struct machine *machine = job->compiler->machine;
	struct code_bytes gap = code_bytes_between(&job->code, start, end);
	u64 entry = job->compiler->entry;

	if (gap.end <= job->canvas->start || gap.start >= job->canvas->end ||
	    (machine->is_padding && machine->is_padding(&gap)))
		return;
	if (job->region->stubs && machine->paint_stubs)
		machine->paint_stubs(machine->isa, &gap, gap.start == job->region->address,
				     job->canvas);
	else if (machine->paint_gap)
		paint_gap(job, &gap);
	if (!job->compiler->may_have_idioms && !job->region->stubs)
		idioms_paint(machine, 0, &gap, job->canvas);
	if (entry >= gap.start && entry < gap.end && machine->entry_size) {
		gap = code_bytes_between(&gap, entry, gap.end);
		canvas_paint_kind(job->canvas, entry, entry + machine->entry_size(machine, &gap),
				  STACKWELL_RULE_OUTERMOST);
	}
}

static void paint_function(struct job *job, struct cfi_section *cfi,
			   const struct fde_range *function, u64 start, u64 end)
{
	const struct machine *machine = job->compiler->machine;
	struct code_bytes code = code_bytes_between(&job->code, start, end);
	unsigned int suspicions;

	if (end <= job->canvas->start || start >= job->canvas->end)
		return;
	spans_add(&job->compiler->functions, function->start, function->end - function->start, 0);
	/* Hand-written code has empty entries (glibc's 32-bit memcpy) and wrong ones (strchr). */
	suspicions =
		cfi_paint(&cfi->painter, machine, function, start, end, job->canvas, &job->budget);
	if (machine->suspect_code)
		suspicions |= machine->suspect_code(&code, job->canvas);
	if (suspicions & SUSPECT_IDIOM)
		idioms_paint(machine, 0, &code, job->canvas);
	else if (suspicions && machine->correct_entry)
		machine->correct_entry(machine->isa, &code, suspicions, job->canvas);
}

/* Paints the functions that section @number describes, and leaves the code between to the next. */
static void paint_from(struct job *job, size_t number, u64 start, u64 end)
{
	const struct fde_ranges *functions;
	struct cfi_section *cfi;

	if (start >= end)
		return;
	if (number == job->compiler->sections.count) {
		paint_undescribed(job, start, end);
		return;
	}
	cfi = &job->compiler->sections.items[number];
	functions = &cfi->functions;
	for (size_t i = fde_ranges_search(functions, start);
	     i < functions->list.count && functions->list.items[i].start < end; i++) {
		const struct fde_range *function = &functions->list.items[i];

		paint_from(job, number + 1, start, function->start);
		paint_function(job, cfi, function, MAX(function->start, start),
			       MIN(function->end, end));
		start = function->end;
	}
	paint_from(job, number + 1, start, end);
}

/* The number of the last Go function that begins at or before @address; or 0. */
static u64 search_go_functions(struct go_table go, u64 address)
{
	u64 number = 0;

	for (u64 count = go.count; count > 1; count -= count / 2) {
		if (go_table_start(&go, number + count / 2) <= address)
			number += count / 2;
	}
	return number;
}

/* Paints code that Go's table, if there is one, does not describe. */
static void paint_beside_go(struct job *job, u64 start, u64 end)
{
	const struct machine *machine = job->compiler->machine;
	struct code_bytes gap = code_bytes_between(&job->code, start, end);

	if (start >= end ||
	    (job->compiler->go.count && machine->is_padding && machine->is_padding(&gap)))
		return;
	cover_sections(job);
	paint_from(job, 0, start, end);
}

/* Go's own table comes first: its call frame information omits switches of stack. */
static void paint_code(struct job *job, u64 start, u64 end)
{
	struct compiler *compiler = job->compiler;
	struct go_table *go = &compiler->go;
	struct go_function function;
	u64 painted;

	for (u64 i = search_go_functions(*go, start);
	     i < go->count && go_table_function(go, i, &function) && function.start < end &&
	     function.start < function.end;
	     i++) {
		if (!go_describes(&function))
			continue;
		paint_beside_go(job, start, function.start);
		painted =
			go_paint(go, compiler->machine->isa, &function, job->canvas, &job->budget);
		start = MAX(start, painted);
	}
	paint_beside_go(job, start, end);
}

static void paint_region(struct job *job, u64 table_offset)
{
	const struct machine *machine = job->compiler->machine;
	const struct region *region = job->region;
	u64 shift = region->address - region->offset, region_end = region->offset + region->size;
	u64 first = MAX(region->offset, table_offset);
	u64 last = MIN(region_end, table_offset + TABLE_SPAN);
	struct code_bytes near;

	job->canvas->start = first + shift;
	job->canvas->end = last + shift;
	job->canvas->offset = first - table_offset;
	job->canvas->region =
		(struct code_bytes){ region->address, region->address + region->size,
				     job->compiler->file.bytes.bytes + region->offset };
	near = code_near(job->canvas, &job->canvas->region, CODE_MARGIN);
	job->code = job->compiler->go.count ?
			    near :
			    code_near(job->canvas, &job->canvas->region, WIDEST_MARGIN);
	paint_code(job, job->code.start, job->code.end);
	/* A return address that is the region's first is looked up one byte before it. */
	if (job->canvas->offset && job->canvas->start) {
		job->canvas->offset--;
		job->canvas->start--;
	}
	if (job->compiler->may_have_idioms ||
	    job->compiler->entry - near.start < near.end - near.start)
		idioms_paint(machine, 0, &near, job->canvas);
	else if (job->compiler->has_glibc_idioms)
		idioms_paint(machine, machine->nr_glibc_idioms, &near, job->canvas);
}

static void describe_file(const struct compiler *compiler, struct canvas *canvas)
{
	canvas->elf = compiler->file.elf;
	canvas->file = compiler->file.bytes;
	canvas->stubs_start = compiler->stubs_start;
	canvas->stubs_end = compiler->stubs_end;
}

struct table *compiler_table(struct compiler *compiler, u32 index)
{
	struct job job = { .compiler = compiler, .canvas = canvas_create(), .budget = CFI_BUDGET };
	u64 offset = (u64)index << STACKWELL_TABLE_SHIFT;

	compiler->functions.list.count = 0;
	describe_file(compiler, job.canvas);
	for (size_t i = search_regions(compiler, offset);
	     i < compiler->regions.count && compiler->regions.items[i].offset < offset + TABLE_SPAN;
	     i++) {
		find_language(compiler);
		job.region = &compiler->regions.items[i];
		job.is_covered = false;
		paint_region(&job, offset);
	}
	return canvas_finish(job.canvas);
}

struct spans compiler_take_functions(struct compiler *compiler)
{
	struct spans functions = compiler->functions;

	compiler->functions = (struct spans){ 0 };
	spans_flatten(&functions);
	return functions;
}

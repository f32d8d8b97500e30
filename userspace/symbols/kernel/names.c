// SPDX-License-Identifier: GPL-2.0
/*
 * Reading kallsyms takes long, so it is done again only when a sample lies in code that has come
 * since, and that the kernel has not announced. Whether any has come is asked of the lists of
 * modules and BPF programs.
 */
#include "symbols/kernel/names.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/message.h"
#include "base/safe_open.h"
#include "base/system_file.h"
#include "base/text.h"
#include "symbols/file_symbols.h"
#include "symbols/kernel/code.h"
#include "symbols/kernel/history.h"
#include "symbols/kernel/kallsyms.h"

#define SHARE_OF_CHECKS 200
#define SHARE_OF_RELOADS 20
#define CHECK_INTERVAL_NS (20 * NSEC_PER_MSEC)
#define RELOAD_CREDIT_NS (120 * NSEC_PER_SEC)
/* Samples are named some time after they were taken, when their code may be gone. */
#define AFTERLIFE_NS (2 * NSEC_PER_SEC)

struct kernel_names {
	const char *kallsyms_path;
	const char *vmlinux_path;
	bool is_loaded;
	bool follows_changes;
	struct kallsyms kallsyms;
	u64 slide; /* from the addresses of the image's symbols to the running kernel's */
	struct symbol_table vmlinux;
	u64 vmlinux_slide;
	struct object image;

	struct kernel_history history;
	struct kernel_code listed; /* when the symbols were read */
	struct kernel_code present;
	u64 checked_at;
	u64 changed_at; /* when @present first differed from @listed */
	u64 reloaded_at;
	struct pacer checks;
	struct pacer reloads;

	VECTOR(struct object *) parts;
	struct map parts_by_identity;
	struct map parts_by_symbol; /* until the next reload */
};

static void set_build_id(struct object *object, const char *notes)
{
	struct build_id id = build_id_from_notes(notes);

	memcpy(object->build_id, id.bytes, id.size);
	object->build_id_size = id.size;
}

struct kernel_names *kernel_names_create(const char *kallsyms, const char *vmlinux)
{
	struct kernel_names *names = xcalloc(1, sizeof(*names));

	names->kallsyms_path = kallsyms;
	names->vmlinux_path = vmlinux;
	names->image = (struct object){ .kind = OBJECT_KERNEL, .path = KERNEL_OBJECT_NAME };
	set_build_id(&names->image, "/sys/kernel/notes");
	return names;
}

/* The code is listed first: what comes before its symbols are read is then found to be new. */
static void read_symbols(struct kernel_names *names, unsigned int parts)
{
	kernel_code_refresh(&names->present);
	names->checked_at = names->reloaded_at = now_ns();
	names->changed_at = 0;
	kallsyms_read(&names->kallsyms, LIVE_KALLSYMS, parts);
	kernel_code_trim(&names->present, &names->kallsyms.added.code.spans);
	names->listed.pieces.count = 0;
	for (size_t i = 0; i < names->present.pieces.count; i++)
		*vector_push(&names->listed.pieces) = names->present.pieces.items[i];
	names->listed.signature = names->present.signature;
	names->listed.module_signature = names->present.module_signature;
}

static u64 size_of(const struct address_range *range)
{
	return range->end - range->start;
}

/* A copy may be from another boot, when the image lay elsewhere; the live list says where. */
static void use_copy(struct kernel_names *names)
{
	struct kallsyms *live = &names->kallsyms, copy = { 0 };
	const char *path = names->kallsyms_path;

	if (!kallsyms_read(&copy, path, KALLSYMS_IMAGE | KALLSYMS_ADDED)) {
		warning("cannot read %s: %s", path, strerror(errno));
	} else if (!copy.image.code.spans.list.count) {
		warning("ignoring %s: it has no addresses; copy %s as root", path, LIVE_KALLSYMS);
	} else if (live->text.start ? size_of(&copy.text) != size_of(&live->text) :
				      live->digest && copy.digest != live->digest) {
		warning("ignoring %s: it is another kernel's", path);
	} else if (!live->text.start) {
		struct kallsyms hidden = *live;

		*live = copy;
		copy = hidden;
	} else {
		struct kernel_symbols replaced = live->image;

		live->image = copy.image;
		copy.image = replaced;
		names->slide = live->text.start - copy.text.start;
	}
	kallsyms_free(&copy);
}

static void use_vmlinux(struct kernel_names *names)
{
	const struct object *image = &names->image;
	struct build_id running = build_id_from(image->build_id, image->build_id_size), id;
	const char *path = names->vmlinux_path;
	AUTO_CLOSE int fd = safe_open(AT_FDCWD, path, true);
	Elf *elf = elf_file_begin(fd);
	GElf_Sym text;

	if (!elf || !elf_symbols_lookup(elf, "_stext", &text)) {
		warning("ignoring %s: %s", path,
			fd < 0 ? strerror(errno) : "it is not an ELF kernel image with symbols");
	} else if (id = elf_file_build_id(elf), !build_id_equal(&id, &running)) {
		warning("ignoring %s: its build-id is not the running kernel's", path);
	} else if (image->base) {
		elf_symbols_read(&names->vmlinux, NULL, cursor_over(NULL, 0), elf);
		symbol_table_trim(&names->vmlinux);
		names->vmlinux_slide = image->base - text.st_value;
	}
	elf_end(elf);
}

static void warn_of_no_names(const struct kernel_names *names)
{
	u64 restriction = 0;

	system_file_number(&restriction, "/proc/sys/kernel/kptr_restrict");
	if (!names->kallsyms.is_hidden)
		warning("kernel frames will have no names: %s has none; " WITHOUT_KALLSYMS,
			LIVE_KALLSYMS);
	else if (restriction > 1)
		warning("kernel frames will have no names: %s hides its addresses; run 'sysctl kernel.kptr_restrict=1', or give --kallsyms",
			LIVE_KALLSYMS);
	else
		warning("kernel frames will have no names: %s hides its addresses from those without CAP_SYSLOG; run as root, or give --kallsyms",
			LIVE_KALLSYMS);
}

void kernel_names_load(struct kernel_names *names)
{
	struct object *image = &names->image;

	if (names->is_loaded)
		return;
	names->is_loaded = true;
	kernel_history_listen(&names->history);
	read_symbols(names, KALLSYMS_IMAGE | KALLSYMS_ADDED);
	names->follows_changes = names->kallsyms.text.start;
	/* What the administrator has hidden stays hidden. */
	if (!names->follows_changes)
		kernel_history_stop(&names->history);
	if (names->kallsyms_path)
		use_copy(names);
	image->base = names->kallsyms.text.start;
	image->has_names = names->kallsyms.image.code.spans.list.count;
	if (names->vmlinux_path)
		use_vmlinux(names);
	if (!image->has_names)
		warn_of_no_names(names);
}

void kernel_names_update(struct kernel_names *names)
{
	kernel_history_update(&names->history);
}

const struct object *kernel_names_image(struct kernel_names *names)
{
	return &names->image;
}

u64 kernel_names_hidden_digest(const struct kernel_names *names)
{
	return names->image.has_names ? 0 : names->kallsyms.digest;
}

static struct object *new_part(const char *owner, u64 base)
{
	struct object *part = xcalloc(1, sizeof(*part));
	AUTO_FREE char *notes = NULL;

	*part = (struct object){
		.kind = OBJECT_KERNEL,
		.path = xstrdup(owner),
		.base = base,
		.has_names = true,
	};
	if (owner[0] != '[')
		return part;
	notes = xasprintf("/sys/module/%.*s/notes/.note.gnu.build-id",
			  (int)strcspn(owner + 1, "]/"), owner + 1);
	set_build_id(part, notes);
	return part;
}

/* Returns its number, from 1. @owner is a module's "[name]", or the name of a lone function. */
static u32 part_number(struct kernel_names *names, const char *owner, u64 base, u64 identity)
{
	u32 *number = map_slot(&names->parts_by_identity, hash_text(owner, identity), 0);

	if (!*number) {
		*vector_push(&names->parts) = new_part(owner, base);
		*number = names->parts.count;
	}
	return *number;
}

/* Where the module that has the variable @span was loaded, or 0. */
static u64 base_of_variable(const struct kernel_names *names, const struct span *span)
{
	const struct spans *code = &names->kallsyms.added.code.spans;

	for (size_t i = 0; i < code->list.count; i++) {
		if (code->list.items[i].owner == span->owner)
			return kernel_code_find(&names->listed, code->list.items[i].start).start;
	}
	return 0;
}

static const struct object *part_of(struct kernel_names *names, const struct span *span,
				    bool is_code)
{
	const struct symbol_table *code = &names->kallsyms.added.code;
	u32 *number = map_slot(&names->parts_by_symbol, span->start, is_code);

	if (!*number) {
		struct code_piece piece = kernel_code_find(&names->listed, span->start);
		const char *owner = code->names.items + span->owner;
		u64 base = is_code ? piece.start : base_of_variable(names, span);
		u64 identity = is_code ? piece.identity : base;

		/* Other code at the same address must be another object, to have another name. */
		if (is_code && !strcmp(owner, BPF_OWNER)) {
			owner = code->names.items + span->value;
			base = identity = span->start;
		}
		*number = part_number(names, owner, base, identity);
	}
	return names->parts.items[*number - 1];
}

/* The symbol that was listed for @address, outside the image. */
static const struct span *listed_symbol(const struct kernel_names *names, u64 address)
{
	const struct span *span = spans_find(&names->kallsyms.added.code.spans, address);
	struct code_piece piece = { 0 };

	if (span)
		piece = kernel_code_find(&names->listed, span->start);
	return piece.size && address - piece.start >= piece.size ? NULL : span;
}

static void check_for_changes(struct kernel_names *names, u64 now, bool is_urgent)
{
	u64 began;

	if (now - names->checked_at < CHECK_INTERVAL_NS ||
	    !pacer_allows(&names->checks, is_urgent ? 10 * NSEC_PER_SEC : 0))
		return;
	began = own_cpu_ns();
	kernel_code_refresh(&names->present);
	pacer_charge(&names->checks, own_cpu_ns() - began, SHARE_OF_CHECKS);
	names->checked_at = now;
	if (!names->changed_at && names->present.signature != names->listed.signature)
		names->changed_at = now;
}

/* Reads the symbols outside the image again. Returns false if the pacer forbids it. */
static bool reload(struct kernel_names *names, u64 credit_ns)
{
	u64 began;

	if (!pacer_allows(&names->reloads, credit_ns))
		return false;
	began = own_cpu_ns();
	read_symbols(names, KALLSYMS_ADDED);
	map_clear(&names->parts_by_symbol);
	pacer_charge(&names->reloads, own_cpu_ns() - began, SHARE_OF_RELOADS);
	return true;
}

static const struct span *current_symbol(struct kernel_names *names, u64 address)
{
	const struct span *span = listed_symbol(names, address);
	u64 now, listed, present;

	if (!names->follows_changes)
		return span;
	now = now_ns();
	check_for_changes(names, now, !span || span->size == UNBOUNDED_SYMBOL_SIZE);
	listed = kernel_code_find(&names->listed, address).identity;
	present = kernel_code_find(&names->present, address).identity;
	if (present && present != listed)
		return reload(names, RELOAD_CREDIT_NS) ? listed_symbol(names, address) : NULL;
	if (listed && !present && now - names->changed_at > AFTERLIFE_NS)
		span = NULL;
	/* Trampolines are in no list but kallsyms. Some code is not even there, so ask seldom. */
	if (!span && now - names->reloaded_at > (names->changed_at ? 0 : 5 * NSEC_PER_SEC) &&
	    reload(names, 0))
		return listed_symbol(names, address);
	return span;
}

static bool image_symbol(const struct kernel_names *names, u64 address, struct symbol *symbol)
{
	u64 slide = names->vmlinux_slide;

	if (!symbol_table_find(&names->vmlinux, address - slide, symbol) || !symbol->name) {
		slide = names->slide;
		if (!symbol_table_find(&names->kallsyms.image.code, address - slide, symbol))
			return false;
	}
	symbol->start += slide;
	return true;
}

bool kernel_names_is_fixed(const struct kernel_names *names, u64 address)
{
	return range_has(&names->kallsyms.text, address) ||
	       (names->is_loaded && !names->follows_changes);
}

bool kernel_names_is_return_hook(struct kernel_names *names, u64 address)
{
	struct symbol symbol;

	kernel_names_load(names);
	/* On arm, the module adds 1 to the return address that leads out of a system call. */
	return image_symbol(names, address, &symbol) && address - symbol.start <= 1 &&
	       symbol.name &&
	       (strstr(symbol.name, "kretprobe_trampoline") ||
		!strcmp(symbol.name, "arch_rethook_trampoline") ||
		!strcmp(symbol.name, "return_to_handler"));
}

const struct object *kernel_names_part(struct kernel_names *names, u64 address, u64 time)
{
	const struct spans *image = &names->kallsyms.image.code.spans;
	const struct announcement *code;
	const struct span *span;

	if (range_has(&names->kallsyms.text, address))
		return &names->image;
	kernel_names_load(names);
	if (image->list.count && address - names->slide >= image->list.items[0].start &&
	    address - names->slide < span_end(&image->list.items[image->list.count - 1]))
		return &names->image;
	code = kernel_history_find(&names->history, address, time);
	if (code) {
		u32 number = part_number(names, code->name, code->start, code->start);

		return names->parts.items[number - 1];
	}
	span = current_symbol(names, address);
	return span ? part_of(names, span, true) : &names->image;
}

bool kernel_names_function(struct kernel_names *names, const struct object *part, u64 address,
			   struct function_name *function)
{
	const struct kallsyms *kallsyms = &names->kallsyms;
	struct symbol symbol;

	if (part->path[0] != '[')
		symbol = (struct symbol){ part->path, part->base };
	else if (part == &names->image ?
			 !image_symbol(names, address, &symbol) :
			 !symbol_table_find(&kallsyms->added.code, address, &symbol))
		return false;
	*function = (struct function_name){
		.name = symbol.name,
		.start = symbol.start,
		.is_locking = range_has(&kallsyms->lock_text, address) ||
			      range_has(&kallsyms->scheduler_text, address),
	};
	return true;
}

const struct object *kernel_names_variable(struct kernel_names *names, u64 address,
					   struct function_name *variable)
{
	const struct symbol_table *data = &names->kallsyms.added.data;
	const struct span *span;
	struct symbol symbol;

	kernel_names_load(names);
	if (symbol_table_find(&names->kallsyms.image.data, address - names->slide, &symbol)) {
		*variable =
			(struct function_name){ symbol.name, symbol.start + names->slide, false };
		return &names->image;
	}
	if (names->follows_changes) {
		check_for_changes(names, now_ns(), false);
		if (names->present.module_signature != names->listed.module_signature &&
		    !reload(names, RELOAD_CREDIT_NS))
			return NULL;
	}
	span = spans_find(&data->spans, address);
	if (!span)
		return NULL;
	*variable = (struct function_name){ data->names.items + span->value, span->start, false };
	return part_of(names, span, false);
}

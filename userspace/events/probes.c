// SPDX-License-Identifier: GPL-2.0
#include "events/probes.h"

#include "base/map.h"
#include "base/message.h"
#include "base/text.h"
#include "elf/probe_sites.h"
#include "elf/symbol_section.h"
#include "events/dynamic_events.h"
#include "events/fields.h"
#include "events/probe_arguments.h"
#include "events/probe_files.h"
#include "symbols/demangle.h"

#define KERNEL_NAME "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:+"
/* The kernel takes tens of milliseconds to remove each. */
#define MAX_PLACES 256

static const struct probe_kind {
	const char *prefix;
	const char *syntax;
	const char *command; /* a kretprobe's number is the most calls that may be going on */
	bool is_return;
} kinds[] = {
	{ "kprobe:", "FUNCTION", "p", false },	       { "kretprobe:", "FUNCTION", "r4096", true },
	{ "uprobe:", "FILE:FUNCTION", "p", false },    { "uretprobe:", "FILE:FUNCTION", "r", true },
	{ "usdt:", "FILE:PROVIDER:NAME", "p", false },
};

struct probe {
	struct event *event;
	const struct probe_kind *kind;
	const char *what; /* the function, or PROVIDER:NAME */
	const struct probe_file *file; /* or NULL in the kernel */
	struct map offsets; /* that have been set */
	bool met_resolver;
};

static const struct probe_kind *kind_of(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (starts_with(text, kinds[i].prefix))
			return &kinds[i];
	}
	return NULL;
}

bool is_probe(const char *text)
{
	return kind_of(text);
}

/* Returns where the field is, to be freed, or NULL after saying why not. */
static char *find_field(const struct probe *probe, const char *name, const char *operands,
			int *size)
{
	const char *title = probe->event->name;
	unsigned int index = strlen(name) == 4 && starts_with(name, "arg") ? name[3] - '1' : -1;
	char *place;

	if (probe->kind->is_return ? strcmp(name, "retval") != 0 : index >= MAX_PROBE_ARGUMENTS) {
		fail("%s has no field '%s'; it has %s", title, name,
		     probe->kind->is_return ? "retval" : "arg1 to arg6");
		return NULL;
	}
	if (probe->kind->is_return || !probe->file)
		return xasprintf("$%s", name);
	place = operands ? usdt_argument(probe->file->elf, operands, index, size) :
			   function_argument(probe->file->elf, index);
	if (!place && operands)
		fail("%s has no %s that a probe can read; its arguments are '%s'", title, name,
		     operands);
	else if (!place)
		fail("%s: %s is of a machine whose arguments are unknown", title,
		     probe->file->path);
	return place;
}

/* A type that is chosen here stays, since all the places of a probe have to agree. */
static int add_field(const struct probe *probe, struct event_field *field, const char *operands,
		     struct buffer *line)
{
	int size = probe->file && gelf_getclass(probe->file->elf) == ELFCLASS32 ? -4 : -8;
	AUTO_FREE char *place = NULL;

	if (field->is_only_compared && field_is_of_every_event(field->name))
		return 0;
	place = find_field(probe, field->name, operands, &size);
	if (!place)
		return -1;
	if (!field->type)
		field->type = xasprintf("%c%d", size < 0 ? 's' : 'u', 8 * abs(size));
	text_printf(line, strstr(field->type, "string") ? " %s=+0(%s):%s" : " %s=%s:%s",
		    field->name, place, field->type);
	return 0;
}

static int add_place(const struct probe *probe, const char *place, const char *operands)
{
	struct event *event = probe->event;
	AUTO_FREE struct buffer line = { 0 };

	if (!event->tracepoint)
		event->tracepoint = dynamic_events_reserve(event->name);
	if (!event->tracepoint)
		return -1;
	text_printf(&line, "%s:%s %s", probe->kind->command, event->tracepoint, place);
	for (size_t i = 0; i < event->fields.count; i++) {
		if (add_field(probe, &event->fields.items[i], operands, &line))
			return -1;
	}
	return dynamic_events_define(event->name, text_string(&line));
}

/* The kernel is given the descriptor, so it finds this very file, whatever its name or mount. */
static int add_offset(struct probe *probe, u64 offset, u64 semaphore, const char *operands)
{
	u32 *is_set = map_slot(&probe->offsets, offset, probe->file->fd);
	AUTO_FREE struct buffer place = { 0 };

	if (*is_set)
		return 0;
	*is_set = true;
	if (probe->offsets.count > MAX_PLACES)
		return fail("%s is in over %d places; give one function's mangled name",
			    probe->event->name, MAX_PLACES);
	text_printf(&place, "/proc/self/fd/%d:0x%llx", probe->file->fd, offset);
	if (semaphore)
		text_printf(&place, "(0x%llx)", semaphore);
	return add_place(probe, text_string(&place), operands);
}

static int add_usdt_sites(struct probe *probe)
{
	AUTO_FREE usdt_sites sites = { 0 };

	usdt_sites_read(probe->file->elf, &sites);
	for (size_t i = 0; i < sites.count; i++) {
		const struct usdt_site *site = &sites.items[i];
		AUTO_FREE char *name = xasprintf("%s:%s", site->provider, site->name);

		if (!strcmp(name, probe->what) &&
		    add_offset(probe, site->offset, site->semaphore, site->arguments))
			return -1;
	}
	return 0;
}

/* A function's cold part demangles as the function does, but is jumped to and not called. */
static bool is_wanted(const char *symbol, const char *wanted)
{
	size_t length = strcspn(symbol, "@");
	AUTO_FREE char *plain = NULL;

	if (length == strlen(wanted) && starts_with(symbol, wanted))
		return true;
	if (starts_with(wanted, "_Z") || strstr(symbol, ".cold") || strstr(symbol, ".part"))
		return false;
	plain = demangle(symbol);
	return plain && !strcmp(plain, wanted);
}

static int add_functions(struct probe *probe, Elf *names, u32 table)
{
	struct symbol_section section = symbol_section_open(names, table);
	Elf *elf = probe->file->elf;

	for (int i = 1; i < section.count; i++) {
		GElf_Sym symbol;
		const char *name = symbol_section_get(&section, i, &symbol);
		u64 offset;

		if (!name || symbol.st_shndx == SHN_UNDEF || !is_wanted(name, probe->what))
			continue;
		probe->met_resolver |= GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
		if (elf_file_machine(elf) == EM_PPC64)
			symbol.st_value += PPC64_LOCAL_ENTRY_OFFSET(symbol.st_other);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    offset_of_address(elf, symbol.st_value, &offset) &&
		    add_offset(probe, offset, 0, NULL))
			return -1;
	}
	return 0;
}

static int add_file(struct probe *probe)
{
	size_t before = probe->offsets.count;
	Elf *elf = probe->file->elf, *debug;
	int result;

	if (starts_with(probe->event->name, "usdt:"))
		return add_usdt_sites(probe);
	if (probe->kind->is_return && is_go_program(elf))
		return fail(
			"%s would crash the program: Go moves its stacks, and a return probe changes them",
			probe->event->name);
	result = add_functions(probe, elf, SHT_SYMTAB) ?: add_functions(probe, elf, SHT_DYNSYM);
	if (result || probe->offsets.count > before)
		return result;
	debug = probe_file_open_debug(probe->file);
	result = debug ? add_functions(probe, debug, SHT_SYMTAB) : 0;
	elf_end(debug);
	return result;
}

static int explain_absence(const struct probe *probe, const char *path)
{
	const char *title = probe->event->name;

	if (starts_with(title, "usdt:"))
		return fail("%s has no probe %s; `stackwell list usdt:%s` shows those that it has",
			    path, probe->what, path);
	if (probe->met_resolver)
		return fail(
			"%s: that name only chooses one of several functions for this CPU; probe the one that a CPU profile shows",
			title);
	return fail(
		"%s has no function '%s': it may be inlined, or its name be in a debug file that is not installed",
		path, probe->what);
}

static int define_in_files(struct probe *probe, const char *name, const struct target *target)
{
	probe_files files = { 0 };
	int result = probe_files_find(&files, name, target);

	for (size_t i = 0; i < files.count && !result; i++) {
		probe->file = &files.items[i];
		result = add_file(probe);
	}
	/* An old version of memcpy is a plain function, and no new program calls it. */
	if (!result && (!probe->offsets.count || probe->met_resolver))
		result = explain_absence(probe, files.items[0].path);
	probe_files_close(&files);
	map_free(&probe->offsets);
	return result;
}

int probe_define(struct event *event, const struct target *target)
{
	struct probe probe = { event, .kind = kind_of(event->name) };
	AUTO_FREE char *copy = xstrdup(event->name + strlen(probe.kind->prefix));
	char *rest = copy;
	const char *file = *event->name == 'u' ? strsep(&rest, ":") : NULL;

	probe.what = rest;
	if (!rest || !*rest || (file ? !*file : rest[strspn(rest, KERNEL_NAME)]))
		return fail("event '%s': this kind of probe is %s%s", event->name,
			    probe.kind->prefix, probe.kind->syntax);
	if (!file)
		return add_place(&probe, rest, NULL);
	if (target->pids.count || target->tids.count)
		event->spec.flags |= STACKWELL_EVENT_PER_THREAD;
	return define_in_files(&probe, file, target);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * odd_code MODE SECONDS [FILE [OFFSET]]: runs code that is not where its ELF file would put it.
 *
 *   main; run; odd_entry; odd_leaf
 *
 * whole, part    this program's code, or a page of it, is moved to anonymous memory
 * library FILE   so is that of a library, which is this file built as one
 * other FILE     the same, but other code takes its place. Only on x86-64.
 * inner FILE N   that library is mapped from the offset N of FILE
 * jit            main; run; jit_outer; jit_inner, which keep no frame pointer. Only on x86-64.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "load.h"

#define NOP 0x90
#define ROUNDS 100000
#define PAGE_ALIGNED __attribute__((aligned(4096)))

typedef void entry_point(void);

/* sub $40,%rsp; mov $0x20000,%ecx; 1: dec %ecx; jnz 1b; add $40,%rsp; ret */
static const char inner[] = "\x48\x83\xec\x28\xb9\0\0\2\0\xff\xc9\x75\xfc\x48\x83\xc4\x28\xc3";

static FRAME PAGE_ALIGNED void odd_leaf(void)
{
	for (volatile long left = ROUNDS; left > 0; left--)
		;
}

/* NOLINTNEXTLINE(misc-use-internal-linkage) */
FRAME PAGE_ALIGNED void odd_entry(void)
{
	odd_leaf();
	KEEP_FRAME();
}

static FRAME void run(entry_point *entry, long long end)
{
	while (now_ns() < end)
		entry();
}

static void move_code(char *start, size_t size, bool is_replaced)
{
	char *copy = map_anonymous(size, PROT_READ | PROT_WRITE);

	memcpy(copy, start, size);
	if (is_replaced)
		memcpy(memset(copy, NOP, size) + size - sizeof(inner), inner, sizeof(inner));
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
		err(1, "cannot move the code");
}

static const ElfW(Phdr) * code_segment(const char *base)
{
	const ElfW(Phdr) *segment = (const void *)(base + ((const ElfW(Ehdr) *)base)->e_phoff);

	while (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
		segment++;
	return segment;
}

static void move_file_of(entry_point *entry, bool is_replaced)
{
	const ElfW(Phdr) * segment;
	Dl_info file;
	size_t lead;

	if (!entry || !dladdr(entry, &file))
		errx(1, "no such code");
	segment = code_segment(file.dli_fbase);
	lead = segment->p_vaddr % getpagesize();
	move_code((char *)file.dli_fbase + segment->p_vaddr - lead, lead + segment->p_memsz,
		  is_replaced);
}

static entry_point *map_inner(const char *path, off_t offset)
{
	char *base = mmap(NULL, 1 << 20, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY),
			  offset);
	const ElfW(Phdr) * segment;

	if (base == MAP_FAILED)
		err(1, "%s", path);
	segment = code_segment(base);
	return (entry_point *)(base + ((ElfW(Ehdr) *)base)->e_entry - segment->p_vaddr +
			       segment->p_offset);
}

/* A function that lowers the stack pointer in its first 4 bytes, and raises it in its last 5. */
static void dump_function(int dump, const char *name, const char *code, uint32_t size,
			  uint8_t frame)
{
	const struct {
		uint32_t type, size;
		uint64_t time, data_size, index_size, mapped_size;
		uint32_t cie_size, cie_id;
		uint8_t cie[16];
		uint32_t fde_size, cie_distance, code_distance, code_size;
		uint8_t fde[12];
		uint32_t end;
	} unwinding = {
		.type = 4,
		.size = sizeof(unwinding),
		.data_size = 56,
		/* "zR", pc-relative; the CFA is rsp + 8, and the return address just below it */
		.cie_size = 20,
		.cie = { 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1 },
		.fde_size = 24,
		.cie_distance = 28,
		.code_distance = -((size + 7) / 8 * 8 + 32),
		.code_size = size,
		.fde = { 0, 0x40 + 4, 0x0e, 8 + frame, 0x40 + size - 5, 0x0e, 8 },
	};
	const struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address, code_address, code_size, index;
	} load = { 0,
		   sizeof(load) + strlen(name) + 1 + size,
		   now_ns(),
		   getpid(),
		   getpid(),
		   (uintptr_t)code,
		   (uintptr_t)code,
		   size,
		   now_ns() };

	if (write(dump, &unwinding, sizeof(unwinding)) < 0 ||
	    write(dump, &load, sizeof(load)) < 0 || write(dump, name, strlen(name) + 1) < 0 ||
	    write(dump, code, size) < 0)
		err(1, "jitdump");
}

static entry_point *generate(void)
{
	/* sub $24,%rsp; call inner; add $24,%rsp; ret */
	static const char outer[] = "\x48\x83\xec\x18\xe8\x07\0\0\0\x48\x83\xc4\x18\xc3";
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	char *code = map_anonymous(4096, PROT_READ | PROT_WRITE | PROT_EXEC), path[64];
	int dump;

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
	if (dump < 0 || write(dump, header, sizeof(header)) < 0 ||
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
		err(1, "%s", path);
	dump_function(dump, "jit_outer", memcpy(code, outer, sizeof(outer)), sizeof(outer) - 1, 24);
	dump_function(dump, "jit_inner", memcpy(code + 16, inner, sizeof(inner)), sizeof(inner) - 1,
		      40);
	return (entry_point *)code;
}

int main(int argc, char **argv)
{
	entry_point *entry = odd_entry;

	if (argc == 3 && !strcmp(argv[1], "whole"))
		move_file_of(entry, false);
	else if (argc == 3 && !strcmp(argv[1], "part"))
		move_code((char *)odd_leaf, getpagesize(), false);
	else if (argc == 4 && (!strcmp(argv[1], "library") || !strcmp(argv[1], "other")))
		move_file_of(entry = dlsym(dlopen(argv[3], RTLD_NOW), "odd_entry"),
			     !strcmp(argv[1], "other"));
	else if (argc == 5 && !strcmp(argv[1], "inner"))
		entry = map_inner(argv[3], strtol(argv[4], NULL, 0));
	else if (argc == 3 && !strcmp(argv[1], "jit"))
		entry = generate();
	else
		errx(2,
		     "usage: odd_code whole|part|library|other|inner|jit SECONDS [FILE [OFFSET]]");
	run(entry, now_ns() + ns_from_seconds(argv[2]));
	/* A library's destructors may be gone. */
	_exit(0);
}

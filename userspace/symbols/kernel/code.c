// SPDX-License-Identifier: GPL-2.0
#include "symbols/kernel/code.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/map.h"
#include "base/sort.h"
#include "base/system_file.h"
#include "base/text.h"

#define MAX_BPF_FUNCTIONS 256

/* Another build of a module may come to the same address, but its folder is a new one. */
static u64 load_number(const char *module)
{
	struct stat status;
	char path[128];

	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return stat(path, &status) ? 0 : status.st_ino;
}

/* A line is "NAME SIZE USERS USED_BY STATE ADDRESS". */
static void add_module(struct kernel_code *code, const struct kernel_code *before, const char *line)
{
	struct code_piece piece = { 0 }, known;
	char name[64];

	if (sscanf(line, "%63s %llu %*s %*s %*s %llx", name, &piece.size, &piece.start) != 3 ||
	    !piece.start)
		return;
	/* Its size and its symbols change once more, when its init code is freed. */
	piece.identity = hash_text(name, piece.start ^ piece.size << 40) + load_number(name);
	code->module_signature += piece.identity;
	known = kernel_code_find(before, piece.start);
	if (known.identity == piece.identity)
		piece.size = known.size;
	*vector_push(&code->pieces) = piece;
}

static void add_modules(struct kernel_code *code, const struct kernel_code *before)
{
	AUTO_FREE char *text = system_file_read("/proc/modules");
	char *rest = text;

	for (char *line; (line = strsep(&rest, "\n"));)
		add_module(code, before, line);
}

static int bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	return (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

static void add_program(struct kernel_code *code, u32 id)
{
	u64 starts[MAX_BPF_FUNCTIONS] = { 0 };
	u32 sizes[MAX_BPF_FUNCTIONS] = { 0 };
	struct bpf_prog_info info;
	union bpf_attr attributes;
	int fd;

	memset(&attributes, 0, sizeof(attributes));
	attributes.prog_id = id;
	fd = bpf(BPF_PROG_GET_FD_BY_ID, &attributes);
	if (fd < 0)
		return;
	memset(&info, 0, sizeof(info));
	info.nr_jited_ksyms = info.nr_jited_func_lens = MAX_BPF_FUNCTIONS;
	info.jited_ksyms = (uintptr_t)starts;
	info.jited_func_lens = (uintptr_t)sizes;
	attributes.info.bpf_fd = fd;
	attributes.info.info_len = sizeof(info);
	attributes.info.info = (uintptr_t)&info;
	bpf(BPF_OBJ_GET_INFO_BY_FD, &attributes);
	close(fd);
	for (size_t i = 0; i < MAX_BPF_FUNCTIONS && starts[i] && sizes[i]; i++)
		*vector_push(&code->pieces) =
			(struct code_piece){ starts[i], sizes[i], hash_text("", starts[i] + id),
					     id };
}

/* A program does not change, so only new ones are asked about. */
static void add_programs(struct kernel_code *code, const struct kernel_code *before)
{
	enum {
		WAS_THERE = 1,
		STILL_THERE
	};
	AUTO_FREE struct map states = { 0 };
	union bpf_attr attributes;

	for (size_t i = 0; i < before->pieces.count; i++)
		*map_slot(&states, before->pieces.items[i].program, 0) = WAS_THERE;
	memset(&attributes, 0, sizeof(attributes));
	while (!bpf(BPF_PROG_GET_NEXT_ID, &attributes)) {
		attributes.start_id = attributes.next_id;
		if (map_get(&states, attributes.start_id, 0))
			*map_slot(&states, attributes.start_id, 0) = STILL_THERE;
		else
			add_program(code, attributes.start_id);
	}
	for (size_t i = 0; i < before->pieces.count; i++) {
		if (map_get(&states, before->pieces.items[i].program, 0) == STILL_THERE)
			*vector_push(&code->pieces) = before->pieces.items[i];
	}
}

void kernel_code_refresh(struct kernel_code *code)
{
	struct kernel_code fresh = { 0 };

	add_modules(&fresh, code);
	add_programs(&fresh, code);
	sort_by_address(fresh.pieces.items, fresh.pieces.count, sizeof(struct code_piece));
	for (size_t i = 0; i < fresh.pieces.count; i++)
		fresh.signature += fresh.pieces.items[i].identity;
	vector_free(&code->pieces);
	*code = fresh;
}

void kernel_code_trim(struct kernel_code *code, const struct spans *functions)
{
	const struct span *all = functions->list.items;
	size_t count = functions->list.count;

	for (size_t i = 0; i < code->pieces.count; i++) {
		struct code_piece *piece = &code->pieces.items[i];
		size_t first = count_up_to_address(all, count, sizeof(*all), piece->start - 1);
		size_t end = first;

		while (!piece->program && end < count && all[end].owner == all[first].owner &&
		       all[end].start - piece->start < piece->size)
			end++;
		if (end > first)
			piece->size = MIN(piece->size, span_end(&all[end - 1]) - piece->start);
	}
}

struct code_piece kernel_code_find(const struct kernel_code *code, u64 address)
{
	size_t begun = count_up_to_address(code->pieces.items, code->pieces.count,
					   sizeof(struct code_piece), address);
	const struct code_piece *piece = begun ? &code->pieces.items[begun - 1] : NULL;

	return piece && address - piece->start < piece->size ? *piece : (struct code_piece){ 0 };
}

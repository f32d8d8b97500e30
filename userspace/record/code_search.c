// SPDX-License-Identifier: GPL-2.0
#include "record/code_search.h"

#include <fcntl.h>

#include "base/process.h"

#define ADDRESS_MEMORY (8U << 20)

struct known_image {
	u64 id;
	struct jit_process *process;
	struct runtime runtime;
	bool has_jitdump;
};

static VECTOR(struct known_image) known;

static struct known_image *find_image(const struct origin *origin, u64 began)
{
	for (size_t i = 0; i < known.count; i++) {
		if (known.items[i].id == origin->image)
			return &known.items[i];
	}
	*vector_push(&known) = (struct known_image){
		.id = origin->image,
		.process = jit_process_create(origin->pid, origin->image, began, origin->time),
	};
	known.items[known.count - 1].runtime = runtime_identify(origin->pid);
	return &known.items[known.count - 1];
}

/* The module refuses a file that has grown since it was mapped, as a jitdump file keeps doing. */
int open_mapped_jitdump(const struct sampler *sampler, const struct stackwell_mapping *mapping,
			u32 pid)
{
	AUTO_FREE char *mapped = xasprintf("/proc/%d/map_files/%llx-%llx", process_proc_number(pid),
					   mapping->start, mapping->end);
	struct file_description file;

	return sampler_describe_file(sampler, mapping->file, true, &file) ?
		       open(mapped, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) :
		       file.fd;
}

static void add_jitdump(struct jit_process *process, const struct sampler *sampler,
			const struct stackwell_mapping *mapping, u32 pid)
{
	int fd = open_mapped_jitdump(sampler, mapping, pid);
	struct file_description file;

	sampler_describe_file(sampler, mapping->file, false, &file);
	jit_process_add_jitdump(process, fd, file.path);
}

static size_t bound_memory(void)
{
	size_t before = 0, after = 0;

	for (size_t i = 0; i < known.count; i++)
		before += jit_process_size(known.items[i].process);
	for (size_t i = 0; i < known.count; i++) {
		if (before > ADDRESS_MEMORY)
			jit_process_shrink(known.items[i].process,
					   ADDRESS_MEMORY / 2 / known.count);
		after += jit_process_size(known.items[i].process);
	}
	return after;
}

static void add_name(void *names, u64 image, u64 start, u64 size, u64 since, const char *name)
{
	const u64 numbers[] = { image, start, size, since };

	put_bytes(names, numbers, sizeof(numbers));
	put_bytes(names, name, strlen(name) + 1);
}

void code_search_give_names(const struct buffer *names, const struct jit_output *output)
{
	u64 numbers[4];

	for (size_t at = 0; at < names->count;) {
		const char *name = (const char *)names->items + at + sizeof(numbers);

		memcpy(numbers, names->items + at, sizeof(numbers));
		output->add(output->context, numbers[0], numbers[1], numbers[2], numbers[3], name);
		at += sizeof(numbers) + strlen(name) + 1;
	}
}

struct code_findings code_search_run(const struct sampler *sampler, const struct origin *origin,
				     const struct code_search *search, const u64 *addresses,
				     size_t count, struct buffer *names)
{
	struct known_image *image = find_image(origin, search->began);
	struct code_findings findings = { .runtime = image->runtime };

	if (search->jitdump.file && !image->has_jitdump)
		add_jitdump(image->process, sampler, &search->jitdump, origin->pid);
	image->has_jitdump = search->jitdump.file;
	if (search->has_forgotten)
		jit_process_take_all(image->process);
	for (size_t i = 0; i < count; i++)
		jit_process_add_address(image->process, addresses[i]);
	if (search->edition)
		jit_process_update(image->process,
				   &(struct jit_output){ add_name, names, search->edition },
				   search->is_last);
	findings.naming = jit_process_naming(image->process);
	if (search->is_final) {
		jit_process_destroy(image->process);
		*image = known.items[--known.count];
	}
	findings.kept_bytes = bound_memory();
	return findings;
}

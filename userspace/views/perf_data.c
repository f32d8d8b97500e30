// SPDX-License-Identifier: GPL-2.0
/*
 * A perf.data holds addresses, and its readers look for names in the mapped files. Those may be
 * gone, and never had a runtime's functions or the marks of cuts. So each has a stand-in with our
 * names.
 */
#include "views/views.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/stat.h>

#include "base/message.h"
#include "base/sort.h"
#include "views/symbol_file.h"

#define MAGIC 0x32454c4946524550ULL /* "PERFILE2" */
#define FEATURE_HOST 3
#define FEATURE_EVENT_DESCRIPTIONS 12
/* The size of a record has 16 bits. */
#define MAX_FRAMES 8000
#define MAX_FILE_NAME 200
/* Each stand-in is mapped at its number times this. */
#define FILE_SPACING (1ULL << 32)

struct section {
	u64 offset;
	u64 size;
};

struct file_header {
	u64 magic;
	u64 size;
	u64 attribute_size;
	struct section attributes, data, unused;
	u64 features[4];
};

struct exporter {
	struct profile *profile;
	const struct timeline *timeline;
	char *folder;
	struct intern_set file_names;
	VECTOR(struct intern_set) functions; /* of each file */
	u64 *addresses; /* of each frame, once it has one */
	u64 cut_address;

	struct buffer record;
	VECTOR(u64) chain;
	struct map mapped; /* from a pid and a file */
	struct map groups; /* from a tid to the frame whose name it was last given */
};

static u64 add_function(struct exporter *exporter, const char *dso, const char *name)
{
	AUTO_FREE char *file_name =
		xasprintf("%.*s", MAX_FILE_NAME, dso[strspn(dso, ".")] ? dso : "[stackwell]");
	u32 file;

	for (char *slash = file_name; (slash = strchr(slash, '/'));)
		*slash = '_';
	file = intern(&exporter->file_names, file_name, strlen(file_name));
	if (file > exporter->functions.count)
		*vector_push(&exporter->functions) = (struct intern_set){ 0 };
	/* Past the start, since readers take a byte off a caller's address. */
	return file * FILE_SPACING +
	       symbol_file_offset(
		       intern(&exporter->functions.items[file - 1], name, strlen(name))) +
	       1;
}

static u64 address_of(struct exporter *exporter, u32 number)
{
	const struct view_frame *frame = frames_get(&exporter->profile->frames, number);

	if (!exporter->addresses[number]) {
		AUTO_FREE char *name =
			xasprintf("%s%s", frame->label,
				  frame->inlining == INLINED_NEARBY ? APPROXIMATE_MARK : "");

		exporter->addresses[number] = add_function(exporter, frame->dso, name);
	}
	return exporter->addresses[number];
}

/* Adds a record with a pid, a tid, @count more @words, and then @name unless that is NULL. */
static void add_record(struct buffer *out, struct perf_event_header header,
		       const struct view_frame *group, const u64 *words, size_t count,
		       const char *name)
{
	const u32 ids[] = { group->pid, group->tid };
	size_t length = name ? strlen(name) : 0, padding = name ? 8 - length % 8 : 0;

	header.size = sizeof(header) + sizeof(ids) + count * sizeof(*words) + length + padding;
	put_bytes(out, &header, sizeof(header));
	put_bytes(out, ids, sizeof(ids));
	put_bytes(out, words, count * sizeof(*words));
	put_bytes(out, name, length);
	put_bytes(out, &(u64){ 0 }, padding);
}

static void add_mapping(struct exporter *exporter, const struct view_frame *group, u32 file,
			struct buffer *out)
{
	const u64 range[] = { file * FILE_SPACING, FILE_SPACING / 2, 0 };
	AUTO_FREE char *path = NULL;

	if (map_get(&exporter->mapped, group->pid, file))
		return;
	*map_slot(&exporter->mapped, group->pid, file) = true;
	path = xasprintf("%s/%s", exporter->folder,
			 exporter->file_names.strings.items[file - 1].bytes);
	add_record(out,
		   (struct perf_event_header){ PERF_RECORD_MMAP, .misc = PERF_RECORD_MISC_USER },
		   group, range, ARRAY_SIZE(range), path);
}

/* Fills the chain with the frames from @node on. Returns the frame of its group. */
static u32 take_chain(struct exporter *exporter, u32 node)
{
	const struct tree_node *nodes = exporter->profile->tree.nodes.items;

	for (size_t depth = 0; nodes[node].parent; node = nodes[node].parent, depth++) {
		if (depth < MAX_FRAMES)
			*vector_push(&exporter->chain) = address_of(exporter, nodes[node].frame);
		else if (depth == MAX_FRAMES)
			*vector_push(&exporter->chain) = exporter->cut_address;
	}
	return nodes[node].frame;
}

/* Before it come its thread's name and its files, where those are new. */
static void add_sample(struct exporter *exporter, const struct moment *moment, struct buffer *out)
{
	enum {
		TIME,
		PERIOD,
		LENGTH,
		CONTEXT,
		FIRST_FRAME
	};
	const struct view_frame *group;
	u32 number, *named;
	u64 *words;

	vector_reserve(&exporter->chain, FIRST_FRAME);
	exporter->chain.count = FIRST_FRAME;
	number = take_chain(exporter, moment->node);
	group = frames_get(&exporter->profile->frames, number);
	named = map_slot(&exporter->groups, group->tid, 0);
	if (*named != number)
		add_record(out, (struct perf_event_header){ .type = PERF_RECORD_COMM }, group, NULL,
			   0, group->name);
	*named = number;
	words = exporter->chain.items;
	for (size_t i = FIRST_FRAME; i < exporter->chain.count; i++) {
		if (i == FIRST_FRAME || words[i] / FILE_SPACING != words[i - 1] / FILE_SPACING)
			add_mapping(exporter, group, words[i] / FILE_SPACING, out);
	}
	words[TIME] = moment->time - exporter->timeline->start +
		      exporter->profile->stream.summary.start_time;
	words[PERIOD] = moment->weight;
	words[LENGTH] = exporter->chain.count - CONTEXT;
	words[CONTEXT] = PERF_CONTEXT_USER;
	put_bytes(out,
		  &(struct perf_event_header){ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
					       3 * sizeof(u64) +
						       exporter->chain.count * sizeof(u64) },
		  sizeof(struct perf_event_header));
	put_bytes(out, &words[FIRST_FRAME], sizeof(*words));
	put_bytes(out, (u32[]){ group->pid, group->tid }, 2 * sizeof(u32));
	put_bytes(out, words, exporter->chain.count * sizeof(*words));
}

/* Returns their size. With no @output, that is all it does. */
static u64 write_records(struct exporter *exporter, struct output *output)
{
	const moment_list *moments = &exporter->timeline->moments;
	u64 size = 0;

	map_clear(&exporter->mapped);
	map_clear(&exporter->groups);
	for (size_t i = 0; i < moments->count && (!output || output_if_full(output)); i++) {
		exporter->record.count = 0;
		add_sample(exporter, &moments->items[i],
			   output ? &output->text : &exporter->record);
		size += exporter->record.count;
	}
	return size;
}

static int write_stand_ins(const struct exporter *exporter)
{
	AUTO_CLOSE int folder = open(exporter->folder, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_FREE struct buffer file = { 0 };

	if (folder < 0)
		return fail("cannot write to the folder %s: %m", exporter->folder);
	for (size_t i = 0; i < exporter->functions.count; i++) {
		const char *name = exporter->file_names.strings.items[i].bytes;
		AUTO_CLOSE int fd = openat(
			folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);

		file.count = 0;
		symbol_file_make(&exporter->functions.items[i], &file);
		errno = fd < 0 ? errno : ENOSPC;
		if (fd < 0 || write(fd, file.items, file.count) != (ssize_t)file.count)
			return fail("cannot write %s/%s: %m", exporter->folder, name);
	}
	return 0;
}

static void add_counted_string(struct buffer *out, const char *string)
{
	u32 length = (strlen(string) + 8) & ~7U;

	put_bytes(out, &length, sizeof(length));
	text_add(out, string);
	put_bytes(out, &(u64){ 0 }, length - strlen(string));
}

/* The features begin at @at. Readers tell the order of bytes by the presence of the host. */
static void add_features(const struct summary *summary, const struct perf_event_attr *attribute,
			 u64 at, struct buffer *out)
{
	AUTO_FREE struct buffer bodies = { 0 };
	struct section sections[2];

	add_counted_string(&bodies, summary->host);
	sections[0] = (struct section){ at + sizeof(sections), bodies.count };
	put_bytes(&bodies, (u32[]){ 1, attribute->size }, 2 * sizeof(u32));
	put_bytes(&bodies, attribute, attribute->size);
	put_bytes(&bodies, &(u32){ 0 }, sizeof(u32));
	add_counted_string(&bodies,
			   summary->show == SHOW_CPU ? summary->event : show_names[summary->show]);
	sections[1] = (struct section){ sections[0].offset + sections[0].size,
					bodies.count - sections[0].size };
	put_bytes(out, sections, sizeof(sections));
	put_bytes(out, bodies.items, bodies.count);
}

int perf_data_write(struct profile *profile, struct timeline *timeline, struct output *output)
{
	const struct summary *summary = &profile->stream.summary;
	const struct perf_event_attr attribute = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = summary->in_nanoseconds ? PERF_COUNT_SW_CPU_CLOCK :
						    PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.exclude_kernel = true, /* its functions are in a stand-in too */
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
	};
	struct file_header header = {
		MAGIC, sizeof(header), attribute.size + sizeof(struct section),
		.features = { 1 << FEATURE_HOST | 1 << FEATURE_EVENT_DESCRIPTIONS }
	};
	AUTO_FREE char *path = realpath(output->path, NULL);
	static struct exporter exporter;

	exporter = (struct exporter){ profile, timeline,
				      .folder = xasprintf("%s.symbols", path ?: output->path) };
	if (mkdir(exporter.folder, 0777) && errno != EEXIST)
		return fail("cannot make the folder %s: %m", exporter.folder);
	exporter.addresses = xcalloc(frames_limit(&profile->frames), sizeof(u64));
	exporter.cut_address = add_function(&exporter, "", "[truncated: perf.data]");
	sort_by_address(timeline->moments.items, timeline->moments.count, sizeof(struct moment));
	header.attributes = (struct section){ sizeof(header), header.attribute_size };
	header.data = (struct section){ sizeof(header) + header.attribute_size,
					write_records(&exporter, NULL) };
	if (write_stand_ins(&exporter))
		return -1;

	put_bytes(&output->text, &header, sizeof(header));
	put_bytes(&output->text, &attribute, attribute.size);
	put_bytes(&output->text, &(struct section){ 0 }, sizeof(struct section));
	write_records(&exporter, output);
	add_features(summary, &attribute, header.data.offset + header.data.size, &output->text);
	return 0;
}

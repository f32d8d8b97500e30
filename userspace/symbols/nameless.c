// SPDX-License-Identifier: GPL-2.0
#include "symbols/nameless.h"

#define MAX_COUNTED_FILES 16384

void nameless_count(struct nameless *nameless, const char *path, bool has_build_id, bool is_named)
{
	struct counted_file *file;
	u32 number;

	if (path[0] != '/' || nameless->files.count == MAX_COUNTED_FILES)
		return;
	number = nameless->last;
	if (!number || strcmp(nameless->files.items[number - 1].path, path) != 0)
		number = nameless->last = intern(&nameless->paths, path, strlen(path));
	if (number > nameless->files.count)
		*vector_push(&nameless->files) = (struct counted_file){
			.path = nameless->paths.strings.items[number - 1].bytes
		};
	file = &nameless->files.items[number - 1];
	file->frames++;
	file->nameless += !is_named;
	file->has_build_id |= has_build_id;
}

static int most_nameless_first(const void *a, const void *b)
{
	const struct counted_file *x = a, *y = b;

	return compare_numbers(y->nameless, x->nameless) ?: strcmp(x->path, y->path);
}

static void describe_file(const struct counted_file *file, const char *prefix, struct buffer *text)
{
	text_printf(text, "%sno names for %llu of the %llu distinct frames in ", prefix,
		    file->nameless, file->frames);
	text_add_clean(text, file->path);
	text_add(text, file->has_build_id ?
			       "\n" :
			       ", which has no build-id; record a build that has its symbols\n");
}

void nameless_describe(struct nameless *nameless, const char *prefix, size_t limit,
		       struct buffer *text)
{
	struct counted_file *files = nameless->files.items;
	bool has_remedy = false;
	size_t count = 0;

	for (size_t i = 0; i < nameless->files.count; i++) {
		if (files[i].nameless > files[i].frames / 2)
			files[count++] = files[i];
	}
	if (count)
		qsort(files, count, sizeof(*files), most_nameless_first);
	for (size_t i = 0; i < MIN(count, limit); i++) {
		describe_file(&files[i], prefix, text);
		has_remedy |= files[i].has_build_id;
	}
	if (count > limit)
		text_printf(text,
			    "%slikewise in %zu more, which `stackwell report --header` lists\n",
			    prefix, count - limit);
	if (has_remedy)
		text_printf(
			text,
			"%sfor a file's names, install the -dbgsym package of its package (`dpkg -S FILE`) and view with --debug-dir /usr/lib/debug, or set DEBUGINFOD_URLS\n",
			prefix);
	vector_free(&nameless->files);
	intern_set_free(&nameless->paths);
	nameless->last = 0;
}

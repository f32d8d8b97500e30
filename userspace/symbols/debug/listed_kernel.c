// SPDX-License-Identifier: GPL-2.0
#include "symbols/debug/listed_kernel.h"

#include "base/message.h"

int listed_kernel_read(struct listed_kernel *listed, const char *path)
{
	listed->path = path;
	if (!kallsyms_read(&listed->kallsyms, path, KALLSYMS_IMAGE | KALLSYMS_ADDED))
		return fail("cannot read %s: %m", path);
	if (listed->kallsyms.is_hidden)
		return fail(
			"%s has its addresses hidden: copy /proc/kallsyms as root, with kernel.kptr_restrict at most 1",
			path);
	if (!listed->kallsyms.image.code.spans.list.count)
		return fail("%s is not a list of kernel symbols, such as /proc/kallsyms", path);
	return 0;
}

static u64 slide_of(const struct kallsyms *kallsyms, const struct object *image)
{
	return image->base && kallsyms->text.start ? image->base - kallsyms->text.start : 0;
}

bool listed_kernel_find(const struct listed_kernel *listed, const struct object *object,
			u64 address, struct symbol *symbol)
{
	const struct kallsyms *kallsyms = &listed->kallsyms;
	u64 slide = slide_of(kallsyms, object);

	if (!listed_kernel_is_usable(listed) || !is_kernel_image(object))
		return false;
	/* After another boot the image has moved as a whole, but the modules each their own way. */
	if (!symbol_table_find(&kallsyms->image.code, address - slide, symbol) &&
	    (slide || !symbol_table_find(&kallsyms->added.code, address, symbol)))
		return false;
	symbol->start += slide;
	return true;
}

/*
 * A stack has frames at both ends of the kernel's text. So if the list is of another boot and
 * overlaps at all, some return to just outside its text, where no function is.
 */
static bool contradicts(const struct listed_kernel *listed, const struct object *image,
			const struct location *location, const struct function_name *recorded)
{
	const struct address_range *text = &listed->kallsyms.text;
	u64 size = text->end > text->start ? text->end - text->start : 0;
	u64 inside = location->offset - location->is_return;
	u64 in_list = inside - slide_of(&listed->kallsyms, image);
	struct symbol found;

	if (!location->is_return)
		return false;
	if (!listed_kernel_find(listed, image, inside, &found))
		return in_list - (text->start - size / 2) < 2 * size;
	return recorded->name && found.start < recorded->start;
}

static void refuse(struct listed_kernel *listed, const char *why)
{
	warning("ignoring %s: %s", listed->path, why);
	listed->is_refused = true;
}

void listed_kernel_check(struct listed_kernel *listed, const struct recording_info *info,
			 const struct batch *batch)
{
	const char *digest = recording_property(info, KALLSYMS_DIGEST_KEY);
	bool is_unproved = false;

	listed->is_refused &= listed->recording == info->start_time;
	listed->recording = info->start_time;
	if (batch->starts_epoch)
		listed->nr_checked = 0;
	if (listed_kernel_is_usable(listed) && *digest &&
	    strtoull(digest, NULL, 16) != listed->kallsyms.digest)
		refuse(listed, "it is another kernel's");
	while (listed_kernel_is_usable(listed) && listed->nr_checked + 1 < batch->nr_locations) {
		const struct location *location = &batch->locations[++listed->nr_checked];
		const struct object *object = &batch->objects[location->object];

		if (!location->object || !is_kernel_image(object))
			continue;
		is_unproved |= !*digest && !object->has_names;
		if (contradicts(listed, object, location, &batch->names[listed->nr_checked]))
			refuse(listed,
			       *digest ? "it is from another boot, when the kernel lay elsewhere" :
					 "it is another kernel's, or from another boot");
	}
	if (is_unproved && !listed->is_refused && !listed->has_warned) {
		warning("the recording cannot tell whether %s is its kernel's; if not, the kernel's frames have wrong names",
			listed->path);
		listed->has_warned = true;
	}
}

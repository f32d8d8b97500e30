// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <linux/trace_events.h>

#include "sources/event_filter.h"

#ifdef CONFIG_EVENT_TRACING
/* perf_event_get() is not exported. Only the kernel names the files of this file system. */
static struct perf_event *perf_event_of(const struct file *file)
{
	const struct dentry *name = file->f_path.dentry;

	if (name->d_sb->s_magic != ANON_INODE_FS_MAGIC || strcmp(name->d_name.name, "[perf_event]"))
		return NULL;
	return file->private_data;
}

int sw_event_filter_borrow(struct borrowed_filter *borrowed, u32 fd, u64 tracepoint)
{
	struct perf_event *event;

	borrowed->owner = fget(fd);
	if (!borrowed->owner)
		return -EBADF;
	event = perf_event_of(borrowed->owner);
	/* A filter reads at the offsets of its own tracepoint's fields, unchecked. */
	if (!event || event->attr.type != PERF_TYPE_TRACEPOINT || event->attr.config != tracepoint)
		return -EINVAL;
	borrowed->filter = READ_ONCE(event->filter);
	if (!borrowed->filter)
		return -EINVAL;
	/* Another thread may have stored it just now, with no barrier after what it points to. */
	kick_all_cpus_sync();
	return 0;
}

bool sw_event_filter_passes(const struct borrowed_filter *borrowed, void *data)
{
	return filter_match_preds(borrowed->filter, data);
}
#else
int sw_event_filter_borrow(struct borrowed_filter *borrowed, u32 fd, u64 tracepoint)
{
	return -EOPNOTSUPP;
}

bool sw_event_filter_passes(const struct borrowed_filter *borrowed, void *data)
{
	return true;
}
#endif

void sw_event_filter_return(struct borrowed_filter *borrowed)
{
	if (borrowed->owner)
		fput(borrowed->owner);
}

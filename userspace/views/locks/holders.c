// SPDX-License-Identifier: GPL-2.0
/* Who released a lock to its waiters, and how much of their waiting that holder caused. */
#include "views/locks/locks.h"

#include <fnmatch.h>

#include "base/sort.h"

#define MAX_FRAMES 64

/* From a lock's release to the waking of its waiter. These may be any part of a name. */
static const char *const kernel_releasing[] = {
	"*wake*", "*_unlock*",	 "*sched_waking*",   "up",	 "up_read*", "up_write*",
	"__up*",  "percpu_up_*", "downgrade_write*", "rwbase_*", NULL,
};

static const char *const user_releasing[] = {
	"*pthread_*unlock*",
	"*lll_*wake*",
	"*futex_wake*",
	"__gthread_*",
	"syscall",
	"std::*mutex::unlock*",
	"std::*_lock<*",
	"std::lock_guard<*",
	"__cxa_guard_release",
	"std::*::Mutex*::wake",
	"std::*::RwLock*::wake*",
	"std::*::*unlock*",
	"*drop*std::sync::*Guard*",
	"*std::sync::*Guard*drop*",
	"runtime.futex*",
	"runtime.unlock*",
	"runtime.semawakeup",
	"java.util.concurrent.locks.*",
	"*.misc.Unsafe.unpark",
	NULL,
};

static bool is_releasing(struct epoch_frames *epoch, u32 location, bool is_futex)
{
	const struct batch *batch = &epoch->batch;
	u32 object = batch->locations[location].object;
	const u32 *shown;

	if (!epoch_frames_at(epoch, location, &shown) || batch->names[location].is_locking ||
	    (object && is_c_library(batch->objects[object].path)) ||
	    (object && lock_is_in_file(epoch, location, "*/libjvm.so")))
		return true;
	for (const char *const *pattern = is_futex ? user_releasing : kernel_releasing; *pattern;
	     pattern++) {
		if (!fnmatch(*pattern, lock_function_at(epoch, location).function, 0))
			return true;
	}
	return false;
}

const char *lock_holder_of(struct epoch_frames *epoch, const struct sample *wait)
{
	bool is_futex = wait->kind == STACKWELL_KIND_FUTEX;
	const struct waker *waker = &wait->waker;
	u32 node = is_futex ? waker->user_stack : waker->kernel_stack, frames[2];

	if (!waker->kind)
		return frames_string(epoch->table, "[none]");
	for (int i = 0; waker->kind == WAKER_THREAD && node && i < MAX_FRAMES;
	     i++, node = epoch->batch.nodes[node].parent) {
		u32 location = epoch->batch.nodes[node].location;
		struct display_frame frame;

		if (is_releasing(epoch, location, is_futex))
			continue;
		frame = lock_function_at(epoch, location);
		return lock_name_with_offset(epoch, &frame);
	}
	epoch_frames_waker(epoch, waker, frames);
	frames[1] = epoch_frames_cut(epoch, is_futex ? waker->user_end : waker->kernel_end) ?:
			    frames[1];
	return frames_get(epoch->table, frames[1])->name;
}

static int compare_releases(const void *left, const void *right)
{
	const struct lock_release *a = left, *b = right;

	return compare_numbers(a->lock, b->lock) ?: compare_numbers(a->end, b->end);
}

/* Of one lock, in order of time. Between two of them, all who wait do so for the later. */
static void blame_in_turn(struct lock_release *releases, size_t count)
{
	AUTO_FREE u64 *starts = xcalloc(count, sizeof(*starts));
	size_t begun = 0;

	for (size_t i = 0; i < count; i++)
		starts[i] = releases[i].start;
	sort_by_address(starts, count, sizeof(*starts));
	for (size_t i = 0; i < count; i++) {
		u64 end = releases[i].end;

		releases[i].blame = i ? (begun - i) * (end - releases[i - 1].end) : 0;
		for (; begun < count && starts[begun] <= end; begun++)
			releases[i].blame += end - starts[begun];
	}
}

void lock_releases_blame(struct lock_release *releases, size_t count)
{
	if (count)
		qsort(releases, count, sizeof(*releases), compare_releases);
	for (size_t first = 0, next = 0; first < count; first = next) {
		while (next < count && releases[next].lock == releases[first].lock)
			next++;
		blame_in_turn(releases + first, next - first);
	}
}

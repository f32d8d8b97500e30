// SPDX-License-Identifier: GPL-2.0
/* A JVM parks a thread in a condition variable whatever it waits for, so its callers must tell. */
#include "views/locks/locks.h"

#include <fnmatch.h>

#define MAX_FRAMES 64
#define LOCKS "java.util.concurrent.locks."

enum verdict {
	PASSES_ON,
	IS_LOCK,
	IS_NO_LOCK, /* unless a caller makes one of it */
};

/* The outermost verdict holds. The first method that is not here is the caller. */
static const struct java_locking {
	const char *pattern;
	enum verdict verdict;
	const char *type;
} java_locking[] = {
	{ LOCKS "*Synchronizer.*cquireShared*", IS_NO_LOCK, NULL },
	{ LOCKS "*Synchronizer.*cquire*", IS_LOCK, "java-lock" },
	{ LOCKS "*$ReadLock*.*", IS_LOCK, "java-rwlock:R" },
	{ LOCKS "*$WriteLock*.*", IS_LOCK, "java-rwlock:W" },
	{ LOCKS "StampedLock.*[rR]ead*", IS_LOCK, "java-rwlock:R" },
	{ LOCKS "StampedLock.*[wW]rite*", IS_LOCK, "java-rwlock:W" },
	{ LOCKS "*", PASSES_ON, NULL },
	{ "*.misc.Unsafe.park", PASSES_ON, NULL },
	{ "java.lang.Object.wait*", PASSES_ON, NULL },
	{ "java.lang.Thread.sleep*", PASSES_ON, NULL },
	{ "java.util.concurrent.ForkJoinPool.*anagedBlock", PASSES_ON, NULL },
	/* A virtual thread that cannot leave its carrier. */
	{ "java.lang.VirtualThread.park*", PASSES_ON, NULL },
	{ "java.lang.System$*.parkVirtualThread", PASSES_ON, NULL },
	{ "jdk.internal.misc.VirtualThreads.park", PASSES_ON, NULL },
};

static bool matches(const char *pattern, const struct display_frame *frame)
{
	return !fnmatch(pattern, frame->function, 0);
}

static const struct java_locking *find_locking(const struct display_frame *frame)
{
	for (size_t i = 0; i < ARRAY_SIZE(java_locking); i++) {
		if (matches(java_locking[i].pattern, frame))
			return &java_locking[i];
	}
	return NULL;
}

static bool parks(const struct display_frame *frame)
{
	return !frame->is_named || matches("*PlatformEvent::park*", frame) ||
	       matches("Parker::park*", frame);
}

/* The last two are stubs, which have their names even where the JVM's file has no symbols. */
static bool enters_monitor(const struct display_frame *frame)
{
	return matches("ObjectMonitor::*[eE]nter*", frame) || matches("*monitorenter*", frame) ||
	       matches("*complete_monitor_locking*", frame);
}

static bool is_jvms_own(const struct epoch_frames *epoch, u32 location)
{
	return lock_is_in_file(epoch, location, "*/libjvm.so") ||
	       lock_is_in_file(epoch, location, "\\[generated]");
}

static const char *caller_at(struct epoch_frames *epoch, u32 location)
{
	const u32 *shown;
	u32 count = epoch_frames_at(epoch, location, &shown);

	return count ? frames_get(epoch->table, shown[count - 1])->label :
		       frames_string(epoch->table, lock_function_at(epoch, location).function);
}

bool java_site_of(struct epoch_frames *epoch, u32 node, struct lock_site *site)
{
	const struct batch *batch = &epoch->batch;
	bool is_parking = true, is_java = false;
	const char *type = NULL, *caller = NULL;

	if (!lock_is_in_file(epoch, batch->nodes[node].location, "*/libjvm.so"))
		return false;
	for (int i = 0; node && !caller && i < MAX_FRAMES; i++, node = batch->nodes[node].parent) {
		u32 location = batch->nodes[node].location;
		struct display_frame frame = lock_function_at(epoch, location);
		const struct java_locking *locking;

		if (!i && !parks(&frame))
			return false;
		if (is_jvms_own(epoch, location)) {
			if (is_parking && enters_monitor(&frame))
				type = "java-monitor";
			is_parking &= parks(&frame);
			continue;
		}
		is_parking = false;
		is_java |=
			batch->objects[batch->locations[location].object].language == LANGUAGE_JAVA;
		locking = find_locking(&frame);
		if (!locking)
			caller = caller_at(epoch, location);
		else if (locking->verdict != PASSES_ON)
			type = locking->type;
	}
	if (!type && !is_java)
		return false;
	*site = (struct lock_site){ type ?: "park", caller, !type };
	return true;
}

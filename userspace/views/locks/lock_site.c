// SPDX-License-Identifier: GPL-2.0
#include "views/locks/locks.h"

#include <fnmatch.h>
#include <linux/futex.h>
#include <string.h>

/* No lock is implemented by more frames than this. */
#define MAX_LOCKING_FRAMES 32

/* Lock code that some kernels, or debugging options, leave outside both text ranges. */
static const char *const kernel_locking[] = {
	"*contention_begin*",	 "*contention_end*",
	"*_spin_lock_slowpath*", "queued_*_lock_slowpath*",
	"do_raw_*_lock*",	 "_raw_*_lock*",
	"__mutex_lock*",	 "__ww_mutex_lock*",
	"rwsem_down_*",		 "__down*",
	"percpu_rwsem_wait*",	 "__percpu_down_*",
	"percpu_down_*",	 "*rt_mutex_slowlock*",
	"rtlock_slowlock*",	 "rwbase_*",
	"rt_spin_lock*",	 "rt_read_lock*",
	"rt_write_lock*",	 NULL,
};

struct futex_user {
	const char *pattern;
	const char *type; /* NULL where it only passes a wait on */
	bool is_idle;
};

static const struct futex_user futex_users[] = {
	{ "*pthread_mutex_*lock*", "pthread-mutex", false },
	{ "*pthread_rwlock_*rdlock*", "pthread-rwlock:R", false },
	{ "*pthread_rwlock_*wrlock*", "pthread-rwlock:W", false },
	{ "*pthread_once*", "once", false },
	{ "__cxa_guard_acquire", "once", false },
	{ "*pthread_barrier_wait*", "barrier", true },
	{ "*pthread_cond_*wait*", "condvar", true },
	{ "*pthread_*join*", "join", true },
	{ "*lll_lock_wait_private", "libc-lock", false },
	{ "mtx_*lock", "pthread-mutex", false },
	{ "cnd_*wait", "condvar", true },
	{ "sem_*wait*", "posix-sem", true },
	{ "__*_sem_wait*", "posix-sem", true },
	{ "std::condition_variable*::*wait*", "condvar", true },
	{ "std::thread::join*", "join", true },
	{ "std::*mutex::*lock*", "pthread-mutex", false },
	{ "std::*_lock<*", NULL, false },
	{ "std::lock_guard<*", NULL, false },
	/* Rust. */
	{ "std::*::Condvar::wait*", "condvar", true },
	{ "std::*::Mutex*::lock*", "rust-mutex", false },
	{ "std::*::RwLock*::read*", "rust-rwlock:R", false },
	{ "std::*::RwLock*::write*", "rust-rwlock:W", false },
	{ "std::*thread*::park*", "park", true },
	/* Go, whose own mutexes park goroutines and not threads. */
	{ "runtime.note*sleep*", "park", true },
	{ "runtime.lock*", "go-runtime", false },
	{ "runtime.semasleep", NULL, false },
	{ "runtime.futex*", NULL, false },
	/* Whatever makes the system call. */
	{ "*futex_*wait*", NULL, false },
	{ "*futex_lock_pi*", NULL, false },
	{ "*lll_*lock_wait*", NULL, false },
	{ "*syscall_cancel*", NULL, false },
	{ "__timedwait*", NULL, false },
	{ "__gthread_*", NULL, false },
	{ "__kernel_vsyscall", NULL, false },
	{ "syscall", NULL, false },
	{ 0 },
};

static const char *kernel_lock_type(u32 flags)
{
	bool reads = flags & CONTENTION_READ;

	if (flags & CONTENTION_MUTEX)
		return "mutex";
	if (flags & CONTENTION_PERCPU)
		return reads ? "pcpu-sem:R" : "pcpu-sem:W";
	if (!(flags & (CONTENTION_READ | CONTENTION_WRITE))) {
		if (flags & CONTENTION_RT)
			return "rt-mutex";
		return flags & CONTENTION_SPIN ? "spinlock" : "semaphore";
	}
	if (flags & CONTENTION_RT)
		return reads ? "rwlock-rt:R" : "rwlock-rt:W";
	if (flags & CONTENTION_SPIN)
		return reads ? "rwlock:R" : "rwlock:W";
	return reads ? "rwsem:R" : "rwsem:W";
}

struct display_frame lock_function_at(struct epoch_frames *epoch, u32 number)
{
	const struct batch *batch = &epoch->batch;
	const struct location *location = &batch->locations[number];
	const struct display_frame *frames;
	size_t count = resolver_frames(epoch->resolver,
				       location->object ? &batch->objects[location->object] : NULL,
				       location, &batch->names[number], &frames);

	return frames[count - 1];
}

const char *lock_name_with_offset(struct epoch_frames *epoch, const struct display_frame *frame)
{
	AUTO_FREE char *text = frame->offset && frame->is_named ?
				       xasprintf("%s+%#llx", frame->function, frame->offset) :
				       xstrdup(frame->function);

	return frames_string(epoch->table, text);
}

static const char *path_of(const struct epoch_frames *epoch, u32 location)
{
	return epoch->batch.objects[epoch->batch.locations[location].object].path;
}

bool lock_is_in_file(const struct epoch_frames *epoch, u32 location, const char *pattern)
{
	return !fnmatch(pattern, path_of(epoch, location), 0);
}

static bool is_kernel_locking(const struct epoch_frames *epoch, u32 location, const char *name)
{
	for (const char *const *pattern = kernel_locking; *pattern; pattern++) {
		if (!fnmatch(*pattern, name, 0))
			return true;
	}
	return epoch->batch.names[location].is_locking ||
	       lock_is_in_file(epoch, location, "\\[stackwell]");
}

/* The innermost frame that says what the futex is for decides the type. */
static bool is_user_locking(const struct epoch_frames *epoch, u32 location,
			    const struct display_frame *frame, struct lock_site *site)
{
	if (!frame->is_named)
		return is_c_library(path_of(epoch, location));
	for (const struct futex_user *user = futex_users; user->pattern; user++) {
		if (fnmatch(user->pattern, frame->function, 0))
			continue;
		if (!site->type)
			*site = (struct lock_site){ .type = user->type, .is_idle = user->is_idle };
		return true;
	}
	return false;
}

/*
 * glibc waits on a condition variable with FUTEX_WAIT_BITSET. A plain wait under the same call
 * is for the mutex that it takes again, which a stripped library shows in no other way.
 */
static bool retakes_mutex(struct epoch_frames *epoch, const struct sample *sample,
			  const struct lock_site *site)
{
	u32 leaf = epoch->batch.nodes[sample->user_stack].location;

	return !strcmp(site->type, "condvar") && (sample->detail & FUTEX_CMD_MASK) == FUTEX_WAIT &&
	       lock_is_in_file(epoch, leaf, "*/libc.so.6") &&
	       !lock_function_at(epoch, leaf).is_named;
}

struct lock_site lock_site_of(struct epoch_frames *epoch, const struct sample *sample)
{
	bool is_futex = sample->kind == STACKWELL_KIND_FUTEX;
	u32 node = is_futex ? sample->user_stack : sample->kernel_stack;
	u8 end = is_futex ? sample->user_end : sample->kernel_end;
	struct lock_site site = { 0 };

	for (int i = 0; node && !site.caller && i < MAX_LOCKING_FRAMES;
	     node = epoch->batch.nodes[node].parent) {
		u32 location = epoch->batch.nodes[node].location;
		struct display_frame frame;
		const u32 *shown;

		if (!epoch_frames_at(epoch, location, &shown))
			continue;
		frame = lock_function_at(epoch, location);
		i++;
		if (is_futex ? is_user_locking(epoch, location, &frame, &site) :
			       is_kernel_locking(epoch, location, frame.function))
			continue;
		if (is_futex && java_site_of(epoch, node, &site))
			break;
		site.caller = lock_name_with_offset(epoch, &frame);
	}
	if (!site.caller && epoch_frames_cut(epoch, end))
		site.caller = frames_get(epoch->table, epoch_frames_cut(epoch, end))->name;
	else if (!site.caller)
		site.caller = frames_string(epoch->table, "[unknown]");

	if (!is_futex)
		site.type = kernel_lock_type(sample->detail);
	else if (!site.type)
		site.type = "futex";
	else if (retakes_mutex(epoch, sample, &site))
		site = (struct lock_site){ .type = "pthread-mutex", .caller = site.caller };
	site.type = frames_string(epoch->table, site.type);
	return site;
}

const char *lock_symbol_of(struct epoch_frames *epoch, const struct sample *sample)
{
	struct display_frame symbol;

	if (!sample->lock_location)
		return NULL;
	symbol = lock_function_at(epoch, sample->lock_location);
	return symbol.is_named ? lock_name_with_offset(epoch, &symbol) : NULL;
}

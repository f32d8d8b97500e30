// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/sort.h>
#include <linux/uaccess.h>

#include "alloc.h"
#include "maps/mm_lock.h"
#include "maps/spaces.h"
#include "tasks.h"

#define SWEEPS_TO_KEEP_LISTING 32
#define MAX_LISTED_PARTS ((u32)min_t(u64, SZ_256M, MAPPABLE_BYTES / 16) / sizeof(union space_part))
/* A listing holds up mmap() for so many VMAs: about as long as a read of /proc/PID/maps does. */
#define VMAS_PER_BATCH 512
/* Samples may take the spare files before a batch can. */
#define MAX_STALLS 16

struct listing {
	struct list_head link;
	u32 sweeps;
	u32 room; /* for mappings */
	union space_part parts[];
};

int sw_spaces_init(struct spaces *spaces, u64 ring_bytes, bool ids_wrap)
{
	mutex_init(&spaces->lock);
	INIT_LIST_HEAD(&spaces->listings);
	get_random_bytes(&spaces->key, sizeof(spaces->key));
	atomic64_set(&spaces->next, 1);
	spaces->ids_wrap = ids_wrap;
	ring_bytes = min(ring_bytes, MAPPABLE_BYTES / 8);
	spaces->size = roundup_pow_of_two(clamp_t(u64, ring_bytes / 4, SZ_256K, SZ_64M)) /
		       sizeof(union space_part);
	spaces->arena = kvcalloc(spaces->size, sizeof(union space_part), GFP_SAMPLER);
	return spaces->arena ? 0 : -ENOMEM;
}

static void drop_listing(struct spaces *spaces, struct listing *listing)
{
	list_del(&listing->link);
	spaces->listed_parts -= listing->room;
	kvfree(listing);
	cond_resched();
}

void sw_spaces_deinit(struct spaces *spaces)
{
	while (!list_empty(&spaces->listings))
		drop_listing(spaces, list_first_entry(&spaces->listings, struct listing, link));
	kvfree(spaces->arena);
}

void sw_spaces_sweep(struct spaces *spaces)
{
	struct listing *listing, *next;

	mutex_lock(&spaces->lock);
	list_for_each_entry_safe(listing, next, &spaces->listings, link) {
		if (++listing->sweeps > SWEEPS_TO_KEEP_LISTING)
			drop_listing(spaces, listing);
	}
	mutex_unlock(&spaces->lock);
}

static union space_part *part_at(const struct spaces *spaces, u64 position)
{
	return &spaces->arena[position & (spaces->size - 1)];
}

static u32 id_of(const struct spaces *spaces, u64 position)
{
	return spaces->ids_wrap || position <= U32_MAX ? position : 0;
}

/* Keyed, so that no process can make its space pass for another's. */
static u64 digest_mapping(const struct spaces *spaces, u64 digest,
			  const struct stackwell_mapping *mapping)
{
	return siphash_4u64(digest ^ mapping->start, mapping->end, mapping->offset,
			    (u64)mapping->file << 32 | mapping->type, &spaces->key);
}

u32 sw_spaces_add(struct spaces *spaces, struct recent_spaces *recent, struct mappings *mappings,
		  u64 image)
{
	u64 stack_start = current->mm->start_stack, position;
	u64 digest = siphash_2u64(image, stack_start, &spaces->key);
	u32 count = mappings->count, quarter = spaces->size / 4;
	typeof(&recent->list[0]) known;

	for (u32 i = 0; i < count; i++)
		digest = digest_mapping(spaces, digest, &mappings->list[i].range);
	known = &recent->list[digest % RECENT_SPACES];
	if (known->digest == digest && atomic64_read(&spaces->next) - known->position < quarter)
		return id_of(spaces, known->position);

	position = atomic64_fetch_add(1 + count, &spaces->next);
	*part_at(spaces, position) =
		(union space_part){ .head = { digest, image, stack_start, count, position } };
	for (u32 i = 0; i < count; i++)
		part_at(spaces, position + 1 + i)->mapping = mappings->list[i].range;
	mappings->lookup.wake_reader |= (u32)position % quarter + 1 + count >= quarter;
	known->digest = digest;
	known->position = position;
	return id_of(spaces, position);
}

/* Returns a copy for the caller to free, or an error. */
static union space_part *copy_from_arena(struct spaces *spaces, u32 id)
{
	union space_part head = data_race(*part_at(spaces, id)), *parts;
	u64 digest = siphash_2u64(head.head.image, head.head.stack_start, &spaces->key);

	if (head.head.id != id || head.head.count > MAX_MAPPINGS)
		return ERR_PTR(-ENOENT);
	parts = kmalloc_array(1 + head.head.count, sizeof(*parts), GFP_SAMPLER);
	if (!parts)
		return ERR_PTR(-ENOMEM);
	parts[0] = head;
	for (u32 i = 1; i <= head.head.count; i++) {
		parts[i] = data_race(*part_at(spaces, id + i));
		digest = digest_mapping(spaces, digest, &parts[i].mapping);
	}
	if (digest == head.head.digest)
		return parts;
	kfree(parts);
	return ERR_PTR(-ENOENT);
}

/* The same, or NULL if @id is not of a listing. */
static union space_part *copy_listing(struct spaces *spaces, u32 id)
{
	union space_part *parts = NULL;
	struct listing *listing;

	mutex_lock(&spaces->lock);
	list_for_each_entry(listing, &spaces->listings, link) {
		size_t size = (1 + listing->parts->head.count) * sizeof(*parts);

		if (listing->parts->head.id != id)
			continue;
		parts = kvmalloc(size, GFP_SAMPLER);
		parts = parts ? memcpy(parts, listing->parts, size) : ERR_PTR(-ENOMEM);
		break;
	}
	mutex_unlock(&spaces->lock);
	return parts;
}

static int compare_starts(const void *a, const void *b)
{
	const struct stackwell_mapping *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

/* A sample can have proved both a page and its VMA. Returns how many are left. */
static u32 put_in_order(struct stackwell_mapping *list, u32 count)
{
	u64 end = 0;
	u32 kept = 0, in_order = 1;

	/* A listing is in order already, and may be long. */
	while (in_order < count && list[in_order - 1].start <= list[in_order].start)
		in_order++;
	if (in_order < count)
		sort(list, count, sizeof(*list), compare_starts, NULL);
	for (struct stackwell_mapping *next = list; next < list + count; next++) {
		if (next->end <= end)
			continue;
		if (next->start < end) {
			next->offset += next->file ? end - next->start : 0;
			next->start = end;
		}
		end = next->end;
		list[kept++] = *next;
	}
	return kept;
}

int sw_spaces_describe(struct spaces *spaces, struct stackwell_space *request)
{
	union space_part *parts =
		copy_listing(spaces, request->id) ?: copy_from_arena(spaces, request->id);
	u32 room = request->count;
	bool has_failed;

	if (IS_ERR(parts))
		return PTR_ERR(parts);
	request->count = put_in_order(&parts[1].mapping, parts->head.count);
	request->image = parts->head.image;
	request->stack_start = parts->head.stack_start;
	has_failed = copy_to_user(u64_to_user_ptr(request->mappings), parts + 1,
				  min(room, request->count) * sizeof(*parts));
	kvfree(parts);
	return has_failed ? -EFAULT : 0;
}

/* Moves *@from on, and makes it 0 after the last VMA. Nothing is allocated under the lock. */
static int list_batch(struct listing *listing, struct lookup *lookup, struct mm_struct *mm,
		      pid_t tgid, u64 *from)
{
	u32 *count = &listing->parts->head.count;
	int error = sw_mm_lock_if_alive(mm, true);
	COMPAT_VMA_CURSOR(cursor, mm, *from);

	if (error)
		return error;
	lookup->now = ktime_get_mono_fast_ns();
	rcu_read_lock();
	for (int i = 0; i < VMAS_PER_BATCH && *count < listing->room; i++) {
		struct vm_area_struct *vma = compat_next_vma(&cursor);
		struct mapping mapping;
		enum proof proof =
			vma ? sw_lookup_describe(lookup, vma, tgid, &mapping) : PROOF_LACKING;

		if (proof == PROOF_LACKS_FILE_ID)
			break;
		if (proof == PROOF_OF_CODE)
			listing->parts[++*count].mapping = mapping.range;
		*from = vma ? vma->vm_end : 0;
		if (!vma)
			break;
	}
	rcu_read_unlock();
	sw_mm_unlock(mm);
	return 0;
}

static int fill_listing(struct listing *listing, struct lookup *lookup, struct mm_struct *mm,
			pid_t tgid)
{
	u64 from = 1, before;
	int error, stalls = 0;
	bool has_spares;

	do {
		cond_resched();
		mutex_lock(&lookup->files->lock);
		has_spares = sw_files_refill_spares(lookup->files);
		mutex_unlock(&lookup->files->lock);
		before = from;
		error = list_batch(listing, lookup, mm, tgid, &from);
		if (!error && from == before && (!has_spares || ++stalls > MAX_STALLS))
			error = -ENOMEM;
	} while (!error && from && listing->parts->head.count < listing->room);
	return error;
}

s64 sw_spaces_list(struct spaces *spaces, struct files *files, struct task_struct *task)
{
	struct lookup lookup = { .files = files, .purpose = LOOKUP_FOR_READER };
	u32 id = id_of(spaces, atomic64_fetch_inc(&spaces->next)), room;
	struct listing *listing;
	struct pt_regs *user;
	struct mm_struct *mm;
	u64 image;
	int error;

	rcu_read_lock();
	mm = sw_task_grab_mm(task);
	local_irq_disable();
	user = compat_hold_stack(task) ? sw_task_saved_user_regs(task) : NULL;
	lookup.isa = user ? sw_arch_user_isa(user) : ARCH_ISA.id;
	compat_release_stack(task);
	local_irq_enable();
	image = sw_task_image(task);
	rcu_read_unlock();
	if (!mm)
		return -ESRCH;
	/* With some to spare for what the process maps meanwhile. */
	room = READ_ONCE(mm->map_count) * 5ULL / 4 + 16;
	listing = kvmalloc(struct_size(listing, parts, 1 + room), GFP_SAMPLER);
	error = !listing ? -ENOMEM : !id ? -ENOSPC : 0;
	if (!error) {
		*listing = (struct listing){ .room = room };
		listing->parts[0] =
			(union space_part){ .head = { 0, image, mm->start_stack, 0, id } };
		error = fill_listing(listing, &lookup, mm, task->tgid);
	}
	mmdrop(mm);
	if (error) {
		kvfree(listing);
		return error;
	}
	mutex_lock(&spaces->lock);
	while (spaces->listed_parts > MAX_LISTED_PARTS)
		drop_listing(spaces, list_last_entry(&spaces->listings, struct listing, link));
	list_add(&listing->link, &spaces->listings);
	spaces->listed_parts += room;
	mutex_unlock(&spaces->lock);
	return id;
}

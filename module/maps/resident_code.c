// SPDX-License-Identifier: GPL-2.0
#include "maps/mm_lock.h"
#include "maps/resident_code.h"
#include "tasks.h"
#include "walk/pages.h"

/* Returns 0 with a reference in *@page. The kernel refuses devices' and secret memory. */
static int get_resident_page(struct mm_struct *mm, u64 address, struct page **page)
{
	struct vm_area_struct *vma;
	int error = sw_mm_lock_if_alive(mm, true);

	if (error)
		return error;
	/* Asked for an address outside them all, some kernels would grow a stack to reach it. */
	vma = address == (unsigned long)address ? compat_vma_at(mm, address) : NULL;
	if (vma && vma->vm_flags & (VM_READ | VM_EXEC))
		error = compat_get_resident_page(vma, address, page);
	else
		error = -ENODATA;
	sw_mm_unlock(mm);
	return error;
}

int sw_resident_code_read(struct task_struct *task, struct stackwell_code *request)
{
	struct mm_struct *mm;
	struct page *page;
	bool was_read;
	int error;

	rcu_read_lock();
	mm = sw_task_grab_mm(task);
	rcu_read_unlock();
	if (!mm)
		return -ESRCH;
	error = get_resident_page(mm, request->address, &page);
	mmdrop(mm);
	if (error)
		return error;
	was_read = sw_pages_copy(request->bytes, page, offset_in_page(request->address),
				 sizeof(request->bytes));
	put_page(page);
	return was_read ? 0 : -ENODATA;
}

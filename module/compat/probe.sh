#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# probe.sh OUTPUT COMPILER FLAG...
# Defines HAVE_NAME in OUTPUT for each probe below that compiles against this kernel.
# Kbuild exports VERSION, PATCHLEVEL and objtree.
set -eu
output=$1
shift

probes='
VM_FLAGS_SET (void)vm_flags_set
INODE_GET_CTIME (void)inode_get_ctime
INODE_GET_MTIME (void)inode_get_mtime
FILE_USER_PATH (void)file_user_path
MM_LOCK_COUNT (void)(((struct mm_struct *)0)->mm_lock_seq + 1)
MM_LOCK_SEQCOUNT (void)((struct mm_struct *)0)->mm_lock_seq.sequence
VMA_DETACHED (void)((struct vm_area_struct *)0)->detached
VMA_REFCNT (void)((struct vm_area_struct *)0)->vm_refcnt
FILE_REF (void)((struct file *)0)->f_ref
ANON_PAGE_INDEX (void)linear_anon_page_index
TASK_THROTTLED (void)((struct task_struct *)0)->throttled
TASK_STATE (void)((struct task_struct *)0)->__state
SWITCH_STATE trace_sched_switch(0, 0, 0, 0)
LOCK_CONTENTION (void)LCB_F_MUTEX
INTERRUPT_CONTEXT_LEVEL (void)interrupt_context_level
START_POLL_RCU (void)start_poll_synchronize_rcu
PATH_PERMISSION (void)path_permission
PAGE_KMEMCG (void)PageKmemcg
FOLIOS (void)folio_put
FOLIO_MAYBE_DMA_PINNED (void)folio_maybe_dma_pinned
READ_FOLIO (void)((struct address_space_operations *)0)->read_folio
MAPLE_TREE (void)((struct mm_struct *)0)->mm_mt
WRITE_PROTECT_SEQ (void)((struct mm_struct *)0)->write_protect_seq
SAMPLE_FLAGS (void)((struct perf_sample_data *)0)->sample_flags
HRTIMER_SETUP (void)hrtimer_setup
FOLL_NOFAULT (void)FOLL_NOFAULT
GUP_VMAS get_user_pages_remote(0, 0, 0, 0, 0, 0, 0)
'
headers='
#include <linux/fs.h>
#include <linux/pagemap.h>
#include <linux/perf_event.h>
#include <trace/events/lock.h>
#include <trace/events/sched.h>
'

compile() {
	"$@" -DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' -w -fsyntax-only -x c - 2>&1
}

# Checked first, since an old kernel's headers may not compile at all.
if [ $((VERSION * 1000 + PATCHLEVEL)) -lt 5010 ]; then
	echo "stackwell: Linux $VERSION.$PATCHLEVEL is too old; the module needs 5.10 or later" >&2
	exit 1
fi

# Without this, a broken toolchain would read as a kernel that has none of the features.
echo "$headers" | compile "$@" >&2 || {
	echo "stackwell: the kernel's own headers do not compile; see above" >&2
	exit 1
}

# One run serves all: each probe poses as a file, whose name is in the errors if it fails.
errors=$({
	echo "$headers"
	echo "$probes" | sed -n 's/^\([A-Z_]*\) \(.*\)/#line 1 "HAVE_\1"\nvoid probe_\1(void) { \2; }/p'
} | compile "$@") || true

for name in $(echo "$probes" | cut -d' ' -f1); do
	case $errors in
	*"HAVE_$name:"*) ;;
	*) echo "#define HAVE_$name 1" ;;
	esac
done >"$output"

if grep -qsw __fput_sync "${objtree:?}/Module.symvers"; then
	echo '#define HAVE_FPUT_SYNC 1' >>"$output"
fi

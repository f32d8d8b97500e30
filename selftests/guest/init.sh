#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# A guest's first process: makes a throwaway root of the host's files, and enters it.
set -eu
# The shell finds busybox's commands through /proc.
/bin/busybox mkdir /proc
/bin/busybox mount -t proc proc /proc
# shellcheck source=/dev/null
. /settings

for module in $BOOT_MODULES; do
	insmod "$module"
done

# mount_host TAG FOLDER OPTIONS
mount_host() {
	mkdir -p "$2"
	mount -t 9p -o "trans=virtio,version=9p2000.L,msize=262144,$3" "$1" "$2"
}

mount_host host /host ro,cache=loose
mkdir /changes /new
mount -t tmpfs -o size=90% tmpfs /changes
mkdir -m 755 /changes/upper /changes/work
options="lowerdir=/host$ROOT,upperdir=/changes/upper,workdir=/changes/work"
# 9p passes on the host's error numbers. That for an unsupported attribute is another on mips.
[ "$(uname -m)" != mips64 ] || options="$options,userxattr"
mount -t overlay -o "$options" overlay /new
mkdir -p /new/run /new/proc /new/sys /new/dev /new/root "/new$TOP"
mount -t tmpfs -o mode=755 tmpfs /new/run
[ "$ROOT" = / ] || mount -o bind "/host$TOP" "/new$TOP"
mount_host control /new/run/guest cache=none
mount_host share /new/share cache=mmap

mkdir -p /new/usr/lib/modules
cp -a /lib/modules/* /new/lib/modules/
cp /bin/busybox /settings /main.sh /new/run/
mount -o move /proc /new/proc
exec /bin/busybox switch_root /new /run/busybox sh /run/main.sh

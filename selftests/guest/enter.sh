#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# enter.sh ROOT CHECKOUT CACHE COMMAND...
# Runs a command inside an unpacked tree, with the two folders at their usual paths.
# The mounts live in a namespace of their own and end with the command.
set -eu

if [ "$1" != --unshared ]; then
	[ "$(id -u)" = 0 ] || user=--map-root-user
	exec unshare ${user:+"$user"} --mount "$0" --unshared "$@"
fi
root=$2
for folder in /dev /proc "$3" "$4"; do
	mkdir -p "$root$folder"
	mount --rbind "$folder" "$root$folder"
done
shift 4
mkdir -p "$root/tmp"
[ -L "$root/usr/bin/awk" ] || ln -sf gawk "$root/usr/bin/awk"
PATH=/usr/sbin:/usr/bin TMPDIR=/tmp exec chroot "$root" "$@"

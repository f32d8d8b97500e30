#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Runs the command in the guest's root, and leaves what the host needs to judge the run.
# Any failure here ends init, so the kernel panics and the run fails.
set -eu
# shellcheck source=/dev/null
. /run/settings

prepare() {
	mount -t sysfs sysfs /sys
	mount -t devtmpfs devtmpfs /dev
	mkdir -p /dev/pts /dev/shm /tmp
	chmod 1777 /tmp
	ln -s /proc/self/fd /dev/fd
	ln -s fd/0 /dev/stdin
	ln -s fd/1 /dev/stdout
	ln -s fd/2 /dev/stderr
	mount -t devpts devpts /dev/pts
	mount -t tmpfs tmpfs /dev/shm
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
	mount -t debugfs debugfs /sys/kernel/debug
	mount -t tracefs tracefs /sys/kernel/tracing
	mount -t securityfs securityfs /sys/kernel/security
	[ ! -d /proc/sys/net/ipv4 ] || ip link set lo up
	date -s "@$(cat /run/guest/now)" >/dev/null

	# Tests that drop root still have to reach the checkout.
	folder=$(dirname "$TOP")
	while [ "$folder" != / ]; do
		chmod a+x "$folder"
		folder=$(dirname "$folder")
	done
}

# This script then runs again, as a service. Tidying the host's files would take minutes.
hand_over_to_systemd() {
	rm -rf /.dockerenv /etc/fstab /etc/systemd/system/*
	mkdir -p /run/systemd/system
	ln -s /dev/null /run/systemd/system/systemd-tmpfiles-setup.service
	printf '%s\n' '[Unit]' 'FailureAction=reboot-immediate' '[Service]' 'IgnoreSIGPIPE=no' \
		'ExecStart=/run/busybox sh /run/main.sh' >/run/systemd/system/command.service
	exec /lib/systemd/systemd --unit=command.service
}

if [ $$ = 1 ]; then
	prepare
	[ -z "$SYSTEMD" ] || hand_over_to_systemd
fi

cd "$DIRECTORY"
status=0
if [ -s /run/guest/command ]; then
	/bin/bash /run/guest/command </dev/null >>/run/guest/stdout 2>>/run/guest/stderr || status=$?
else
	setsid cttyhack /bin/bash || true
fi

# An object is reported once two scans in a row find it unchanged, and it is five seconds old.
if [ -e /sys/kernel/debug/kmemleak ]; then
	[ ! -e /sys/module/stackwell ] || rmmod stackwell
	echo scan >/sys/kernel/debug/kmemleak
	sleep 5
	echo scan >/sys/kernel/debug/kmemleak
	cat /sys/kernel/debug/kmemleak >/run/guest/leaks
fi

sync
dmesg >/run/guest/dmesg
echo "$status" >/run/guest/status
reboot -f

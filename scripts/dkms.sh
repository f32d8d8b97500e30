#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The part of `make install` and `make uninstall` that DKMS does.
#   dkms.sh check VERSION     fails, before anything is changed, if installing cannot work
#   dkms.sh install VERSION   builds and installs /usr/src/stackwell-VERSION, in place of any other
#   dkms.sh remove            removes every version
set -euo pipefail
shopt -s nullglob
PATH=$PATH:/usr/sbin:/sbin
# DKMS runs the kernel's make, which must not inherit the calling one's variables.
unset MAKEFLAGS MFLAGS MAKELEVEL
release=$(uname -r)

fail() {
	echo "$*" >&2
	exit 1
}

remove_all_but() {
	local link version
	for link in /var/lib/dkms/stackwell/*/source; do
		version=$(basename "$(dirname "$link")")
		[[ $version != "$1" && $version != kernel-* ]] || continue
		dkms remove "stackwell/$version" --all
		rm -rf "/usr/src/stackwell-$version"
	done
}

[ "$(id -u)" = 0 ] || fail "Changing the installed module needs root: run this with sudo."
if [ "$(dpkg-query -W -f '${db:Status-Status}' stackwell-dkms 2>/dev/null)" = installed ]; then
	fail "The package stackwell-dkms owns the module: run 'sudo apt purge stackwell-dkms' first."
fi

case $1 in
check)
	command -v dkms >/dev/null || fail "DKMS is not installed: run 'make deps'."
	[ -f "/lib/modules/$release/build/Makefile" ] ||
		fail "The headers of Linux $release are not installed: run 'make deps'."
	# shellcheck source=/dev/null
	supported=$(. ./dkms.conf && echo "$BUILD_EXCLUSIVE_KERNEL")
	[[ $release =~ $supported ]] || fail "Linux $release is too old: Stackwell needs 5.10 or later."
	;;
install)
	# The same version may have been built from other sources, for several kernels.
	kernels=("$release")
	for built in /var/lib/dkms/stackwell/kernel-*; do
		built=${built##*/kernel-}
		built=${built%-*}
		[[ $built = "$release" || ! -d /lib/modules/$built/build ]] || kernels+=("$built")
	done
	[ ! -d "/var/lib/dkms/stackwell/$2" ] || dkms remove "stackwell/$2" --all
	dkms add "stackwell/$2"
	for kernel in "${kernels[@]}"; do
		dkms build "stackwell/$2" -k "$kernel"
	done
	remove_all_but "$2"
	for kernel in "${kernels[@]}"; do
		dkms install "stackwell/$2" -k "$kernel" --force
	done
	[ ! -d /sys/module/stackwell ] ||
		echo "The earlier module is still loaded: run 'sudo modprobe -r stackwell'."
	echo "Load the module with 'sudo modprobe stackwell'."
	;;
remove)
	remove_all_but ""
	[ ! -d /sys/module/stackwell ] || echo "The module is still loaded: run 'sudo rmmod stackwell'."
	;;
esac

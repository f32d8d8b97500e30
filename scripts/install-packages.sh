#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# install-packages.sh [--kernel-headers KDIR] LIST...
# Installs the missing Debian packages of scripts/packages/LIST.txt and LIST-*.txt, and names them.
# With --kernel-headers, also the running kernel's headers unless KDIR exists.
set -euo pipefail
shopt -s nullglob
lists=$(dirname "$0")/packages
wanted=()

headers=
if [ "$1" = --kernel-headers ]; then
	[ -d "$2" ] || headers=linux-headers-$(uname -r)
	shift 2
fi
for list; do
	mapfile -t -O "${#wanted[@]}" wanted < <(sed 's/ *#.*//; /^$/d' "$lists/$list"{,-*}.txt)
done

if ! command -v apt-get >/dev/null && command -v dnf >/dev/null; then
	names=$(printf '%s\n' "${wanted[@]}" | awk 'NR == FNR { own[$1] = $2; next }
		{ printf "%s ", $1 in own ? own[$1] : $1 }' "$lists/for-dnf.map" -)
	echo "Run: sudo dnf install $names${headers/linux-headers/kernel-devel}" >&2
	echo "On RHEL and its rebuilds, some of those are in CRB and EPEL." >&2
	exit 0
elif ! command -v apt-get >/dev/null; then
	echo "This machine has no apt. Install its counterparts of: ${wanted[*]} $headers" >&2
	exit 0
fi

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
mapfile -t missing < <(printf '%s\n' "${wanted[@]}" | sort -u | grep -vxF "$installed")
[ -n "${missing[*]}$headers" ] || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
[ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
"${apt[@]}" update || echo "Going on with the package lists as they are." >&2
if [ -n "$headers" ] && apt-cache pkgnames "$headers" | grep -xF "$headers" >/dev/null; then
	missing+=("$headers")
elif [ -n "$headers" ]; then
	echo "apt has no $headers. Name a kernel's headers with 'make KDIR=DIR'," \
		"or try Stackwell in a guest with 'make demo'." >&2
fi
[ "${#missing[@]}" != 0 ] || exit 0

echo "Installing ${missing[*]}" >&2
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >&2

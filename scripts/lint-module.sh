#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# lint-module.sh FOLDER FILE... -- CLANG-TIDY...
# Builds the modules under FOLDER with W=1, -Werror and sparse, then runs clang-tidy on those of
# the files that the build compiled, with the build's own flags.
set -euo pipefail
folder=$PWD/$1
shift
files=()
while [ "$1" != -- ]; do
	files+=("$1")
	shift
done
shift

for kernel in 6.1 6.12; do
	build=$folder/module-$kernel
	headers=$(selftests/guest/fetch "$kernel")
	make module test-module KDIR="$headers" MODULE_BUILD="$build" W=1 KCFLAGS=-Werror \
		C=1 CHECK="$PWD/scripts/sparse.sh" CONFIG_DEBUG_INFO_BTF_MODULES=
done

# The kernel's paravirt calls and unaligned reads look like uses of uninitialized values.
checks='--checks=-clang-analyzer-core.uninitialized.*'
status=0
for file in "${files[@]}"; do
	object=$build/${file%.c}.o
	record=$(dirname "$object")/.$(basename "$object").cmd
	if [ ! -f "$record" ] || { [ "$object.ok" -nt "$object" ] && [ "$object.ok" -nt .clang-tidy ]; }; then
		continue
	fi
	# Most of gcc's other flags are unknown to clang.
	mapfile -t flags < <(sed -n '1{s/^[^=]*= //; s/;.*//; p}' "$record" | xargs printf '%s\n' |
		sed -nE '/^-include$/{N; p}; /^-(nostdinc|std=|[ID]|fshort-wchar|funsigned-char)/p')
	# The kernel's headers, unlike ours, are not ours to judge.
	flags=("${flags[@]/#-I${headers%/*}/-isystem${headers%/*}}")
	if (source=$PWD/$file && cd "$headers" && "$@" "$checks" "$source" -- "${flags[@]}" -O2); then
		touch "$object.ok"
	else
		status=1
	fi
done
exit "$status"

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What `make demo` runs in its guest.
set -eu
[ -n "${STACKWELL_GUEST:-}" ] || { echo "This loads a kernel module: run 'make demo'." >&2; exit 1; }

step() {
	printf '\n$ %s\n' "$1"
	eval "$1" 2>&1
}

cd /share
echo "In a throwaway guest with Linux $(uname -r). ladder recurses 20,000 calls deep,"
echo "and has no frame pointers."
step 'modprobe stackwell max_stack=32768'
step 'stackwell record -F 99 --duration 3 -- ladder 20000 1000000'
step 'stackwell dump -i stackwell.data >stacks.txt'
echo "One of its stacks:"
awk -v RS= -F '\n' '
	NF > most && !/kernel.kallsyms/ { most = split($0, lines, "\n") }
	END {
		for (i = 1; i <= most; i++) {
			if (i <= 7 || i > most - 6)
				print lines[i]
			else if (i == 8)
				printf "\t... %d more frames ...\n", most - 13
		}
	}' stacks.txt
rm stacks.txt
step 'stackwell report | head -n 30'
step 'stackwell export --format flamegraph -o flamegraph.html'

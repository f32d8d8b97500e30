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
echo "In a throwaway guest with Linux $(uname -r). Debian's stripped python3 is running"
echo "examples/orders.py, which recurses 20,000 calls deep."
exec 3< <(exec /usr/bin/python3 "$(dirname "$0")/../examples/orders.py")
python=$!
read -r _ <&3
step 'modprobe stackwell'
step "stackwell record -F 49 --duration 10 -p $python"
kill "$python"
step 'stackwell dump -i stackwell.data --frames program >stacks.txt'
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
step 'stackwell report --lines --percent-limit 5'
step 'stackwell export --format flamegraph -o flamegraph.html'

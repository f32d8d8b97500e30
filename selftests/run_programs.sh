#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# run_programs.sh TEST...
# Runs test programs, which print TAP. TEST is a path, or PATH:PATTERN for some of its cases.
# One that crashes, runs no case, or skips or leaves out one adds a failure of its own.
set -u
here=$(dirname "$0")
output=$(mktemp)
trap 'rm -f "$output"' EXIT
failed=0

for test in "$@"; do
	program=${test%%:*}
	pattern=${test#"$program"}
	pattern=${pattern#:}
	case $program in
	*.py) command=(/usr/bin/python3 -B "$here/unittest_tap.py" "$program" ${pattern:+"$pattern"}) ;;
	*) command=("$program" ${pattern:+-t "$pattern"}) ;;
	esac

	echo "# selftests: ${program##*/}"
	SECONDS=0
	"${command[@]}" 2>&1 | tee "$output"
	status=${PIPESTATUS[0]}
	echo "# ${program##*/} took $SECONDS s"

	if grep -aq '^not ok' "$output"; then
		failed=1
		continue
	elif [ "$status" != 0 ]; then
		fault="ended with status $status"
	elif ! grep -aq '^ok [0-9]' "$output"; then
		fault="ran no test"
	elif ! grep -aqx "1\.\.$(grep -ac '^ok [0-9]' "$output")" "$output"; then
		fault="did not report as many tests as it planned"
	elif grep -aqi '^ok .*# SKIP' "$output"; then
		fault="skipped a test"
	else
		continue
	fi
	echo "not ok ${program##*/} $fault"
	failed=1
done
exit "$failed"

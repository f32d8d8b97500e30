#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# sparse, failing on any finding outside the kernel's own headers.
findings=$(sparse "$@" 2>&1) || { echo "$findings" >&2; exit 1; }
! echo "$findings" | grep -E ': (warning|error): ' | grep -vE '^(\./|/[^:]*/linux-headers-)' >&2

#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# link-tree.sh FOLDER PATH...
# Mirrors the source files at each PATH under FOLDER as symbolic links.
set -eu
folder=$1
shift

mkdir -p "$folder"
find "$folder" -xtype l -delete
for path; do
	[ -e "$path" ] || continue
	parent=$folder/$(dirname "$path")
	mkdir -p "$parent"
	cp --recursive --symbolic-link --force "$PWD/$path" "$parent"
done

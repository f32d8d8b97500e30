#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# build-deb.sh FOLDER
# Builds the Debian packages in FOLDER from a copy of the sources, with a changelog for VERSION.
set -euo pipefail
shopt -s nullglob
version=$(cat VERSION)
copy=$1/stackwell-$version

rm -rf "$copy" "$1"/stackwell*_*
mkdir -p "$copy"
cp -a Kbuild LICENSE Makefile VERSION dkms.conf ./*.md completion debian docs examples include man \
	module scripts systemd userspace "$copy"

changed=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
cat >"$copy/debian/changelog" <<END
stackwell ($version) unstable; urgency=medium

  * Stackwell $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -uR -d "@$changed")
END

cd "$copy"
env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign --build=binary
ls "$1"/*.deb

# SPDX-License-Identifier: GPL-2.0
"""Installs, uses and removes Stackwell as its users do, in guests with a fresh Debian root."""

import re
import shutil
import tempfile
import unittest
from pathlib import Path

import kernels
from debian import TOP, Archive, cached, capture, digest, sources
from guest import Guest
from machines import MACHINES

VERSION = (TOP / "VERSION").read_text().strip()
RELEASE = kernels.find("6.1", MACHINES["x86_64"]).release
OTHER_RELEASE = RELEASE.replace("-amd64", "-cloud-amd64")

PROLOGUE = f"""
set -x -o pipefail
export PATH=/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive
cd /tmp
trap 'tail -n 30 /var/lib/dkms/stackwell/*/build/make.log' ERR
is_built_for() {{ dkms status | grep -Fx "stackwell/{VERSION}, $1, x86_64: installed"; }}
use() {{
    is_built_for {RELEASE}
    cp "$1/share/doc/stackwell/examples/modprobe.conf" /etc/modprobe.d/example.conf
    modprobe stackwell
    test "$(cat /sys/module/stackwell/parameters/max_stack)" = 131072
    test "$(command -v stackwell)" = "$1/bin/stackwell"
    test -s "$1"/share/man/man1/stackwell.1*
    stackwell doctor
    stackwell record -o profile -- dd if=/dev/zero of=/dev/null bs=1M count=3000
    stackwell report -i profile >report
    grep read_zero report
    rmmod stackwell
}}
nothing_is_left() {{
    test -z "$(dkms status)"
    test -z "$(find /boot /etc /usr /var -iname '*stackwell*' | tee /dev/stderr)"
    if modprobe stackwell; then exit 1; fi
}}
"""


def fresh_root(packages):
    """A minimal Debian 12 with these packages and the guest kernel's headers."""
    wanted = ",".join(sorted({*packages, f"linux-headers-{RELEASE}"}))
    return cached(f"fresh-{digest(wanted)}", lambda folder: capture(
        "mmdebstrap", "--variant=essential", f"--include={wanted}", "bookworm", folder / "root",
        *sources("bookworm"))) / "root"


def listed_packages(*names):
    return [line for name in names
            for line in (TOP / f"scripts/packages/{name}.txt").read_text().splitlines()
            if not line.startswith("#")]


class InstallTest(unittest.TestCase):
    def setUp(self):
        self.share = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check_in_guest(self, packages, script):
        guest = Guest("6.1", memory="3G", parallel=True, timeout=3000, share=self.share,
                      root=fresh_root(packages), module=False, programs=False)
        self.assertEqual(guest.run(["bash", "-Eec", PROLOGUE + script]), 0)

    def test_packages(self):
        capture("make", "-C", TOP, "deb", f"BUILD={self.share}")
        built = self.share / "deb"
        self.assertEqual(capture("lintian", "--fail-on=error,warning", "--allow-root",
                                 *built.glob("*.changes")), "")
        # The root gets only what the packages ask for, so a missing dependency shows.
        needs = []
        for package in (*built.glob("stackwell_*.deb"), *built.glob("stackwell-dkms_*.deb")):
            shutil.copy(package, self.share)
            needs += re.findall(r"(?:^|, )([^\s,]+)", capture("dpkg-deb", "-f", package, "Depends"))
        Archive("bookworm", "amd64").download([f"linux-headers-{OTHER_RELEASE}"], self.share)
        self.check_in_guest(needs, f"""
            dpkg -i /share/stackwell*.deb
            use /usr
            dpkg -i /share/linux-headers-*.deb
            is_built_for {OTHER_RELEASE}
            dpkg --purge stackwell stackwell-dkms
            nothing_is_left""")

    def test_clone(self):
        capture("git", "clone", "--bare", "--no-hardlinks", TOP, self.share / "origin.git")
        self.check_in_guest(["git", *listed_packages("build", "install")], f"""
            git clone file:///share/origin.git source
            make -C source -j2 install CFLAGS=-O0 PREFIX=/usr DESTDIR=/tmp/stage
            test -x stage/usr/bin/stackwell -a -s stage/usr/src/stackwell-{VERSION}/dkms.conf
            make -C source uninstall PREFIX=/usr DESTDIR=/tmp/stage
            test -z "$(find stage ! -type d)"
            nothing_is_left
            make -C source install
            use /usr/local
            make -C source uninstall
            nothing_is_left""")

# SPDX-License-Identifier: GPL-2.0
"""Installs, uses and removes Stackwell as its users do, in guests with a fresh Debian root.

A guest takes minutes to compile the module, so the root's own compiler first fills a ccache
outside the guest. Everything else, DKMS included, happens in the guest."""
# packages: deb check-all

import re
import shutil
import tempfile
import unittest
from pathlib import Path

import kernels
from debian import CACHE, JOBS, TOP, Archive, cached, capture, digest, sources
from guest import Guest
from machines import MACHINES

VERSION = (TOP / "VERSION").read_text().strip()
RELEASE = kernels.find("6.1", MACHINES["x86_64"]).release
OTHER_RELEASE = RELEASE.replace("-amd64", "-cloud-amd64")
COMPILER_CACHE = CACHE / "ccache"
SETTINGS = f"""
export PATH=/usr/lib/ccache:/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive
export CCACHE_DIR={COMPILER_CACHE} CCACHE_DEPEND=1 CCACHE_COMPILERCHECK=content LANG=C.UTF-8
export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,locale CC=gcc
"""

PROLOGUE = SETTINGS + f"""
PS4='+ $SECONDS s: '
set -x -o pipefail
export CCACHE_DIR=/share/ccache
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
    stackwell record -o profile -- dd if=/dev/zero of=/dev/null bs=1M count=2000
    stackwell report -i profile >report
    grep read_zero report
    rmmod stackwell
}}
nothing_is_left() {{
    test -z "$(dkms status)"
    test -z "$(find /boot /etc /run /usr /var -iname '*stackwell*' | tee /dev/stderr)"
    if modprobe stackwell; then exit 1; fi
}}
"""


def fresh_root(packages):
    """A minimal Debian 12 with these packages and the guest kernel's headers."""
    wanted = ",".join(sorted({*packages, "ccache", f"linux-headers-{RELEASE}"}))
    return cached(f"fresh-{digest(wanted)}", lambda folder: capture(
        "mmdebstrap", "--variant=essential", f"--include={wanted}", "bookworm", folder / "root",
        *sources("bookworm"))) / "root"


def compile_module(files, release):
    """A script that compiles the module with the paths and arguments that DKMS will use."""
    folder = f"/var/lib/dkms/stackwell/{VERSION}/build"
    return f"""
        rm -rf {folder}; mkdir -p {folder}; cp -r {files} {folder}
        make -j{JOBS} KERNELRELEASE={release} -C /lib/modules/{release}/build M={folder}"""


def listed_packages(*names):
    return [line for name in names
            for line in (TOP / f"scripts/packages/{name}.txt").read_text().splitlines()
            if not line.startswith("#")]


class InstallTest(unittest.TestCase):
    def setUp(self):
        self.share = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def compile_ahead(self, root, script):
        """Runs the script in a copy of the root, and gives the guest what it compiled."""
        COMPILER_CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as copy:
            capture("cp", "-al", f"{root}/.", copy)
            capture(TOP / "selftests/guest/enter.sh", copy, self.share, COMPILER_CACHE,
                    "bash", "-ec", f"{SETTINGS} cd {self.share}; {script}")
        shutil.copytree(COMPILER_CACHE, self.share / "ccache")

    def check_in_guest(self, root, script):
        guest = Guest("6.1", memory="2G", timeout=1500, share=self.share, root=root,
                      module=False, programs=False)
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
        root, unpacked = fresh_root(needs), f"/usr/src/stackwell-{VERSION}/*"
        self.compile_ahead(root, f"""
            for package in stackwell-dkms*.deb linux-headers-*.deb; do
                dpkg-deb --fsys-tarfile $package | tar -x --keep-directory-symlink -C /
            done
            {compile_module(unpacked, RELEASE)}
            {compile_module(unpacked, OTHER_RELEASE)}""")
        self.check_in_guest(root, f"""
            dpkg -i /share/stackwell*.deb
            use /usr
            dpkg -i /share/linux-headers-*.deb
            is_built_for {OTHER_RELEASE}
            dpkg --purge stackwell stackwell-dkms
            nothing_is_left""")

    def test_clone(self):
        capture("git", "clone", "--bare", "--no-local", TOP, self.share / "origin.git")
        root = fresh_root(["git", *listed_packages("build", "install")])
        self.compile_ahead(root, f"""
            git clone origin.git /tmp/source
            make -C /tmp/source -j{JOBS} reader CFLAGS=-O0
            {compile_module("/tmp/source/{Kbuild,VERSION,include,module}", RELEASE)}""")
        self.check_in_guest(root, f"""
            git clone file:///share/origin.git source
            make -C source deps
            make -s -C source install CFLAGS=-O0 PREFIX=/usr DESTDIR=/tmp/stage
            test -x stage/usr/bin/stackwell -a -s stage/usr/src/stackwell-{VERSION}/dkms.conf
            make -C source uninstall PREFIX=/usr DESTDIR=/tmp/stage
            test -z "$(find stage ! -type d)"
            nothing_is_left
            make -C source install
            use /usr/local
            make -C source uninstall
            nothing_is_left""")

# SPDX-License-Identifier: GPL-2.0
"""Debian packages of any suite and architecture, unpacked into a cache and never installed."""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("STACKWELL_CACHE") or Path.home() / ".cache/stackwell").resolve()
JOBS = int(os.environ.get("STACKWELL_JOBS") or len(os.sched_getaffinity(0)))
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
INDEX_LIFETIME_SECONDS = 6 * 3600


class Failure(Exception):
    """Something went wrong that the message explains to the user."""


def say(text: str) -> None:
    print(f"guest: {text}", file=sys.stderr, flush=True)


def capture(*command: str | Path, cwd: Path | None = None, warnings: bool = False) -> str:
    """Runs a command and returns its output. Shows its errors if it fails, or with `warnings`."""
    # A calling make's variables (ARCH, KERNEL) must not reach the builds started here.
    env = {name: value for name, value in os.environ.items()
           if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "ARCH", "KDIR", "O")}
    done = subprocess.run(command, cwd=cwd, env=env | {"LC_ALL": "C"}, text=True,
                          errors="replace", stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    if warnings:
        sys.stderr.write(done.stderr)
    return done.stdout


@contextlib.contextmanager
def locked(path: Path, purpose: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY if path.exists() else os.O_CREAT, 0o644)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for {purpose}")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def cached(name: str, fill: Callable[[Path], None], version: str = "") -> Path:
    """Returns a folder of the cache, which `fill` makes unless it has for this version."""
    folder = CACHE / name
    stamp = folder / ".complete"
    with locked(CACHE / "locks" / name, name):
        if not stamp.exists() or stamp.read_text() != version:
            say(f"preparing {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            fill(folder)
            stamp.write_text(version)
    return folder


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def mirror(label: str) -> str | None:
    """Where this machine's apt finds the archive with that label."""
    found = capture("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}")
    return found.split()[0] if found else None


def sources(suite: str) -> list[str]:
    """The lines of a sources.list for a suite."""
    main = os.environ.get("STACKWELL_MIRROR") or mirror("Debian")
    if not main:
        raise Failure("apt knows no Debian mirror: run apt-get update, or set STACKWELL_MIRROR")
    release = suite.removesuffix("-backports")
    places = [(main, name) for name in sorted({release, suite})]
    # Guests need no security fixes, but Debian 12 gets its newer kernels only with them.
    if release == "bookworm" and (security := mirror("Debian-Security")):
        places.append((security, f"{release}-security"))
    lines = [f"deb [signed-by={KEYRING}] {uri} {name} main" for uri, name in places]
    if suite != release:
        lines.append(f"deb-src [signed-by={KEYRING}] {main} {suite} main")
    return lines


class Archive:
    """One suite for one architecture, seen through a private apt configuration."""

    def __init__(self, suite: str, architecture: str) -> None:
        self.home = home = CACHE / "apt" / f"{suite}-{architecture}"
        settings = {
            "Dir::State": home, "Dir::State::status": "/dev/null", "Dir::Cache": home,
            "Dir::Etc::sourcelist": home / "sources.list", "Dir::Etc::sourceparts": "/dev/null",
            "Dir::Etc::preferencesparts": "/dev/null", "Dir::Cache::pkgcache": "pkgcache.bin",
            "APT::Architecture": architecture, "APT::Architectures": architecture,
            "APT::Install-Recommends": "false", "APT::Sandbox::User": "root",
            "Acquire::Languages": "none", "Acquire::Retries": 3, "Debug::NoLocking": "true",
        }
        self.options = [f"-o{name}={value}" for name, value in settings.items()]
        stamp = home / "updated"
        with locked(home / "lock", f"the index of {suite}"):
            if not stamp.exists() or time.time() - stamp.stat().st_mtime > INDEX_LIFETIME_SECONDS:
                (home / "lists/partial").mkdir(parents=True, exist_ok=True)
                (home / "sources.list").write_text("\n".join(sources(suite)) + "\n")
                capture("apt-get", *self.options, "update", "--error-on=any")
                stamp.touch()

    def kernel_packages(self, pattern: str) -> list[str]:
        """Those that match, the one with the highest numbers in its name first."""
        names = capture("apt-cache", *self.options, "pkgnames", "linux-").split()
        return sorted((name for name in names if re.fullmatch(pattern, name)), reverse=True,
                      key=lambda name: [int(n) for n in re.findall(r"\d+", name)])

    def field(self, package: str, name: str) -> str:
        record = capture("apt-cache", *self.options, "show", "--no-all-versions", package)
        return "".join(re.findall(rf"^{name}: (.*)", record, re.M))

    def dependencies(self, package: str) -> list[str]:
        """What a package needs directly, taking the first of any alternatives."""
        return re.findall(r"(?:^|, )([^ ,]+)", self.field(package, "Depends"))

    def unpack_source(self, package: str, version: str, folder: Path) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
            capture("apt-get", *self.options, "source", "--download-only", "--only-source",
                    f"{package}={version}", cwd=Path(downloads))
            capture("dpkg-source", "--no-copy", "-x", *Path(downloads).glob("*.dsc"), folder)

    def download(self, packages: Sequence[str], folder: Path, closure: bool = False) -> None:
        """Fetches packages into a folder; with `closure`, all that they depend on too."""
        if closure:
            (folder / "partial").mkdir(exist_ok=True)
            capture("apt-get", *self.options, f"-oDir::Cache::archives={folder}", "install",
                    "--download-only", "-qq", *packages)
        else:
            capture("apt-get", *self.options, "download", *packages, cwd=folder)

    def unpack(self, packages: Sequence[str], root: Path, closure: bool = False) -> None:
        for name in ("bin", "sbin", "lib", "lib64"):
            if not (root / name).is_symlink():
                (root / "usr" / name).mkdir(parents=True, exist_ok=True)
                (root / name).symlink_to(f"usr/{name}")
        with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
            self.download(packages, Path(downloads), closure)
            for package in sorted(Path(downloads).glob("*.deb")):
                capture("bash", "-o", "pipefail", "-c", 'dpkg-deb --fsys-tarfile "$0" | '
                        'tar -x --keep-directory-symlink --no-same-owner -C "$1"', package, root)


def make_links_relative(root: Path) -> None:
    """So that they lead to the same files from outside the root as from within."""
    for folder, folders, files in os.walk(root):
        for link in (Path(folder, name) for name in folders + files):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(os.path.relpath(f"{root}{target}", folder))


def tree(name: str, suite: str, architecture: str, packages: Sequence[str]) -> Path:
    """A root folder that holds these packages and what they depend on, unconfigured."""
    def unpack(root: Path) -> None:
        Archive(suite, architecture).unpack(packages, root, closure=True)
        make_links_relative(root)
    return cached(f"{name}-{suite}-{architecture}-{digest(' '.join(packages))}", unpack)

# SPDX-License-Identifier: GPL-2.0
# packages: survey
"""Debian's programs at work: the share of their stacks that is whole, and an audit of each edge."""

import os
import re
import shutil
import subprocess
import unittest
from dataclasses import dataclass

import builds
from debian import TOP
from edge_audit import FILE, Frame, Object, audit, fault_of
from guest import Guest

SOURCES = TOP / "selftests/workloads"
SHARE = builds.BUILD / "survey"
# A stripped program's entry point has no name, but only it calls __libc_start_main.
ROOTED = re.compile(r"[^;]*;((_start|_dl_start_user|_*clone3?|runtime\.(goexit|mcall|morestack"
                    r"|mstart|clone|rt0_go)[\w.]*)(;| \d+$)|[^;[]*;__libc_start_main\b)")
JAVA = "-XX:+PreserveFramePointer"
INPUTS = f"""
head -c 1500000 /usr/bin/python3 >input
cat /usr/lib/python3.11/*.py >text
ffmpeg -v error -f lavfi -i mandelbrot=s=640x360 -frames 40 -pix_fmt yuv420p video.y4m
ffmpeg -v error -i video.y4m -preset veryfast video.mp4
ffmpeg -v error -i video.y4m -deadline realtime video.webm
ffmpeg -v error -i video.y4m -vf scale=1920:1080 -frames 1 picture.ppm
ffmpeg -v error -f lavfi -i anoisesrc=d=60:c=pink -ac 2 sound.wav
javac -d . {SOURCES}/Recurse.java
musl-gcc -O2 -D_GNU_SOURCE -static -o words {SOURCES}/words.c
"""
POSTGRES = """PATH=$PATH:$(echo /usr/lib/postgresql/*/bin); install -d -o nobody database
server() { setpriv --reuid nobody --regid nogroup --clear-groups "$@" -D database; }
server initdb --no-sync -U root; server pg_ctl start -o '-k /tmp'
export PGHOST=127.0.0.1 PGUSER=root PGDATABASE=postgres; pgbench -i -q"""
NGINX = """echo 'user root; pid /tmp/nginx.pid; events {} http { access_log /tmp/log; gzip on;
gzip_types *; server { listen 127.0.0.1:8080; root /usr/share/common-licenses; } }' >nginx.conf
nginx -e /tmp/errors -c /tmp/nginx.conf"""
SQL = """create table t(a, b); create index i on t(b);
with recursive n(x) as (select 1 union all select x + 1 from n limit 1e8)
insert into t select x, hex(randomblob(8)) from n"""


@dataclass
class Program:
    command: str
    depth: int = 5  # that the deepest stack is to exceed
    before: str = ":"
    after: str = ":"
    options: str = ""
    seconds: int = 5  # or 0, to its end at a lower rate

    def script(self, name):
        limit = f"-F 199 timeout {self.seconds}" if self.seconds else ""
        return (f"({self.before}; stackwell record -o '/share/{name}.data' -F 99 {self.options} "
                f"{limit} {self.command} || [ $? = 124 ]; {self.after}) >/dev/null\n")


def again(command):
    return Program(f"sh -c 'while {command}; do :; done'")


SERVERS = {
    "PostgreSQL": Program("pgbench -n -c 4 -T 60", 5, POSTGRES, "server pg_ctl stop", "-a"),
    "SQLite": Program(f"sqlite3 :memory: '{SQL}'"),
    "Redis": Program("redis-benchmark -q -l -n 2000 -P 8", 5,
                     "redis-server --daemonize yes; until redis-cli ping; do :; done",
                     "redis-cli shutdown nosave", "-a"),
    "nginx": Program("wrk -t 1 -d 60 -H 'Accept-Encoding: gzip' http://127.0.0.1:8080/BSD", 5,
                     NGINX, "kill $(cat nginx.pid)", "-a"),
    "git": again("git diff --no-index --patience text input -a --stat | git hash-object --stdin"),
}
CODECS = {
    "x264": again("x264 --quiet --no-progress -o /dev/null video.y4m"),
    "ffmpeg": Program("ffmpeg -v error -stream_loop 4 -i video.mp4 -stream_loop 4 -i video.webm "
                      "-filter_complex hstack -f null -", seconds=0),
    "lame": again("lame --quiet sound.wav /dev/null"),
    "flac": again("flac -s -8 -c sound.wav"),
    "cjpeg": again("cjpeg -optimize picture.ppm | djpeg"),
    "cwebp": again("cwebp -quiet picture.ppm -o /dev/null"),
}
LIBRARIES = {
    "xz": Program("xz -k -T2 input", seconds=0),
    "zstd": again("zstd -9 -c text | zstd -d"),
    "bzip2": again("bzip2 -c text"),
    "brotli": again("brotli -c text"),
    "openssl": Program("openssl speed -seconds 1 -bytes 4096 sha256 sha512 aes-128-cbc rsa2048",
                       seconds=0),
    "gpg": again("gpg -q --homedir /tmp --batch -z 0 --passphrase a -o - -c text"),
    "numpy": Program("/usr/bin/python3 -c 'import numpy as n\na = n.random.rand(200, 200)\n"
                     "for _ in range(10): n.fft.fft2(n.linalg.inv(a @ a))'", seconds=0),
    "PARI": again('echo "sqrtint(7^400000) % nextprime(2^600)" | gp -q'),
}
INTERPRETERS = {
    # Its depth sweeps to 5,000 and back, so only the last tenth is sure of a sample.
    "python3": Program(f"/usr/bin/python3 {SOURCES}/nested_lists.py", 4500, seconds=0),
    "ruby": Program(f"ruby {SOURCES}/blocks.rb", 5000, seconds=0),
    "perl": again("""perl -ne "\\$n{lc \\$_}++ for /\\w+/g; END { print sort keys %n }" text"""),
    "lua": Program("""lua5.4 -e 'while true do local t = {} for w in io.lines("text") do
t[#t + 1] = w:gsub("%s+", " ") end table.sort(t) end'"""),
    "php": Program("""php -r 'for (;;) { $w = str_word_count(file_get_contents("text", length:
200000), 1); natsort($w); md5(serialize(json_decode(json_encode($w)))); }'"""),
}
OTHERS = {
    "esbuild (Go)": again("esbuild --minify /usr/share/javascript/jquery/jquery.js"),
    "ripgrep (Rust)": again('rg -c "\\w+ing\\s+[a-z]{4}" /usr/lib/python3.11'),
    "musl": Program("/share/words text"),
    "short processes": Program("sh -c 'for i in $(seq 200); do /bin/echo; done'", seconds=0),
}
COMPILERS = {
    "g++": Program(f"g++ -ftemplate-depth=3000 -c {SOURCES}/templates.cc", 10000, seconds=0),
    "clang": Program(f"clang -O2 -D_GNU_SOURCE -c {SOURCES}/server.c", seconds=0),
    "make": Program(f"make -j2 -f /dev/null VPATH={SOURCES} CFLAGS='-O2 -D_GNU_SOURCE' "
                    "ladder turns", 20, options="-a", seconds=0),
}
JITS = {
    "node": Program(f"node {SOURCES}/recurse.js", 5000, seconds=0),
    "java": Program(f"java {JAVA} -cp /share Recurse", 1500, seconds=0),
    "groovy": Program(f"env JAVA_OPTS={JAVA} groovy {SOURCES}/recurse.groovy", 1024, seconds=0),
}


def on_this_machine(path):
    return re.sub("^/share", str(SHARE), path)


class Survey(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        shutil.rmtree(SHARE, ignore_errors=True)
        SHARE.mkdir()
        subprocess.run(["bash", "-ec", INPUTS], cwd=SHARE, check=True)

    def test_the_audit_finds_wrong_edges(self):
        program = Object(FILE, str(SHARE / "words"), 0, 0)
        listing = subprocess.check_output(["objdump", "-d", program.path], text=True)
        target, after = (int(word, 16) for word in re.search(
            r"call +(\w+) <strdup>\n +(\w+):", listing).groups())
        other = int(re.search(r"(\w+) <tick>:", listing)[1], 16)
        for address, callee, fault in ((after, target, None), (after + 1, target, "follows"),
                                       (after, other, "calls")):
            found = fault_of(Frame(program, address, True, "", 0),
                             Frame(program, callee, False, "", callee), program.path)
            self.assertEqual(found and found.split()[0], fault)

    def test_servers(self):
        self.check(SERVERS)

    def test_codecs(self):
        self.check(CODECS)

    def test_libraries(self):
        self.check(LIBRARIES)

    def test_interpreters(self):
        self.check(INTERPRETERS)

    def test_others(self):
        self.check(OTHERS)

    def test_compilers(self):
        self.check(COMPILERS)

    def test_jits(self):
        self.check(JITS)

    def check(self, programs):
        guest = Guest(memory="3G", share=SHARE, timeout=1800)
        script = ("modprobe stackwell max_stack=131072 max_cpu_percent=100; cd /tmp\n"
                  "PATH=/usr/bin:$PATH; cp /share/{input,text,video.*,picture.ppm,sound.wav} .\n")
        script += "".join(program.script(name) for name, program in programs.items())
        self.assertEqual(guest.run(["bash", "-ec", script]), 0)
        for name, program in programs.items():
            with self.subTest(name):
                total, whole, deepest = self.count(SHARE / f"{name}.data")
                edges, faults = audit(SHARE / f"{name}.data", on_this_machine)
                print(f"# | {name} | {total:,} | {whole / total:.2%} | {deepest:,} | {edges:,} | "
                      f"{len(faults)} |", *faults, sep="\n#   ")
                self.assertGreater(total, 200)
                self.assertGreaterEqual(whole / total, 0.99)
                self.assertGreater(deepest, program.depth)
                self.assertGreater(edges, 20)
                self.assertEqual(faults, [])

    def count(self, file):
        total = whole = deepest = 0
        with subprocess.Popen([os.environ["STACKWELL"], "export", "--format", "folded",
                               "--user-only", "-i", file], text=True,
                              stdout=subprocess.PIPE) as export:
            for line in export.stdout:
                count = int(line.rpartition(" ")[2])
                total += count
                if ROOTED.match(line) and "[broken" not in line:
                    whole += count
                    deepest = max(deepest, line.count(";"))
        self.assertEqual(export.returncode, 0)
        return total, whole, deepest

# SPDX-License-Identifier: GPL-2.0
# packages: check-all-symbols
"""Names, inline frames and lines of random addresses, against llvm-symbolizer and eu-addr2line."""

import json
import os
import random
import re
from collections import Counter
from pathlib import Path

from naming import LIBC, NamingCase, Program, dump, run

ADDRESSES_EACH = 3400

CPP = """
#include <algorithm>
#include <future>
#include <iostream>
#include <map>
#include <regex>
#include <sstream>
int main(int argc, char **argv)
{
    std::map<std::string, std::vector<int>> found;
    std::regex pattern(argv[argc - 1]);
    for (std::string line; std::getline(std::cin, line);)
        if (std::smatch match; std::regex_search(line, match, pattern))
            found[match.str()].push_back(line.size());
    for (auto &[word, sizes] : found) {
        std::stable_sort(sizes.begin(), sizes.end(), [](int a, int b) { return a % 7 < b % 7; });
        std::cout << word << std::async([&sizes = sizes] { return sizes.front(); }).get();
    }
}
"""

RUST = """
use std::collections::{BTreeMap, HashMap};
fn main() {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for line in std::io::stdin().lines() {
        for word in line.unwrap().split_whitespace() {
            *counts.entry(word.to_lowercase()).or_default() += 1;
        }
    }
    let sorted: BTreeMap<_, _> = counts.into_iter().collect();
    std::thread::spawn(move || println!("{:?}", sorted)).join().unwrap();
}
"""


def place(file, line):
    return f"{os.path.basename(file)}:{line}" if int(line) else ""


def ask_llvm(path, addresses):
    answers = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={path}",
                  text="".join(f"{address:#x}\n" for address in addresses))
    return [[(frame["FunctionName"], place(frame["FileName"], frame["Line"]))
             for frame in json.loads(answer)["Symbol"]] for answer in answers.splitlines()]


def ask_elfutils(path, address):
    lines = run("eu-addr2line", "-fi", "-e", path, hex(address)).splitlines()
    return [(name.partition(" inlined at ")[0], place(*source.split(":")[:2]))
            for name, source in zip(lines[::2], lines[1::2])]


class Agreement(NamingCase):
    def compare(self, program, symbols):
        code = run("readelf", "-sW", symbols.path)
        functions = sorted({(int(start, 16), int(size, 0)) for start, size in
                            re.findall(r": (\w+) +(\w+) FUNC ", code) if int(size, 0)})
        aliases = {}
        for start, name in re.findall(r": (\w+) +\w+ I?FUNC .* ([^\s@]+)(?:@.*)?$", code, re.M):
            aliases.setdefault(name, set()).add(start)
        dice = random.Random(1)
        addresses = [start + dice.randrange(size) for start, size in
                     dice.choices(functions, [size for _, size in functions], k=ADDRESSES_EACH)]
        self.record(program, addresses)
        result = dump(self.recording, "--inline", "--lines", "--no-demangle")
        self.assertEqual(self.messages + result.messages, [])

        def agree(ours, theirs):
            """Aliases are one function: libc's own name for malloc is __libc_malloc."""
            (name, line), (other, other_line) = ours[-1], theirs[-1]
            name = name.partition(" [or ")[0]  # Functions that were folded into one are aliases.
            return (ours[:-1] == theirs[:-1] and line == other_line and
                    aliases.get(name, set()) & aliases.get(other.partition("@")[0], set()))

        verdicts = Counter()
        for i, theirs in enumerate(ask_llvm(symbols.path, addresses)):
            ours = [(name, source if re.search(r":[1-9]\d*$", source) else "")
                    for name, source in result.places(i)]
            verdicts["with a line"] += bool(ours[0][1])
            verdicts["inlined"] += len(ours) > 1
            if agree(ours, theirs):
                verdicts["as llvm-symbolizer"] += 1
                continue
            second = ask_elfutils(symbols.path, addresses[i])
            verdicts["as eu-addr2line" if agree(ours, second) else "as neither"] += 1
            print(f"# {addresses[i]:#x}\n#  ours {ours}\n#  llvm {theirs}\n#  eu   {second}")
        print(f"# {self.id()}: {dict(verdicts)}")
        self.assertGreater(verdicts["with a line"], ADDRESSES_EACH * 0.6)
        self.assertGreater(verdicts["inlined"], ADDRESSES_EACH * 0.1)
        self.assertLessEqual(verdicts["as neither"], ADDRESSES_EACH // 1000)

    def test_libc(self):
        libc = Program(LIBC)
        build_id = libc.build_id
        self.compare(libc, Program(Path(f"/usr/lib/debug/.build-id/{build_id[:2]}",
                                        f"{build_id[2:]}.debug")))

    def test_cpp(self):
        app = self.build("-std=c++17", source=CPP, suffix=".cc", compiler="g++")
        self.compare(app, app)

    def test_rust(self):
        run("/usr/bin/rustc", "-O", "-g", "-o", self.dir / "app", self.write("app.rs", RUST))
        self.compare(*[Program(self.dir / "app")] * 2)

# SPDX-License-Identifier: GPL-2.0
"""--help, the man pages and bash completion keep up with the commands."""

import re
import subprocess
from pathlib import Path

from terminal import Terminal
from viewing import ENVIRONMENT, STACKWELL, ViewTest

TOP = Path(__file__).resolve().parents[2]


def options_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][a-z-]+|-[a-zA-Z])(?![\w-])", text))


def page(name):
    text = subprocess.run(["mandoc", "-T", "ascii", "-O", "width=1000", TOP / f"man/{name}.1"],
                          check=True, text=True, stdout=subprocess.PIPE).stdout
    return re.sub(".\b", "", text)


class Manual(ViewTest):
    def commands(self):
        commands = re.findall(r"^  (\w+) ", self.text("--help"), re.M)
        self.assertIn("report", commands)
        return commands

    def test_the_pages_are_well_formed(self):
        result = subprocess.run(["mandoc", "-T", "lint", "-W", "warning", *TOP.glob("man/*.1")],
                                capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stdout + result.stderr), (0, ""))

    def test_each_command_has_examples_and_a_page_with_its_options(self):
        overview = page("stackwell")
        shared_long = {option for option in options_in(overview) if option.startswith("--")}
        for command in self.commands():
            self.assertIn(f"stackwell-{command}(1)", overview)
            text = self.text(f"{'lock report' if command == 'lock' else command} --help")
            described, _, examples = text.partition("\nExample")
            own = options_in(re.sub("systemctl .*", "", page(f"stackwell-{command}")))
            self.assertRegex(examples, f"stackwell {command}")
            self.assertEqual(options_in(described) - own - options_in(overview), set(), command)
            self.assertEqual({option for option in own - options_in(text) - shared_long
                              if option.startswith("--")}, set(), command)

    def test_completion(self):
        (self.folder / "some file.data").touch()
        terminal = Terminal(self.folder, ENVIRONMENT | {
            "PATH": f"{Path(STACKWELL).parent}:{ENVIRONMENT['PATH']}"})
        self.addCleanup(terminal.close)
        (self.folder / "rc").write_text(". /usr/share/bash-completion/bash_completion\n"
                                        f". '{TOP}/completion/stackwell.bash'\nPS1='> '")
        terminal.start("bash --rcfile rc")
        for typed, added in (("doc", "tor"), ("help ex", "port"), ("lock rep", "ort"),
                             ("lock report -k acq", "uired"), ("lock record --min", "-wait"),
                             ("report --no-ch", "ildren"), ("report -s dso,symb", "ol"),
                             ("report -s time,cg", "roup"), ("lock report --sort cg", "roup"),
                             ("report -g fra", "ctal"), ("report -G --std", "io"),
                             ("top --show=w", "all"), ("export -f pp", "rof"),
                             ("diff -f f", "lamegraph"), ("diff so", r"me\ file.data"),
                             ("dump -i so", r"me\ file.data"), ("record -e task-c", "lock"),
                             ("record --call-graph f", "p"), ("stat --user roo", "t"),
                             ("top -u roo", "t"), ("dump --call-graph d", "warf"),
                             ("record -e a:b -- mktem", "p")):
            terminal.wait_for(r"\A>$")
            terminal.press("-l", f"stackwell {typed}\t")
            terminal.wait_for(rf"\A> stackwell {re.escape(typed + added)}$")
            terminal.press("C-u")

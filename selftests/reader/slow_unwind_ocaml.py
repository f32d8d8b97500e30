# SPDX-License-Identifier: GPL-2.0
"""OCaml 5, whose code, fibers and calls of C each have a stack of their own."""

import os
from pathlib import Path

from unwind.support import SOURCES, TOOLS, TestInFolder, named_chains, output

PREFIX = Path(output(SOURCES.parents[1] / "guest/fetch", "conda", "ocaml=5.3").strip())


class Ocaml(TestInFolder):
    def test_stacks_go_on_through_fibers_and_c(self):
        program = self.folder / "effects"
        (self.folder / "effects.ml").write_text((SOURCES / "effects.ml").read_text())
        output(PREFIX / "bin/ocamlopt", "-g", "-o", program, "effects.ml", cwd=self.folder,
               env=os.environ | {"OCAMLLIB": str(PREFIX / "lib/ocaml"),
                                 "PATH": f"{PREFIX}/bin:{os.environ['PATH']}"})
        chains = named_chains(output(TOOLS / "instants", "2000", program), program)
        whole = [";".join(reversed(names)) for is_whole, names in chains if is_whole]
        self.assertGreater(len(whole), len(chains) * 0.99)
        in_fiber = [stack for stack in whole if ".in_fiber" in stack]
        self.assertGreater(len(in_fiber), len(chains) * 0.8)
        for stack in in_fiber:
            self.assertRegex(stack, r"^_start;.*;main;.*;caml_start_program;.*\.handle_\d+;"
                                    r"caml_runstack;camlEffects\.in_fiber")
        for switch in "caml_c_call;caml_format_int", "caml_call_gc;":
            self.assertTrue(any(switch in stack for stack in in_fiber), switch)

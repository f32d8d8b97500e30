# SPDX-License-Identifier: GPL-2.0
"""What the views say of frames without names, and what they take to name the kernel's."""

from viewing import ViewTest

TEXT = 0xffffffff81000000
SIZE = 0x1000000
STACK = {"entry": 0x100, "vfs_read": 0x400000, "spin_lock": SIZE - 0x1000}


class Remedies(ViewTest):
    def test_the_header_names_the_files_that_mostly_lack_names(self):
        self.record("""
            object bare file /usr/lib/libbare.so build_id=aabb
            object half file /usr/lib/libhalf.so build_id=ccdd
            object plain file /opt/plain
            sample user=main;open@bare;?@bare=16;?@bare=32
            sample user=main;open@half;?@half=16;?@plain=16""")
        notes = self.text("report --header-only").partition("/opt/plain\n")[2].splitlines()
        self.assertEqual(notes[:2], [
            "# no names for 2 of the 3 distinct frames in /usr/lib/libbare.so",
            "# no names for 1 of the 1 distinct frames in /opt/plain, which has no build-id; "
            "record a build that has its symbols"])
        self.assertRegex(notes[2], "-dbgsym.*DEBUGINFOD_URLS")


class KernelLists(ViewTest):
    def view(self, listed_at, base=0, preamble="", first=""):
        """Returns the kernel's frames, and the messages."""
        frames = ";".join(f"?@k={TEXT + offset + 16}" for offset in STACK.values())
        self.record(f"{preamble}\nobject k kernel [kernel.kallsyms] base={base} has_names=0\n"
                    f"sample kernel={first}{frames}")
        (self.folder / "list").write_text("".join(
            f"{listed_at + offset:x} T {name}\n"
            for name, offset in {"_stext": 0, **STACK, "_etext": SIZE}.items()))
        result = self.attempt("export --format folded --kallsyms list")
        return result.stdout.decode().split()[0].replace("_[k]", "").split(";")[1:], result.stderr

    def test_a_list_that_cannot_be_checked_is_used_with_a_warning(self):
        for listed_at, base in (TEXT, 0), (TEXT + 0x200000, TEXT):
            names, messages = self.view(listed_at, base)
            self.assertEqual(names, list(STACK))
            self.assertRegex(messages, rb"\A.*cannot tell whether list is its kernel's.*\n\Z")

    def test_a_list_with_other_functions_is_refused(self):
        names, messages = self.view(TEXT, preamble="property kernel_symbols 1234")
        self.assertEqual(set(names), {"[unknown]"})
        self.assertRegex(messages, rb"\A.*ignoring list: it is another kernel's\n\Z")

    def test_a_list_from_another_boot_is_refused(self):
        names, messages = self.view(TEXT + 0x200000)
        self.assertEqual(set(names), {"[unknown]"})
        self.assertRegex(messages, rb"\A.*ignoring list: .*another boot\n\Z")

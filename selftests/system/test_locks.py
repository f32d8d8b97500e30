# SPDX-License-Identifier: GPL-2.0
"""lock record and lock report, on stackwell_test.ko and on pthreads."""

import platform

from support import STACKWELL, TRACES_LOCKS, run
from waiting import LOCK_FUNCTION, WAITER, WaitTest

HELD_MS = 80
LOCKS = {
    "mutex": ("mutex", "test_mutex"),
    "heap_mutex": ("mutex", ""),
    "rwsem_read": ("rwsem:R", "test_rwsem"),
    "rwsem_write": ("rwsem:W", "test_rwsem"),
    "rt_mutex": ("rt-mutex", "test_rt_mutex"),
    "percpu_read": ("pcpu-sem:R", "test_percpu_rwsem"),
    "percpu_write": ("pcpu-sem:W", "test_percpu_rwsem"),
    "semaphore": ("semaphore", "test_semaphore"),
    "timeout": ("semaphore", "test_semaphore"),
    "rwlock_read": ("rwlock:R", "test_rwlock"),
    "rwlock_write": ("rwlock:W", "test_rwlock"),
    "nested": ("rwlock:W", "test_rwlock"),
}
if "PREEMPT_RT" in platform.version():
    # No lock spins there. A mutex is an rt-mutex, and a read-write lock has one inside it.
    LOCKS = {scenario: ("rt-mutex" if kind == "mutex" else kind, symbol)
             for scenario, (kind, symbol) in LOCKS.items() if not kind.startswith("rw")}


class KernelLocks(WaitTest):
    def test_each_type_has_its_caller_its_name_and_its_time(self):
        measured = self.record("lock record", WAITER, "kernel", HELD_MS, *LOCKS)
        rows = self.lock_rows()
        for scenario, (kind, symbol) in LOCKS.items():
            with self.subTest(scenario):
                row = rows[f"want_{scenario}"]
                self.assertEqual([row[key] for key in ("type", "lock", "contended", "acquired")],
                                 [kind, symbol, "1", "0" if scenario == "timeout" else "1"])
                self.assert_lasted(row["total_ns"], HELD_MS, measured[f"want_{scenario}"])
        self.assertEqual([name for name in rows if LOCK_FUNCTION.search(name)], [])

        if "nested" in LOCKS:
            inner = rows["want_in_interrupt"]
            self.assertEqual(inner["lock"], "test_interrupt_rwlock")
            self.assert_lasted(inner["total_ns"], HELD_MS, int(rows["want_nested"]["total_ns"]))

        stacks = [stack for stack, _ in self.folded("lock")
                  if any(frame.startswith("want_") for frame in stack)]
        self.assertTrue(stacks)
        for stack in stacks:
            self.assertEqual(stack[1], "_start", stack)
            self.assertRegex(";".join(stack), r";main;ask_kernel;.*vfs_write_\[k\];")
            self.assertNotRegex(";".join(stack), r"\[(broken|truncated)")
        self.assertRegex(self.lock_report("--stacks"),
                         r"want_mutex \[k\]\n(.*\[k\]\n)+.*write\n +ask_kernel\n +main\n")


class UntracedLocks(WaitTest):
    def test_their_absence_is_told(self):
        self.assertRegex(run(STACKWELL, "lock", "record", "-o", self.file, "true").stderr,
                         "only futexes are recorded: .* Linux 5.19")


if TRACES_LOCKS:
    del UntracedLocks
else:
    del KernelLocks


class Locks(WaitTest):
    def test_pthreads(self):
        measured = self.record("lock record", WAITER, "pthread", HELD_MS)
        rows = self.lock_rows("--idle")
        for caller, kind in (("want_mutex", "pthread-mutex"), ("want_rwlock", "pthread-rwlock:R"),
                             ("want_news", "condvar")):
            self.assertEqual(rows[caller]["type"], kind)
            self.assert_lasted(rows[caller]["total_ns"], HELD_MS, measured[caller])
        self.assertEqual(int(rows["want_mutex"]["address"], 16), measured["busy_mutex"])
        self.assertEqual(rows["want_mutex"]["lock"], "busy_mutex")
        self.assertNotIn("want_news", self.lock_rows())

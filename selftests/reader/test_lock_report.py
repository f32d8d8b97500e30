# SPDX-License-Identifier: GPL-2.0
"""lock report on recordings whose every wait is known."""

import csv
import os
import subprocess
import unittest

from recording_format import make_recording

SPIN, READ, WRITE, RT, PERCPU, MUTEX = (1 << bit for bit in range(6))
ACQUIRED, UNFINISHED = 8, 16
FUTEX_WAIT, FUTEX_WAIT_BITSET = 128, 137

KERNEL = f"""
thread 1 1 first
sample kind=lock detail={MUTEX} kernel=sys_open;open+28;!mutex_lock;!__mutex_lock \
    user=main;load address=0x1000 lock=files_mutex+0 flags={ACQUIRED} weight=100 count=3
epoch
thread 1 2 second
sample kind=lock detail={MUTEX} kernel=sys_open;open+28;!mutex_lock user=main;a,b*50;save \
    address=0x1000 lock=files_mutex+0 weight=900
sample kind=lock detail={READ} kernel=fault+5;!down_read address=0x2000 flags={ACQUIRED} \
    weight=10 count=5
sample kind=lock detail={WRITE} kernel=map+6;!down_write address=0x2000 flags={UNFINISHED} \
    weight=1000
"""
LIBC = "object libc file /lib/libc.so.6\n"
JVM = LIBC + """
object vm file /jdk/libjvm.so
object stub file [generated]
object j file Shop.java language=Java
"""
AQS = "java.util.concurrent.locks.AbstractQueuedSynchronizer"


def java_wait(methods, native="Unsafe_Park@vm;Parker::park@vm"):
    """The methods are from the root, and LOCKS stands for their package."""
    methods = methods.replace("LOCKS", "java.util.concurrent.locks").split()
    return (f"sample kind=futex detail={FUTEX_WAIT_BITSET} user=Shop.buy@j+12;"
            + "".join(f"{method}@j;" for method in methods)
            + f"{native};pthread_cond_wait@libc;?@libc\n")


def report(description, *options):
    return subprocess.run([os.environ["STACKWELL"], "lock", "report", "-i", "-", *options],
                          input=make_recording(f"purpose lock\n{description}"), capture_output=True)


class LockReport(unittest.TestCase):
    def text(self, description, *options):
        result = report(description, *options)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return result.stdout.decode()

    def rows(self, description, columns, *options):
        table = csv.DictReader(self.text(description, "-x,", *options).splitlines())
        return [" ".join(row[column] for column in columns.split()) for row in table]

    def test_rows_by_caller(self):
        self.assertEqual(self.text(KERNEL, "-x,", "--all-fields").splitlines(), [
            "contended,acquired,total_ns,avg_ns,max_ns,type,caller,lock,address,median_ns,p99_ns",
            "4,3,1200,300,900,mutex,open+0x1c,files_mutex,0x1000,100,900",
            "1,0,1000,1000,1000,rwsem:W,map+0x6,,0x2000,1000,1000",
            "5,5,50,10,10,rwsem:R,fault+0x5,,0x2000,10,10"])

    def test_programs_get_the_released_columns_and_no_more(self):
        named = KERNEL.replace("thread 1 2 second", "thread 1 2 second second-in-full")
        for options, names in (((), "type,caller,lock,address"), (("-t",), "tid,comm"),
                               (("-l",), "type,address,lock,caller")):
            titles, *rows = csv.reader(self.text(named, "-x,", *options).splitlines())
            self.assertEqual(",".join(titles), f"contended,acquired,total_ns,avg_ns,max_ns,{names}")
            self.assertEqual({len(row) for row in rows}, {len(titles)})

    def test_rows_by_thread_and_by_lock(self):
        self.assertEqual(self.rows(KERNEL, "contended total_ns tid comm", "-t"),
                         ["7 1950 2 second", "3 300 1 first"])
        self.assertEqual(self.rows(KERNEL, "contended type lock caller", "-l"),
                         ["4 mutex files_mutex open+0x1c", "6 rwsem  (several)"])

    def test_java_waits_are_told_apart_by_their_callers(self):
        park, event = " LOCKS.LockSupport.park sun.misc.Unsafe.park", ";os::PlatformEvent::park@vm"
        for expected, wait in (
            ("java-monitor", java_wait("", "Runtime1::x@vm;ObjectMonitor::EnterI@vm" + event)),
            ("java-monitor", java_wait("", "monitorenter@stub;?@vm;?@vm")),
            ("java-monitor", java_wait("java.lang.Object.wait", "ObjectMonitor::wait@vm;"
                                       "ObjectMonitor::ReenterI@vm" + event)),
            ("java-lock", java_wait(f"LOCKS.ReentrantLock.lock {AQS}.acquire" + park)),
            ("java-lock", java_wait(f"{AQS}$ConditionObject.await {AQS}.acquireQueued" + park)),
            ("java-rwlock:R", java_wait("LOCKS.ReentrantReadWriteLock$ReadLock.lock "
                                        f"{AQS}.acquireShared {AQS}.acquire" + park)),
            ("java-rwlock:W", java_wait("LOCKS.StampedLock.writeLock" + park)),
            ("park", java_wait(f"{AQS}$ConditionObject.await" + park)),
            ("park", java_wait(f"{AQS}.acquireSharedInterruptibly {AQS}.acquire" + park)),
            ("park", java_wait("java.lang.Object.wait", "ObjectMonitor::wait@vm" + event)),
            ("park", java_wait("", "ObjectMonitor::enter@vm;Monitor::IWait@vm" + event)),
        ):
            with self.subTest(wait):
                self.assertEqual(self.rows(JVM + wait, "type caller", "--idle", "--lines"),
                                 [f"{expected} Shop.buy (Shop.java:12)"])
                self.assertEqual(len(self.rows(JVM + wait, "type")), expected != "park")

    def test_threads_have_their_full_names(self):
        self.assertEqual(self.rows(KERNEL.replace("2 second", "2 second second%2cone"),
                                   "tid comm thread", "-t", "--all-fields"),
                         ["2 second second,one", "1 first "])

    def test_every_column_sorts(self):
        orders = {"contended": "fom", "acquired": "fom", "total": "omf", "wait_total": "omf",
                  "avg": "mof", "max": "mof", "type": "ofm", "caller": "fmo",
                  "count": "fom", "median": "mof", "p99": "mof"}
        for key, order in orders.items():
            self.assertEqual("".join(row[0] for row in self.rows(KERNEL, "caller", "-k", key)),
                             order, key)

    def test_filters_and_the_row_limit(self):
        self.assertEqual(self.rows(KERNEL, "total_ns", "--comm", "first"), ["300"])
        self.assertEqual(self.rows(KERNEL, "total_ns", "--focus", "save"), ["900"])
        self.assertEqual(self.rows(KERNEL, "total_ns", "-E", "2"), ["1200", "1000"])

    def test_types(self):
        types = {0: "semaphore", SPIN: "spinlock", SPIN | READ: "rwlock:R", RT: "rt-mutex",
                 SPIN | WRITE: "rwlock:W", MUTEX | SPIN: "mutex", RT | READ: "rwlock-rt:R",
                 PERCPU | READ: "pcpu-sem:R", PERCPU | WRITE: "pcpu-sem:W"}
        waits = "\n".join(f"sample kind=lock detail={flags} kernel=f" for flags in types)
        self.assertEqual(self.rows(waits, "type"), list(types.values()))

    def test_no_row_is_named_for_a_lock_function(self):
        waits = """sample kind=lock kernel=!schedule;!_raw_spin_lock;do_raw_spin_lock;!slowpath \
                       kernel_end=2 weight=2
                   sample kind=lock kernel=!down;tick+1;!_raw_spin_lock;do_raw_spin_lock weight=1"""
        self.assertEqual(self.rows(waits, "caller"), ["[truncated: max_stack]", "tick+0x1"])

    def test_stacks_are_whole_and_folded(self):
        lines = [line.strip() for line in self.text(KERNEL, "--stacks", "-E1").splitlines()]
        first = lines.index("75.00%  0.900 us in 1 wait")
        self.assertEqual(lines[first + 1:first + 5],
                         ["mutex_lock [k]", "open [k]", "sys_open [k]", "save"])
        self.assertRegex(lines[first + 5], "a.*b.*50")
        self.assertEqual(lines[first + 6:first + 8], ["main", "25.00%  0.300 us in 3 waits"])
        self.assertIn("and 1 more", self.text(KERNEL, "--stacks=1"))
        self.assertEqual(self.text(KERNEL, "--stacks", "--no-fold-recursion").count(" b\n"), 50)

    def test_futexes_are_told_apart_by_their_stacks(self):
        stacks = [
            ("a+1;pthread_mutex_lock@libc;?@libc", FUTEX_WAIT),
            ("b+1;pthread_cond_wait@libc;?@libc", FUTEX_WAIT),
            ("c+1;pthread_cond_wait@libc;__pthread_mutex_cond_lock@libc", FUTEX_WAIT),
            ("malloc@libc+1;__lll_lock_wait_private@libc", FUTEX_WAIT),
            ("d+1;syscall@libc", FUTEX_WAIT),
            ("e+1;pthread_cond_wait@libc;?@libc", FUTEX_WAIT_BITSET),
        ]
        waits = LIBC + "\n".join(f"sample kind=futex user=main;{stack} detail={operation}"
                                 for stack, operation in stacks)
        locks = ["pthread-mutex a+0x1 ", "pthread-mutex b+0x1 ", "pthread-mutex c+0x1 ",
                 "libc-lock malloc+0x1 ", "futex d+0x1 "]
        self.assertEqual(self.rows(waits, "type caller acquired"), locks)
        self.assertEqual(self.rows(waits, "type caller acquired", "--idle"),
                         [*locks, "condvar e+0x1 "])
        self.assertRegex(self.text(waits), r"# Idle: +1 \(1.000 ms\)")

    def test_one_address_in_two_processes_is_two_futexes(self):
        waits = "\n".join(f"thread {pid} {tid} app\nsample kind=futex address=64 user=f"
                          for pid, tid in ((1, 1), (1, 2), (3, 3)))
        self.assertEqual(self.rows(waits, "contended", "-l"), ["2", "1"])

    def test_the_header_tells_of_waits_at_both_ends(self):
        text = self.text(KERNEL + "losses unpaired=4 lost3=2")
        for words in ("Earlier: 4 ", "Open:    1 ", "2 too many waits at once"):
            self.assertIn(words, text)

    def test_names_stay_text(self):
        waits = "thread 1 1 a,%22%0a%1b\nsample kind=lock kernel=f"
        self.assertEqual(self.rows(waits, "comm", "-t"), [r'a,"\x0a\x1b'])

    def test_a_recording_without_waits_says_how_to_get_some(self):
        self.assertIn(b"stackwell lock record", report("").stderr)

    def test_bad_options_get_one_line(self):
        for options in ("-k nothing", "-t -l", "-x, --stacks", "--show cpu", "-E 0", "word"):
            result = report(KERNEL, *options.split())
            self.assertEqual((result.returncode, result.stdout, result.stderr.count(b"\n")),
                             (2, b"", 1), options)

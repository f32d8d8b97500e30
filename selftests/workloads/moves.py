# SPDX-License-Identifier: GPL-2.0
"""moves.py SECONDS NAME...: does each of the things below that is named, for so long."""

import gc
import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[1])


def spin():
    for _ in range(20000):
        pass


def repeat(function):
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        function()


def plain():
    repeat(spin)


def without_gil():
    def compress():
        zlib.compress(data)

    data = os.urandom(100000)
    thread = threading.Thread(target=repeat, args=[compress])
    thread.start()
    repeat(spin)
    thread.join()


def generators():
    def inner():
        while True:
            yield spin()

    def outer():
        yield from inner()

    repeat(outer().__next__)


def coroutines():
    class Pause:
        def __await__(self):
            yield

    async def inner():
        await Pause()
        spin()

    async def outer():
        while True:
            await inner()

    task = outer()
    repeat(lambda: task.send(None))


def greenlets():
    import greenlet

    def other():
        while True:
            spin()
            parent.switch()

    parent = greenlet.getcurrent()
    repeat(greenlet.greenlet(other).switch)


def forked():
    def in_child():
        repeat(spin)
        os._exit(0)

    if not os.fork():
        in_child()
    os.wait()


def remade():
    """Prints how often a function had the address of another."""
    def run(name):
        scope = {}
        exec(f"def {name}():\n for _ in range(20000): pass", scope)
        function = scope.pop(name)
        shared.append(names.get(id(function.__code__), name) != name)
        names[id(function.__code__)] = name
        function()

    def call_one():
        run("made_one")

    def call_two():
        run("made_two")

    names, shared = {}, []
    # Without the GIL, only a collection frees code.
    repeat(lambda: [call_one(), call_two(), gc.collect(0), call_two(), call_one(), gc.collect(0)])
    print(sum(shared))


def foreign_names():
    scope = {"spin": spin}
    exec(compile("def größe(): 計算()\ndef 計算(): 𠮷()\ndef 𠮷(): spin()", "/naïve/файл.py", "exec"),
         scope)
    repeat(scope["größe"])


def waits():
    def nap():
        time.sleep(0.02)

    def blocked_for_good():
        print("ready", flush=True)
        lock.acquire()

    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=blocked_for_good, daemon=True).start()
    repeat(nap)


def contends():
    def hold():
        with lock:
            time.sleep(0.02)
        time.sleep(0.001)

    lock = threading.Lock()
    thread = threading.Thread(target=repeat, args=[hold])
    thread.start()
    repeat(hold)
    thread.join()


for move in sys.argv[2:]:
    globals()[move]()

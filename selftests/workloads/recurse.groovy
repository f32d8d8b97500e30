def burn() { def x = 0, end = System.nanoTime() + 3000000000L; while (System.nanoTime() < end) x = x * 3 + 1 & 0xffff; x }
def r(n) { n == 0 ? burn() : r(n - 1) + 1 }
def thread = new Thread(null, { r(1100) }, "deep", 64 << 20)
thread.start()
thread.join()

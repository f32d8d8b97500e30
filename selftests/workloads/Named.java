// SPDX-License-Identifier: GPL-2.0
// Threads with awkward names, which make strings for the collector to move among theirs.
// Prints "TID PATTERN" for each, where the pattern matches its every name, and then "ready".
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.CountDownLatch;

public class Named extends Thread {
    static final String[] NAMES = {
        "a-pool-with-a-long-name-1", "a-pool-with-a-long-name-2", "gr\u00f6\u00dfe",
        "\u6ce8\u6587-\ud835\udcb3-\u51e6\u7406-of-orders", "before", "renamed-by-itself-0"};
    static final CountDownLatch started = new CountDownLatch(NAMES.length);
    static PrintStream out;

    String decoy = "wrong";
    byte filler;
    final String[] kept = new String[1000];
    final String pattern;

    Named(String name) {
        super(new String(name.toCharArray()));
        pattern = name.equals("before") ? "renamed-by-another" : name.replace("-0", "-\\d+");
    }

    static void announce(String pattern) {
        try {
            out.println(Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName()
                        + " " + pattern);
        } catch (java.io.IOException error) {
            throw new IllegalStateException(error);
        }
    }

    @Override
    public void run() {
        announce(pattern);
        started.countDown();
        for (int round = 1; ; round++) {
            for (int i = 0; i < kept.length; i++)
                kept[i] = Integer.toString(round + i).concat("-is-the-name-of-no-thread");
            if (pattern.startsWith("renamed-by-itself") && round % 10 == 0)
                setName("renamed-by-itself-".concat(Integer.toString(round)));
            java.util.concurrent.locks.LockSupport.parkNanos(2000000);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread[] threads = new Thread[NAMES.length];

        out = new PrintStream(System.out, true, "UTF-8");
        for (int i = 0; i < NAMES.length; i++)
            (threads[i] = new Named(NAMES[i])).start();
        started.await();
        threads[4].setName("renamed-by-another");
        announce("main");
        out.println("ready");
        for (;;) {
            Thread.sleep(Long.parseLong(arguments[0]));
            System.gc();
        }
    }
}

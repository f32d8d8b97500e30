// SPDX-License-Identifier: GPL-2.0
// Threads that contend for each kind of lock, in methods named for..., and idle ones in idle...
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Waits {
    static final Object monitor = new Object(), quiet = new Object();
    static final Lock lock = new ReentrantLock(true), quietLock = new ReentrantLock();
    static final Condition never = quietLock.newCondition();
    static final ReadWriteLock both = new ReentrantReadWriteLock(true);
    static final ExecutorService pool = Executors.newFixedThreadPool(1);
    static final int KINDS = 10, CONTENDED_KINDS = 3;

    static void hold() throws Exception {
        Thread.sleep(20);
    }

    static void forMonitor() throws Exception {
        synchronized (monitor) {
            hold();
        }
    }

    static synchronized void forClass() throws Exception {
        hold();
    }

    static void forLock() throws Exception {
        lock.lock();
        hold();
        lock.unlock();
    }

    static void forReading() throws Exception {
        both.readLock().lock();
        hold();
        both.readLock().unlock();
    }

    static void forWriting() throws Exception {
        both.writeLock().lock();
        hold();
        both.writeLock().unlock();
    }

    static void idleInWait() throws Exception {
        synchronized (quiet) {
            quiet.wait(50);
        }
    }

    static void idleInAwait() throws Exception {
        quietLock.lock();
        never.await(50, TimeUnit.MILLISECONDS);
        quietLock.unlock();
    }

    static void idleInLatch() throws Exception {
        new CountDownLatch(1).await(50, TimeUnit.MILLISECONDS);
    }

    static void idleInSleep() throws Exception {
        Thread.sleep(50);
    }

    static void step(int kind) throws Exception {
        switch (kind) {
        case 0: forMonitor(); break;
        case 1: forClass(); break;
        case 2: forLock(); break;
        case 3: forReading(); break;
        case 4: forWriting(); break;
        case 5: idleInWait(); break;
        case 6: idleInAwait(); break;
        case 7: idleInLatch(); break;
        case 8: idleInSleep(); break;
        default: pool.submit(new Thread()).get(); hold();
        }
        // A monitor is not fair, so the others need a chance.
        Thread.sleep(2);
    }

    public static void main(String[] arguments) throws Exception {
        final CountDownLatch warm = new CountDownLatch(KINDS + CONTENDED_KINDS);

        for (int i = 0; i < KINDS + CONTENDED_KINDS; i++) {
            final int kind = i % KINDS;

            new Thread("a-thread-that-waits-" + kind) {
                @Override
                public void run() {
                    try {
                        for (int round = 0; ; round++) {
                            step(kind);
                            if (round == 3)
                                warm.countDown();
                        }
                    } catch (Exception error) {
                        throw new IllegalStateException(error);
                    }
                }
            }.start();
        }
        warm.await();
        System.out.println("ready");
    }
}

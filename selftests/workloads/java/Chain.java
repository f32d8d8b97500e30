// SPDX-License-Identifier: GPL-2.0
package shop;

/**
 * Chain DEPTH WARM_DEPTH: spins below so many calls. Before that it makes WARM_DEPTH of them often
 * enough to be compiled. At depth 3,000 the others are called too seldom for that.
 */
public class Chain implements Runnable {
    static final int WARM_ROUNDS = 20000;
    static int depth, warmDepth;
    static volatile boolean isWarm, isOver;

    static long spin() {
        long value = 1;
        if (isWarm) System.out.println("ready");
        while (isWarm && !isOver) value = value * 31 + 1;
        return value;
    }

    static long rung0(int left) { return (left == 1 ? spin() : rung1(left - 1)) + 1; }
    static long rung1(int left) { return (left == 1 ? spin() : rung2(left - 1)) + 1; }
    static long rung2(int left) { return (left == 1 ? spin() : rung3(left - 1)) + 1; }
    static long rung3(int left) { return (left == 1 ? spin() : rung4(left - 1)) + 1; }
    static long rung4(int left) { return (left == 1 ? spin() : rung5(left - 1)) + 1; }
    static long rung5(int left) { return (left == 1 ? spin() : rung6(left - 1)) + 1; }
    static long rung6(int left) { return (left == 1 ? spin() : rung7(left - 1)) + 1; }
    static long rung7(int left) { return (left == 1 ? spin() : rung8(left - 1)) + 1; }
    static long rung8(int left) { return (left == 1 ? spin() : rung9(left - 1)) + 1; }
    static long rung9(int left) { return (left == 1 ? spin() : rung10(left - 1)) + 1; }
    static long rung10(int left) { return (left == 1 ? spin() : rung11(left - 1)) + 1; }
    static long rung11(int left) { return (left == 1 ? spin() : rung12(left - 1)) + 1; }
    static long rung12(int left) { return (left == 1 ? spin() : rung13(left - 1)) + 1; }
    static long rung13(int left) { return (left == 1 ? spin() : rung14(left - 1)) + 1; }
    static long rung14(int left) { return (left == 1 ? spin() : rung15(left - 1)) + 1; }
    static long rung15(int left) { return (left == 1 ? spin() : rung16(left - 1)) + 1; }
    static long rung16(int left) { return (left == 1 ? spin() : rung17(left - 1)) + 1; }
    static long rung17(int left) { return (left == 1 ? spin() : rung18(left - 1)) + 1; }
    static long rung18(int left) { return (left == 1 ? spin() : rung19(left - 1)) + 1; }
    static long rung19(int left) { return (left == 1 ? spin() : rung0(left - 1)) + 1; }

    public void run() {
        for (int round = 0; warmDepth > 0 && round < WARM_ROUNDS; round++) {
            rung0(warmDepth);
            if (round % 1000 == 0) java.util.concurrent.locks.LockSupport.parkNanos(100000000);
        }
        isWarm = true;
        rung0(depth);
    }

    public static void main(String[] words) {
        depth = Integer.parseInt(words[0]);
        warmDepth = Integer.parseInt(words[1]);
        new Thread(null, new Chain(), "deep", 256 << 20).start();
    }
}

// SPDX-License-Identifier: GPL-2.0
package shop;

/** Planted caller|leaf: is busy in a method that the compiler inlines, or in one that that calls. */
public class Planted {
    /* From these seeds the leaf's loop runs 50 times, and 2,002. */
    static final long BRIEF = 217, LONG = 1;
    /* Until the last compiler has main(), some 100,000 rounds in, an earlier one's calls the leaf. */
    static volatile long seed = BRIEF;
    static volatile long result;

    static void plantedCaller() {
        Thread.yield();
    }

    /*
     * A loop that the compiler can count may lose its safepoint, and so all trace of its method. And the
     * JVM gives the two instructions after a safepoint to the code that follows, so the loop is long.
     */
    static long plantedLeaf(long value) {
        do {
            value = value * 6364136223846793005L + 1;
            value = (value ^ value >>> 29) * 0x9e3779b97f4a7c15L;
            value = (value ^ value >>> 32) * 0x9e3779b97f4a7c15L;
            value = (value ^ value >>> 28) * 0x9e3779b97f4a7c15L;
            value = (value ^ value >>> 30) * 0xbf58476d1ce4e5b9L;
            value = (value ^ value >>> 27) * 0x94d049bb133111ebL;
            value = (value ^ value >>> 31) * 0xd6e8feb86659fd93L;
        } while (value >>> 53 != 0);
        return value;
    }

    static void outer(boolean isLeaf) {
        if (isLeaf) result = plantedLeaf(seed); else plantedCaller();
    }

    public static void main(String[] words) {
        boolean isLeaf = words[0].equals("leaf");
        /* A branch that the loop had never taken would have its code given up. */
        new java.util.Timer().schedule(new java.util.TimerTask() {
            public void run() { seed = LONG; System.out.println("ready"); }
        }, 2000);
        while (true) outer(isLeaf);
    }
}

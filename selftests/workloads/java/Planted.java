// SPDX-License-Identifier: GPL-2.0
package shop;

/** Planted caller|leaf: is busy in a method that the compiler inlines, or in one that that calls. */
public class Planted {
    static volatile long result;

    static void plantedCaller() {
        Thread.yield();
    }

    /* A loop that the compiler can count may lose its safepoint, and so all trace of its method. */
    static long plantedLeaf(long value) {
        do value = value * 6364136223846793005L + 1; while (value >>> 53 != 0);
        return value;
    }

    static void outer(boolean isLeaf) {
        if (isLeaf) result = plantedLeaf(result); else plantedCaller();
    }

    public static void main(String[] words) {
        for (int round = 0; ; round += round < 30000 ? 1 : 0) {
            outer(words[0].equals("leaf"));
            if (round == 29999) System.out.println("ready");
        }
    }
}

// SPDX-License-Identifier: GPL-2.0
package shop;

/** Planted caller|leaf: is busy in a method that the compiler inlines, or in one that that calls. */
public class Planted {
    static final byte[] BYTES = new byte[4096];
    static final java.util.zip.Adler32 SUM = new java.util.zip.Adler32();
    static volatile long result;

    static void plantedCaller() {
        SUM.update(BYTES, 0, BYTES.length);
    }

    static long plantedLeaf(long value) {
        for (long i = 0; i < 2000; i++) value = value * value + i;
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

// SPDX-License-Identifier: GPL-2.0
package shop;

/** Virtual whole|yields: spins in a virtual thread, which may have been put aside in between. */
public class Virtual {
    static volatile long result;

    static void spin() {
        System.out.println("ready");
        while (true) result++;
    }

    static void descend(int left, boolean yields) {
        if (left > 0) descend(left - 1, yields);
        if (yields) Thread.yield();
        spin();
    }

    public static void main(String[] words) throws Exception {
        Runnable task = () -> descend(200, words[0].equals("yields"));
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task))
            .join();
    }
}

// SPDX-License-Identifier: GPL-2.0
package shop;

import java.io.*;
import java.lang.reflect.Method;

/**
 * Remade SECONDS: loads, compiles and unloads classes, whose methods take each other's memory. Each
 * name is called only by its own caller. It ends by printing how many classes were unloaded.
 */
public class Remade {
    public static class Template {
        public static long madeXXX(long value) {
            for (int i = 0; i < 300; i++) value = value * 31 + i;
            return value;
        }

        public static long enter(long value) {
            for (int i = 0; i < 3000; i++) value = madeXXX(value);
            return value;
        }
    }

    static class Loader extends ClassLoader {
        Method make(String template, String name) throws Exception {
            byte[] bytes = template.replace("XXX", name).getBytes("ISO-8859-1");
            return defineClass(null, bytes, 0, bytes.length).getMethod("enter", long.class);
        }
    }

    static void callOne(String template) throws Exception {
        new Loader().make(template, "One").invoke(null, 1L);
    }

    static void callTwo(String template) throws Exception {
        new Loader().make(template, "Two").invoke(null, 1L);
    }

    public static void main(String[] words) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        InputStream file = Remade.class.getResourceAsStream("Remade$Template.class");
        for (int next; (next = file.read()) >= 0; ) bytes.write(next);
        String template = bytes.toString("ISO-8859-1");
        java.util.Random random = new java.util.Random(1);
        long end = System.nanoTime() + (long) (Double.parseDouble(words[0]) * 1e9);
        System.out.println("ready");
        for (int round = 1; System.nanoTime() < end; round++) {
            if (random.nextBoolean()) callOne(template); else callTwo(template);
            if (round % 8 == 0) System.gc();
        }
        System.out.println(
            java.lang.management.ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}

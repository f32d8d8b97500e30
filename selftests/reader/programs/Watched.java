// SPDX-License-Identifier: GPL-2.0
import java.util.Arrays;

/** Watched CLASS METHOD ARGUMENT...: calls a static method again and again, under the tracer. */
public class Watched {
    static native void signalTracer();

    public static void main(String[] words) throws Exception {
        java.lang.reflect.Method method = Class.forName(words[0]).getMethod(words[1], String[].class);
        signalTracer();
        while (true) {
            method.invoke(null, (Object) Arrays.copyOfRange(words, 2, words.length));
        }
    }
}

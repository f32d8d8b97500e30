// SPDX-License-Identifier: GPL-2.0
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.IntUnaryOperator;
import java.util.zip.CRC32;

/** Steps ROUNDS: makes each kind of call so often, and then once more between two signals. */
public class Steps {
    interface Shape {
        int area(int scale);
    }

    abstract static class Base implements Shape {
        abstract int sides();
    }

    static class Square extends Base {
        public int area(int scale) { return scale * scale + sides(); }
        int sides() { return 4; }
    }

    static class Triangle extends Base {
        public int area(int scale) { return scale / 2 + sides(); }
        int sides() { return 3; }
    }

    static class Circle extends Base {
        public synchronized int area(int scale) { return (int) (Math.sin(scale) * 3); }
        int sides() { return 0; }
    }

    static final RuntimeException FAILURE = new RuntimeException();
    static final Base[] SHAPES = {new Square(), new Triangle(), new Circle()};
    static final IntUnaryOperator TWICE = value -> slow(value) * 2;
    static final Object[] KEPT = new Object[8];
    static final CRC32 SUM = new CRC32();
    static final byte[] BYTES = new byte[40];
    static Object unknown = SHAPES[0];
    static MethodHandle handle;

    static native int throughNative(int value);

    static int fromNative(int value) { return fast(value) + 1; }

    static int fast(int value) { return value ^ 5; }

    /* The test keeps those whose names begin with "slow" from being compiled. */
    static int slow(int value) { return fast(value) + many(value, 1, 2, 3, 4, 5, 6, 7.5, null); }

    static int slowMany(int a, long b, int c, int d, int e, int f, int g, double h, Object i) {
        return a + (int) b + c + d + e + f + g + (int) h;
    }

    static int many(int a, long b, int c, int d, int e, int f, int g, double h, Object i) {
        return slowMany(a, b, c, d, e, f, g, h, i) + slowNothing();
    }

    static int slowNothing() { return 1; }

    static void slowThrower() { throw FAILURE; }

    static void thrower() { slowThrower(); }

    static int recurse(int depth) { return depth == 0 ? slow(depth) : recurse(depth - 1) + 1; }

    static int work(int round) throws Throwable {
        int sum = recurse(3) + TWICE.applyAsInt(round) + throughNative(round);
        sum += (int) handle.invokeExact(round);
        for (Base shape : SHAPES) {
            sum += ((Shape) shape).area(round) + shape.sides();
            KEPT[sum & 7] = new int[2][2];
        }
        try {
            thrower();
        } catch (RuntimeException failure) {
            sum++;
        }
        System.arraycopy(SHAPES, 0, KEPT, round & 3, 3);
        SUM.update(BYTES, 0, BYTES.length);
        return sum + (unknown instanceof Runnable ? 1 : 0) + KEPT[0].hashCode();
    }

    public static void main(String[] words) throws Throwable {
        KEPT[0] = "";
        handle = MethodHandles.lookup().findStatic(Steps.class, "fast",
                MethodType.methodType(int.class, int.class));
        for (int round = Integer.parseInt(words[0]); round > 0; round--) {
            work(round);
        }
        Thread.sleep(500);
        Watched.signalTracer();
        work(1);
        work(2);
        Watched.signalTracer();
    }
}

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import plugdnn.*;

/** The tests leave most handles to the collector, which a program may also do. */
public final class BindingTest {
    private static final Engine CPU = new Engine(Engine.Kind.CPU, 0);
    private static final Stream STREAM = new Stream(CPU);

    private BindingTest() {}

    public static void main(String[] arguments) {
        descriptorsKnowTheirLayout();
        memoryPrimitiveDescBindsAnEngine();
        everyImplementationMultiplies();
        buffersAreSharedOrCopied();
        everyKindOfPrimitiveRuns();
        failuresGiveTheirReason();
        useAfterCloseThrows();
        closingDuringACallIsSafe();
    }

    private static void descriptorsKnowTheirLayout() {
        long[] dims = {2, 3, 4, 5};
        MemoryDesc channelsLast = new MemoryDesc(dims, DataType.BF16, "nhwc");
        expect(channelsLast.get_dims(), dims);
        expect(channelsLast.get_strides(), new long[] {60, 1, 15, 3});
        expect(channelsLast.get_data_type(), DataType.BF16);
        expect(channelsLast, new MemoryDesc(dims, DataType.BF16, new long[] {60, 1, 15, 3}));
        expect(new MemoryDesc().get_dims(), new long[0]);
    }

    private static void memoryPrimitiveDescBindsAnEngine() {
        MemoryDesc blocked = new MemoryDesc(new long[] {1, 3, 2, 2}, DataType.F32, "nChw8c");
        MemoryPrimitiveDesc bound;
        try (Engine engine = new Engine(Engine.Kind.CPU, 0)) {
            bound = new MemoryPrimitiveDesc(blocked, engine);
        }
        expect(bound.desc(), blocked);
        expect(bound.get_size(), 128L);
        expect(bound.get_engine(), CPU);
        expect(new Memory(bound).get_primitive_desc(), bound);
        expect(new MemoryPrimitiveDesc(blocked, CPU).hashCode(), bound.hashCode());
        expect(bound.notEquals(new MemoryPrimitiveDesc(matrix("ab"), CPU)), true);
        expect(bound.notEquals(new MemoryPrimitiveDesc()), true);
        expect(new MemoryPrimitiveDesc(), new MemoryPrimitiveDesc());
        expectFailure(IllegalStateException.class, "empty", () -> new MemoryPrimitiveDesc().get_engine());
    }

    private static void everyImplementationMultiplies() {
        PrimitiveDesc product = new PrimitiveDesc(CPU, "matmul 2x2:2x2");
        do {
            Memory input = filled(1, 2, 3, 4), result = filled(0, 0, 0, 0);
            new Primitive(product).execute(STREAM, Map.of(Arg.SRC, input, Arg.WEIGHTS, input, Arg.DST, result));
            STREAM.await();
            expect(floats(result.buffer()), new float[] {7, 10, 15, 22});
        } while (product.next_impl());
        expect(product.impl_info_str().startsWith("cpu_ref:"), true);
        expect(new PrimitiveDesc(CPU, product.text(), "cpu_ref").impl_info_str(), product.impl_info_str());
    }

    private static void buffersAreSharedOrCopied() {
        ByteBuffer own = ByteBuffer.allocateDirect(24).order(ByteOrder.nativeOrder()).position(8);
        Memory rows = filled(1, 2, 3, 4), columns = new Memory(matrix("ba"), CPU, own);
        new Primitive(PrimitiveDesc.reorder(rows, columns)).execute(STREAM, Map.of(Arg.SRC, rows, Arg.DST, columns));
        expect(floats(own.rewind()), new float[] {0, 0, 1, 3, 2, 4});

        ByteBuffer heap = ByteBuffer.allocate(16);
        columns.read(heap);
        rows.write(heap.flip());
        expect(floats(rows.buffer()), new float[] {1, 3, 2, 4});
        expectFailure(IllegalArgumentException.class, "direct", () -> new Memory(matrix("ab"), CPU, heap));
        expectFailure(IllegalArgumentException.class, "only 4", () -> new Memory(matrix("ab"), CPU, own.position(20)));
        expectFailure(IllegalArgumentException.class, "only 3", () -> rows.write(ByteBuffer.allocate(3)));
    }

    private static void everyKindOfPrimitiveRuns() {
        for (String problem : List.of(
                "conv --attr-post-ops=mul:f32:per_oc ic4ih5oc4kh3", "deconv ic2iw3oc2kw2", "ip ic4oc3",
                "pool ic2ih4kh2sh2", "rnn --alg=VANILLA_LSTM sic4", "bnorm --flags=CH ic4ih3", "lnorm 2x3",
                "gnorm g2ic4iw3", "lrn ic4ih3", "eltwise 2x3", "softmax 2x3", "binary 2x3:1x3", "prelu 2x3:1x3",
                "reduction 2x3:2x1", "resampling ic1iw2ow4", "shuffle 2x3", "reorder 2x3", "concat 2x3:2x1",
                "sum 2x3")) {
            PrimitiveDesc desc = new PrimitiveDesc(CPU, problem);
            Map<Integer, Memory> arguments = new HashMap<>();
            for (int argument : desc.arguments()) arguments.put(argument, new Memory(desc.arg_desc(argument), CPU));
            ByteBuffer result = arguments.get(Arg.DST).buffer().putFloat(0, Float.NaN);
            new Primitive(desc).execute(STREAM, arguments);
            expect(Float.isNaN(result.getFloat(0)), false);
        }
    }

    private static void failuresGiveTheirReason() {
        DnnlException failure = expectFailure(
                DnnlException.class, "cannot be multiplied", () -> new PrimitiveDesc(CPU, "matmul 2x3:4x5"));
        expect(failure.status(), DnnlException.INVALID_ARGUMENTS);
        Primitive large = new Primitive(new PrimitiveDesc(CPU, "eltwise 100x100"));
        Memory small = filled(1, 2, 3, 4);
        expectFailure(DnnlException.class, "src has 16 bytes",
                () -> large.execute(STREAM, Map.of(Arg.SRC, small, Arg.DST, small)));
        expectFailure(IllegalArgumentException.class, "nwhc", () -> matrix("nwhc"));
    }

    private static void useAfterCloseThrows() {
        Memory memory = filled(1, 2, 3, 4);
        ByteBuffer view = memory.buffer();
        PrimitiveDesc desc = new PrimitiveDesc(CPU, "eltwise 2x2");
        Primitive relu = new Primitive(desc);
        for (Handle handle : List.of(memory, memory, desc)) handle.close();
        expect(floats(view), new float[] {1, 2, 3, 4});
        expectFailure(IllegalStateException.class, "Memory is closed", memory::buffer);
        expectFailure(IllegalStateException.class, "PrimitiveDesc is closed", desc::next_impl);
        expectFailure(IllegalStateException.class, "Memory is closed",
                () -> relu.execute(STREAM, Map.of(Arg.SRC, memory, Arg.DST, memory)));
    }

    private static void closingDuringACallIsSafe() {
        PrimitiveDesc desc = new PrimitiveDesc(CPU, "eltwise --alg=tanh 512x512", "cpu_ref");
        Primitive tanh = new Primitive(desc);
        Memory data = new Memory(desc.arg_desc(Arg.SRC), CPU);
        CompletableFuture<Void> running = new CompletableFuture<>();
        CompletableFuture<Void> worker = CompletableFuture.runAsync(() -> {
            while (true) {
                tanh.execute(STREAM, Map.of(Arg.SRC, data, Arg.DST, data));
                running.complete(null);
            }
        });
        CompletableFuture.anyOf(running, worker).join();
        tanh.close();
        expectFailure(CompletionException.class, "Primitive is closed", worker::join);
    }

    private static MemoryDesc matrix(String tag) {
        return new MemoryDesc(new long[] {2, 2}, DataType.F32, tag);
    }

    private static Memory filled(float... values) {
        Memory memory = new Memory(matrix("ab"), CPU);
        memory.buffer().asFloatBuffer().put(values);
        return memory;
    }

    private static float[] floats(ByteBuffer buffer) {
        float[] values = new float[buffer.remaining() / Float.BYTES];
        buffer.asFloatBuffer().get(values);
        return values;
    }

    private static void expect(Object actual, Object expected) {
        if (!Objects.deepEquals(actual, expected)) throw new AssertionError(actual + " is not " + expected);
    }

    private static <T extends RuntimeException> T expectFailure(Class<T> type, String cause, Runnable action) {
        try {
            action.run();
        } catch (RuntimeException failure) {
            if (!type.isInstance(failure) || !failure.getMessage().contains(cause)) throw failure;
            return type.cast(failure);
        }
        throw new AssertionError("expected a failure that says: " + cause);
    }
}

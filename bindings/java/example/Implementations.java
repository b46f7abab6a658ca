import java.nio.FloatBuffer;
import java.util.Map;
import plugdnn.*;

/** Multiplies two matrices of ones on every implementation that accepts them. */
public final class Implementations {
    private Implementations() {}

    public static void main(String[] arguments) {
        try (Engine cpu = new Engine(Engine.Kind.CPU, 0);
                Stream stream = new Stream(cpu);
                PrimitiveDesc product = new PrimitiveDesc(cpu, "matmul 64x96:96x128");
                Memory a = ones(product, Arg.SRC, cpu);
                Memory b = ones(product, Arg.WEIGHTS, cpu);
                Memory c = ones(product, Arg.DST, cpu)) {
            do {
                try (Primitive primitive = new Primitive(product)) {
                    primitive.execute(stream, Map.of(Arg.SRC, a, Arg.WEIGHTS, b, Arg.DST, c));
                    stream.await();
                }
                System.out.println(product.impl_info_str() + " gives " + c.buffer().getFloat(0));
            } while (product.next_impl());
        }
    }

    private static Memory ones(PrimitiveDesc operation, int argument, Engine engine) {
        try (MemoryDesc desc = operation.arg_desc(argument)) {
            Memory memory = new Memory(desc, engine);
            FloatBuffer values = memory.buffer().asFloatBuffer();
            while (values.hasRemaining()) values.put(1);
            return memory;
        }
    }
}

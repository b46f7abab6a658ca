package plugdnn;

import static plugdnn.Library.*;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** An operation with its kernel made. Several threads may run it at once, each on its own stream. */
public final class Primitive extends Handle {
    public Primitive(PrimitiveDesc desc) {
        super(desc.with(described -> fetch(result -> dnnl_primitive_create(result, described))),
                Library::dnnl_primitive_destroy);
    }

    public void execute(Stream stream, Map<Integer, Memory> arguments) {
        List<Handle> held = new ArrayList<>(arguments.size() + 2);
        try {
            // A dnnl_exec_arg_t is two words: the number and the memory.
            long[] table = new long[2 * arguments.size()];
            int word = 0;
            for (Map.Entry<Integer, Memory> argument : arguments.entrySet()) {
                table[word++] = argument.getKey();
                table[word++] = hold(argument.getValue(), held);
            }
            check(dnnl_primitive_execute(hold(this, held), hold(stream, held), word / 2, table));
        } finally {
            for (Handle handle : held) handle.release();
        }
    }

    private static long hold(Handle handle, List<Handle> held) {
        long address = handle.acquire();
        held.add(handle);
        return address;
    }
}

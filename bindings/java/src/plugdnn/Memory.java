package plugdnn;

import static plugdnn.Library.*;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.Consumer;

/**
 * A tensor with its data. On the CPU the data is a direct buffer that Java owns, so a view of it is safe to
 * keep after {@link #close}. On any engine, {@link #write} and {@link #read} copy it.
 */
public final class Memory extends Handle {
    private static final int ALIGNMENT = 64;

    private final Engine.Device device;
    /** Null on a device. */
    private final ByteBuffer buffer;

    /** Allocates the data. On the CPU it starts as zeros. */
    public Memory(MemoryDesc desc, Engine engine) {
        this(desc, engine.device(), allocate(desc, engine.device()));
    }

    public Memory(MemoryPrimitiveDesc bound) {
        this(bound, bound.device(), allocate(bound, bound.device()));
    }

    /** On the caller's direct buffer, from its position on, without a copy. */
    public Memory(MemoryDesc desc, Engine engine, ByteBuffer buffer) {
        this(desc, engine.device(), borrow(desc, engine.device(), buffer));
    }

    public Memory(MemoryPrimitiveDesc bound, ByteBuffer buffer) {
        this(bound, bound.device(), borrow(bound, bound.device(), buffer));
    }

    private Memory(Handle desc, Engine.Device device, ByteBuffer buffer) {
        super(create(desc, device, buffer), Library::dnnl_memory_destroy);
        this.device = device;
        this.buffer = buffer;
    }

    /** A view of the data, in the machine's byte order. */
    public ByteBuffer buffer() {
        requireOpen();
        if (buffer == null) throw new IllegalStateException("the data is on a device: use write and read");
        return buffer.duplicate().order(ByteOrder.nativeOrder());
    }

    /** Fills the tensor from the next bytes of {@code source}. */
    public void write(ByteBuffer source) {
        map(data -> {
            requireRoom(source, data.capacity());
            data.put(source.slice(source.position(), data.capacity()));
            source.position(source.position() + data.capacity());
        });
    }

    /** Copies the tensor into {@code destination}. */
    public void read(ByteBuffer destination) {
        map(data -> requireRoom(destination, data.capacity()).put(data));
    }

    public MemoryDesc get_desc() {
        return with(memory -> MemoryDesc.copyOf(lentDesc(memory)));
    }

    public MemoryPrimitiveDesc get_primitive_desc() {
        return with(memory -> new MemoryPrimitiveDesc(device, MemoryDesc.cloned(lentDesc(memory))));
    }

    public Engine get_engine() {
        requireOpen();
        return device.open();
    }

    private void map(Consumer<ByteBuffer> action) {
        long memory = acquire();
        try {
            int size = bufferSize(dnnl_memory_desc_get_size(lentDesc(memory)));
            if (size == 0) return;
            Pointer mapped = fetchPointer(result -> dnnl_memory_map_data(memory, result));
            try {
                action.accept(mapped.getByteBuffer(0, size));
            } finally {
                check(dnnl_memory_unmap_data(memory, mapped));
            }
        } finally {
            release();
        }
    }

    private static long lentDesc(long memory) {
        return fetch(result -> dnnl_memory_get_memory_desc(memory, result));
    }

    private static long create(Handle desc, Engine.Device device, ByteBuffer buffer) {
        long data = buffer == null ? MEMORY_ALLOCATE : Pointer.nativeValue(Native.getDirectBufferPointer(buffer));
        try (Engine engine = device.open()) {
            return engine.with(
                    on -> desc.with(tensor -> fetch(result -> dnnl_memory_create(result, tensor, on, data))));
        }
    }

    private static ByteBuffer allocate(Handle desc, Engine.Device device) {
        if (device.kind() != Engine.Kind.CPU) return null;
        int size = bufferSize(desc.with(Library::dnnl_memory_desc_get_size));
        return ByteBuffer.allocateDirect(size + 2 * ALIGNMENT).alignedSlice(ALIGNMENT).slice(0, size);
    }

    private static ByteBuffer borrow(Handle desc, Engine.Device device, ByteBuffer buffer) {
        if (device.kind() != Engine.Kind.CPU || !buffer.isDirect() || buffer.isReadOnly()) {
            throw new IllegalArgumentException("only a writable direct buffer can be lent, and only to the CPU");
        }
        int size = bufferSize(desc.with(Library::dnnl_memory_desc_get_size));
        return requireRoom(buffer, size).slice(buffer.position(), size);
    }

    private static int bufferSize(long size) {
        if (size < 0 || size > Integer.MAX_VALUE - 2 * ALIGNMENT) {
            throw new IllegalArgumentException("a ByteBuffer needs a known size below 2 GiB");
        }
        return (int) size;
    }

    private static ByteBuffer requireRoom(ByteBuffer buffer, int size) {
        if (buffer.remaining() < size) {
            throw new IllegalArgumentException(
                    "the tensor has " + size + " bytes, and the buffer only " + buffer.remaining());
        }
        return buffer;
    }
}

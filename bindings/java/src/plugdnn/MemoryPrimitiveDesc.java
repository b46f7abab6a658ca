package plugdnn;

import java.util.Objects;

/** A memory descriptor bound to an engine. It outlives the objects that it was made from. */
public final class MemoryPrimitiveDesc extends Handle {
    /** Null if it is empty. */
    private final Engine.Device device;

    /** An empty one: the zero descriptor, and no engine. */
    public MemoryPrimitiveDesc() {
        super(zeroDesc(), Library::dnnl_memory_desc_destroy);
        device = null;
    }

    public MemoryPrimitiveDesc(MemoryDesc desc, Engine engine) {
        this(engine.device(), desc.with(MemoryDesc::cloned));
    }

    MemoryPrimitiveDesc(Engine.Device device, long ownedDesc) {
        super(ownedDesc, Library::dnnl_memory_desc_destroy);
        this.device = device;
    }

    public MemoryDesc desc() {
        return with(MemoryDesc::copyOf);
    }

    /** In bytes, padding included. */
    public long get_size() {
        return with(Library::dnnl_memory_desc_get_size);
    }

    public Engine get_engine() {
        return device().open();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof MemoryPrimitiveDesc bound
                && MemoryDesc.areEqual(this, bound)
                && Objects.equals(device, bound.device);
    }

    public boolean notEquals(MemoryPrimitiveDesc other) {
        return !equals(other);
    }

    @Override
    public int hashCode() {
        try (MemoryDesc desc = desc()) {
            return Objects.hash(desc, device);
        }
    }

    Engine.Device device() {
        requireOpen();
        if (device == null) throw new IllegalStateException("the MemoryPrimitiveDesc is empty");
        return device;
    }

    private static long zeroDesc() {
        try (MemoryDesc zero = new MemoryDesc()) {
            return zero.with(MemoryDesc::cloned);
        }
    }
}

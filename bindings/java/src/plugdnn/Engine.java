package plugdnn;

import static plugdnn.Library.*;

/** A device: the CPU, or one that a plugin provides. Two engines of one device are equal. */
public final class Engine extends Handle {
    /** In the order of {@code dnnl_engine_kind_t}, after {@code any}. */
    public enum Kind {
        CPU,
        GPU;

        int value() {
            return ordinal() + 1;
        }
    }

    /** Names an engine without keeping one open. */
    record Device(Kind kind, long index) {
        Engine open() {
            return new Engine(kind, index);
        }
    }

    private final Device device;

    public Engine(Kind kind, long index) {
        super(fetch(result -> dnnl_engine_create(result, kind.value(), index)), Library::dnnl_engine_destroy);
        device = new Device(kind, index);
    }

    public static long get_count(Kind kind) {
        return dnnl_engine_get_count(kind.value());
    }

    public Kind get_kind() {
        return device().kind();
    }

    Device device() {
        requireOpen();
        return device;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Engine engine && device().equals(engine.device());
    }

    @Override
    public int hashCode() {
        return device().hashCode();
    }
}

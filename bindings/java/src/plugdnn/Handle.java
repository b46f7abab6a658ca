package plugdnn;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * Owns one object of the library. Use after {@link #close} throws {@link IllegalStateException}, and a close
 * during a call in another thread takes effect when that call ends. One that is never closed is freed after
 * it is collected.
 */
public abstract class Handle implements AutoCloseable {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final int CLOSED = Integer.MIN_VALUE;

    private final long address;
    private final Cleaner.Cleanable destruction;
    /** The calls in progress, and the bit CLOSED. */
    private final AtomicInteger state = new AtomicInteger();

    Handle(long address, LongConsumer destroy) {
        this.address = address;
        destruction = CLEANER.register(this, () -> destroy.accept(address));
    }

    @Override
    public final void close() {
        if (state.getAndUpdate(old -> old | CLOSED) == 0) destruction.clean();
    }

    /** The address, which stays valid until {@link #release}. */
    final long acquire() {
        if (state.incrementAndGet() > 0) return address;
        release();
        throw new IllegalStateException("the " + getClass().getSimpleName() + " is closed");
    }

    final void release() {
        if (state.decrementAndGet() == CLOSED) destruction.clean();
        Reference.reachabilityFence(this);
    }

    final <T> T with(LongFunction<T> action) {
        long held = acquire();
        try {
            return action.apply(held);
        } finally {
            release();
        }
    }

    final void requireOpen() {
        acquire();
        release();
    }
}

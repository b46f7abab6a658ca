package plugdnn;

import static plugdnn.Library.*;

/** A queue of work on one engine, for one thread at a time. */
public final class Stream extends Handle {
    private static final int IN_ORDER = 1;

    public Stream(Engine engine) {
        super(engine.with(on -> fetch(result -> dnnl_stream_create(result, on, IN_ORDER))),
                Library::dnnl_stream_destroy);
    }

    /** Returns when everything submitted has run. It is oneDNN's {@code wait}, a name that Java reserves. */
    public void await() {
        check(with(Library::dnnl_stream_wait));
    }
}

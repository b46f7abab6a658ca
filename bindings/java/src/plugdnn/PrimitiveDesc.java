package plugdnn;

import static plugdnn.Library.*;

import com.sun.jna.Pointer;

/** An operation, and one of its implementations: at first the best in rank. */
public final class PrimitiveDesc extends Handle {
    // Offsets in plugdnn_problem and the size of a plugdnn_argument, which the plugin ABI fixes.
    private static final int ARGUMENT_COUNT = 24;
    private static final int ARGUMENTS = 32;
    private static final int ARGUMENT_SIZE = 16;

    /** {@code problem} is a trace line or a short form, such as "matmul 384x768:768x3072". */
    public PrimitiveDesc(Engine engine, String problem) {
        this(engine, problem, "");
    }

    /** {@code backends} has the grammar of PLUGDNN_BACKENDS, and takes its place. */
    public PrimitiveDesc(Engine engine, String problem, String backends) {
        this(engine.<Long>with(
                on -> fetch(result -> plugdnn_primitive_desc_create(result, on, problem, backends))));
    }

    private PrimitiveDesc(long owned) {
        super(owned, Library::dnnl_primitive_desc_destroy);
    }

    /** A copy from {@link Arg#SRC} to {@link Arg#DST}, between any two layouts, types and engines. */
    public static PrimitiveDesc reorder(Memory from, Memory to) {
        try (MemoryDesc source = from.get_desc();
                MemoryDesc target = to.get_desc();
                Engine sourceEngine = from.get_engine();
                Engine targetEngine = to.get_engine()) {
            long made = source.with(src -> sourceEngine.with(srcOn -> target.with(dst -> targetEngine.with(
                    dstOn -> fetch(result -> dnnl_reorder_primitive_desc_create(result, src, srcOn, dst, dstOn, 0))))));
            return new PrimitiveDesc(made);
        }
    }

    /** Moves to the next implementation in rank, or stays on the last and returns false. */
    public boolean next_impl() {
        int status = with(Library::dnnl_primitive_desc_next_impl);
        if (status == LAST_IMPL_REACHED) return false;
        check(status);
        return true;
    }

    public String impl_info_str() {
        return with(desc -> query(desc, QUERY_IMPL_INFO_STR, 0).getString(0));
    }

    /** The problem's canonical text. */
    public String text() {
        return with(desc -> fetchPointer(result -> plugdnn_primitive_desc_get_text(desc, result)).getString(0));
    }

    /** The numbers of all the arguments that an execution takes. */
    public int[] arguments() {
        return with(desc -> {
            Pointer problem = query(desc, QUERY_OP_D, 0);
            int[] numbers = new int[(int) problem.getLong(ARGUMENT_COUNT)];
            for (int row = 0; row < numbers.length; ++row) {
                numbers[row] = problem.getPointer(ARGUMENTS).getInt((long) row * ARGUMENT_SIZE);
            }
            return numbers;
        });
    }

    /** An argument, in the layout that this implementation takes. The zero descriptor if there is none. */
    public MemoryDesc arg_desc(int argument) {
        return with(desc -> MemoryDesc.copyOf(Pointer.nativeValue(query(desc, QUERY_EXEC_ARG_MD, argument))));
    }

    private static Pointer query(long desc, int what, int index) {
        return fetchPointer(result -> dnnl_primitive_desc_query(desc, what, index, result));
    }
}

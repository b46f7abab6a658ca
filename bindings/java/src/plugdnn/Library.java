package plugdnn;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.util.function.ToIntFunction;

/** The C functions. Handles travel as {@code long}, which JNA passes without making an object. */
final class Library {
    static final int LAST_IMPL_REACHED = 4;
    static final long MEMORY_ALLOCATE = -1;

    static final int QUERY_IMPL_INFO_STR = 8;
    static final int QUERY_STRIDES = 14;
    static final int QUERY_OP_D = 65;
    static final int QUERY_EXEC_ARG_MD = 255;
    static final int QUERY_NDIMS = 256;
    static final int QUERY_DIMS = 257;
    static final int QUERY_DATA_TYPE = 258;

    static {
        Native.register("plugdnn");
    }

    private Library() {}

    static void check(int status) {
        if (status != 0) throw new DnnlException(status, dnnl_status2str(status) + ": " + plugdnn_last_error());
    }

    /** What a call stores through its result pointer. */
    static long fetch(ToIntFunction<long[]> call) {
        long[] result = {0};
        check(call.applyAsInt(result));
        return result[0];
    }

    static Pointer fetchPointer(ToIntFunction<long[]> call) {
        return new Pointer(fetch(call));
    }

    static native String plugdnn_last_error();
    static native String dnnl_status2str(int status);
    static native String dnnl_fmt_tag2str(int tag);

    static native long dnnl_engine_get_count(int kind);
    static native int dnnl_engine_create(long[] result, int kind, long index);
    static native int dnnl_engine_destroy(long engine);

    static native int dnnl_stream_create(long[] result, long engine, int flags);
    static native int dnnl_stream_wait(long stream);
    static native int dnnl_stream_destroy(long stream);

    static native int dnnl_memory_desc_create_with_tag(long[] result, int rank, long[] dims, int type, int tag);
    static native int dnnl_memory_desc_create_with_strides(
            long[] result, int rank, long[] dims, int type, long[] strides);
    static native int dnnl_memory_desc_clone(long[] result, long desc);
    static native int dnnl_memory_desc_query(long desc, int what, long[] result);
    static native int dnnl_memory_desc_equal(long left, long right);
    static native long dnnl_memory_desc_get_size(long desc);
    static native int dnnl_memory_desc_destroy(long desc);

    static native int dnnl_memory_create(long[] result, long desc, long engine, long buffer);
    static native int dnnl_memory_get_memory_desc(long memory, long[] result);
    static native int dnnl_memory_map_data(long memory, long[] result);
    static native int dnnl_memory_unmap_data(long memory, Pointer mapped);
    static native int dnnl_memory_destroy(long memory);

    static native int plugdnn_primitive_desc_create(long[] result, long engine, String text, String backends);
    static native int plugdnn_primitive_desc_get_text(long desc, long[] result);
    static native int dnnl_reorder_primitive_desc_create(
            long[] result, long src, long srcEngine, long dst, long dstEngine, long attributes);
    static native int dnnl_primitive_desc_next_impl(long desc);
    static native int dnnl_primitive_desc_query(long desc, int what, int index, long[] result);
    static native int dnnl_primitive_desc_destroy(long desc);

    static native int dnnl_primitive_create(long[] result, long desc);
    static native int dnnl_primitive_execute(long primitive, long stream, int count, long[] arguments);
    static native int dnnl_primitive_destroy(long primitive);
}

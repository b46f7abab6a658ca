package plugdnn;

import static plugdnn.Library.*;

import com.sun.jna.Pointer;
import java.util.Arrays;

/** A tensor's shape, type and layout. */
public final class MemoryDesc extends Handle {
    /** The zero descriptor. */
    public MemoryDesc() {
        this(fetch(result -> dnnl_memory_desc_create_with_tag(result, 0, null, 0, 0)));
    }

    /** {@code tag} is a format tag's name, such as "nchw", "acdb", "nChw8c" or "any". */
    public MemoryDesc(long[] dims, DataType type, String tag) {
        this(fetch(result -> dnnl_memory_desc_create_with_tag(
                result, dims.length, dims, type.ordinal(), FormatTags.valueOf(tag))));
    }

    public MemoryDesc(long[] dims, DataType type, long[] strides) {
        this(fetch(result -> {
            if (strides.length != dims.length) throw new IllegalArgumentException("each dimension needs a stride");
            return dnnl_memory_desc_create_with_strides(result, dims.length, dims, type.ordinal(), strides);
        }));
    }

    private MemoryDesc(long owned) {
        super(owned, Library::dnnl_memory_desc_destroy);
    }

    static long cloned(long lent) {
        return fetch(result -> dnnl_memory_desc_clone(result, lent));
    }

    static MemoryDesc copyOf(long lent) {
        return new MemoryDesc(cloned(lent));
    }

    static boolean areEqual(Handle left, Handle right) {
        return left.with(first -> right.with(second -> dnnl_memory_desc_equal(first, second))) != 0;
    }

    public long[] get_dims() {
        return list(QUERY_DIMS);
    }

    /** Throws if the layout is {@code any}, or private to a plugin. */
    public long[] get_strides() {
        return list(QUERY_STRIDES);
    }

    public DataType get_data_type() {
        return with(desc -> DataType.values()[(int) query(desc, QUERY_DATA_TYPE)]);
    }

    /** In bytes, padding included. */
    public long get_size() {
        return with(Library::dnnl_memory_desc_get_size);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof MemoryDesc desc && areEqual(this, desc);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(get_dims());
    }

    private long[] list(int what) {
        return with(desc -> {
            int rank = (int) query(desc, QUERY_NDIMS);
            return rank == 0 ? new long[0] : new Pointer(query(desc, what)).getLongArray(0, rank);
        });
    }

    private static long query(long desc, int what) {
        return fetch(result -> dnnl_memory_desc_query(desc, what, result));
    }
}

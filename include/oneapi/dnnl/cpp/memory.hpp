// Tensors: memory::desc is a shape, a type and a layout; memory::primitive_desc binds one to an engine; and a
// memory adds the buffer.
#pragma once

#include "oneapi/dnnl/cpp/runtime.hpp"

namespace dnnl {

struct memory : handle<dnnl_memory_t> {
    using dim = dnnl_dim_t;
    using dims = std::vector<dim>;

    enum class data_type {
        undef = dnnl_data_type_undef,
        f64 = dnnl_f64,
        f32 = dnnl_f32,
        f16 = dnnl_f16,
        bf16 = dnnl_bf16,
        f8_e5m2 = dnnl_f8_e5m2,
        f8_e4m3 = dnnl_f8_e4m3,
        f4_e2m1 = dnnl_f4_e2m1,
        f4_e3m0 = dnnl_f4_e3m0,
        e8m0 = dnnl_e8m0,
        s64 = dnnl_s64,
        s32 = dnnl_s32,
        s8 = dnnl_s8,
        u8 = dnnl_u8,
        s4 = dnnl_s4,
        u4 = dnnl_u4,
    };

    enum class format_kind {
        undef = dnnl_format_kind_undef,
        any = dnnl_format_kind_any,
        blocked = dnnl_blocked,
        opaque = dnnl_format_kind_opaque,
        sparse = dnnl_format_kind_sparse,
        host_scalar = dnnl_format_kind_host_scalar,
    };

    enum class sparse_encoding {
        undef = dnnl_sparse_encoding_undef,
        csr = dnnl_csr,
        packed = dnnl_packed,
        coo = dnnl_coo,
        grouped = dnnl_grouped,
    };

    enum class format_tag {
        undef = dnnl_format_tag_undef,
        any = dnnl_format_tag_any,
        format_tag_last = dnnl_format_tag_last,
#define DNNL_FORMAT_TAG(name) name = dnnl_##name,
#define DNNL_FORMAT_ALIAS(name, canonical) name = dnnl_##name,
#include "oneapi/dnnl/dnnl_format_aliases.def"
#include "oneapi/dnnl/dnnl_format_tags.def"
#undef DNNL_FORMAT_ALIAS
#undef DNNL_FORMAT_TAG
    };

    static constexpr auto convert_to_c(data_type value) { return dnnl_data_type_t(value); }
    static constexpr auto convert_to_c(format_tag value) { return dnnl_format_tag_t(value); }
    static size_t data_type_size(data_type type) { return detail::call(dnnl_data_type_size, type); }

    template <typename T>
    static void validate_dims(const std::vector<T>& values, int min_size = 0) {
        validate_container_size(values, "a list has too few or too many dimensions", min_size,
                                DNNL_MAX_NDIMS);
    }

    // With `allow_empty`, a failure gives an empty descriptor in place of an exception.
    struct desc : handle<dnnl_memory_desc_t> {
        using handle::handle;
        // The zero descriptor, which stands for an absent tensor.
        desc() : desc(dims(), data_type::undef, format_tag::undef) {}
        desc(const dims& shape, data_type type, format_tag tag, bool allow_empty = false)
            : desc(make(allow_empty, dnnl_memory_desc_create_with_tag, shape.size(), shape, type, tag)) {}
        desc(const dims& shape, data_type type, const dims& strides, bool allow_empty = false) {
            if (!strides.empty()) validate_dims(strides, int(shape.size()));
            reset(
                make(allow_empty, dnnl_memory_desc_create_with_strides, shape.size(), shape, type, strides));
        }
        // Takes ownership.
        desc(dnnl_memory_desc_t owned) : handle(owned) {}
        desc(const std::vector<uint8_t>& blob) {
            detail::require(blob.size() >= desc().get_blob().size(),
                            "the blob is too short to hold a memory descriptor");
            reset(make(false, dnnl_memory_desc_create_with_blob, blob));
        }

        static desc host_scalar(data_type type) {
            return make(false, dnnl_memory_desc_create_host_scalar, type);
        }
        static desc csr(const dims& shape, data_type type, dim nonzeros, data_type index_type,
                        data_type pointer_type, bool allow_empty = false) {
            return make(allow_empty, dnnl_memory_desc_create_with_csr_encoding, shape.size(), shape, type,
                        nonzeros, index_type, pointer_type);
        }
        static desc coo(const dims& shape, data_type type, dim nonzeros, data_type index_type,
                        bool allow_empty = false) {
            return make(allow_empty, dnnl_memory_desc_create_with_coo_encoding, shape.size(), shape, type,
                        nonzeros, index_type);
        }
        static desc packed(const dims& shape, data_type type, dim nonzeros, bool allow_empty = false) {
            return make(allow_empty, dnnl_memory_desc_create_with_packed_encoding, shape.size(), shape, type,
                        nonzeros);
        }
        static desc grouped(const dims& shape, data_type type, int axis, dim groups,
                            data_type offset_type = data_type::s32, bool allow_empty = false) {
            return make(allow_empty, dnnl_memory_desc_create_with_grouped_encoding, shape.size(), shape, type,
                        axis, groups, offset_type);
        }

        desc submemory_desc(const dims& shape, const dims& offsets, bool allow_empty = false) const {
            validate_dims(shape, get_ndims());
            validate_dims(offsets, get_ndims());
            return make(allow_empty, dnnl_memory_desc_create_submemory, *this, shape, offsets);
        }
        desc reshape(const dims& shape, bool allow_empty = false) const {
            return make(allow_empty, dnnl_memory_desc_reshape, *this, shape.size(), shape);
        }
        desc permute_axes(const std::vector<int>& permutation, bool allow_empty = false) const {
            validate_dims(permutation, get_ndims());
            return make(allow_empty, dnnl_memory_desc_permute_axes, *this, permutation);
        }

        // What a descriptor does not have is zero or empty.
        int get_ndims() const { return ask<int>(query::ndims_s32); }
        dims get_dims() const { return ask_list(query::dims, get_ndims()); }
        data_type get_data_type(int index = 0) const { return ask<data_type>(query::data_type, index); }
        format_kind get_format_kind() const { return ask<format_kind>(query::format_kind); }
        dims get_strides() const { return ask_list(query::strides, get_ndims()); }
        dims get_padded_dims() const { return ask_list(query::padded_dims, get_ndims()); }
        dims get_padded_offsets() const { return ask_list(query::padded_offsets, get_ndims()); }
        dim get_submemory_offset() const { return ask<dim>(query::submemory_offset_s64); }
        int get_inner_nblks() const { return ask<int>(query::inner_nblks_s32); }
        dims get_inner_blks() const { return ask_list(query::inner_blks, get_inner_nblks()); }
        dims get_inner_idxs() const { return ask_list(query::inner_idxs, get_inner_nblks()); }
        int get_num_handles() const { return ask<int>(query::num_handles_s32); }
        dim get_nnz() const { return ask<dim>(query::nnz_s64); }
        sparse_encoding get_sparse_encoding() const { return ask<sparse_encoding>(query::sparse_encoding); }
        size_t get_size(int index = 0) const { return dnnl_memory_desc_get_size_v2(get(), index); }
        std::vector<uint8_t> get_blob() const {
            const auto read = [](const_dnnl_memory_desc_t self, size_t* size, uint8_t* blob) {
                return dnnl_memory_desc_get_blob(blob, size, self);
            };
            return detail::fetch_bytes("cannot get a memory descriptor's blob", +read, *this);
        }

        bool is_zero() const { return get_ndims() == 0; }
        bool operator==(const desc& other) const { return dnnl_memory_desc_equal(get(), other.get()) != 0; }
        bool operator!=(const desc& other) const { return !(*this == other); }

        // A descriptor of its own from one that the C API lent. Null gives the zero descriptor.
        static desc copy_of(const_dnnl_memory_desc_t lent) {
            return lent ? desc(make(false, dnnl_memory_desc_clone, lent)) : desc();
        }

    private:
        template <typename Function, typename... T>
        static dnnl_memory_desc_t make(bool allow_empty, Function function, const T&... arguments) {
            return detail::create_or_null(allow_empty, "cannot create a memory descriptor", function,
                                          arguments...);
        }
        template <typename T>
        T ask(query what, int index = 0) const {
            T result{};
            return dnnl_memory_desc_query_v2(get(true), dnnl_query_t(what), index, &result) == dnnl_success
                       ? result
                       : T{};
        }
        dims ask_list(query what, int count) const {
            const auto* first = ask<const dim*>(what);
            return first ? dims(first, first + count) : dims();
        }
    };

    // A descriptor bound to an engine: all that a memory needs but the buffer.
    struct primitive_desc {
        primitive_desc() = default;
        primitive_desc(memory::desc tensor, engine on) : desc_(std::move(tensor)), engine_(std::move(on)) {
            detail::require(desc_ && engine_,
                            "a memory primitive descriptor needs a descriptor and an engine");
        }

        memory::desc desc() const { return desc_; }
        engine get_engine() const { return engine_; }
        // In bytes, padding included.
        size_t get_size() const { return desc_.get_size(); }

        explicit operator bool() const { return bool(engine_); }
        bool operator==(const primitive_desc& other) const {
            return engine_ == other.engine_ && desc_ == other.desc_;
        }
        bool operator!=(const primitive_desc& other) const { return !(*this == other); }

    private:
        memory::desc desc_;
        engine engine_;
    };

    using handle::handle;
    memory() = default;
    memory(const desc& tensor, const engine& on, void* buffer = DNNL_MEMORY_ALLOCATE)
        : handle(detail::create(cannot_create, dnnl_memory_create, tensor, on, buffer)) {}
    memory(const desc& tensor, const engine& on, std::vector<void*> buffers)
        : handle(detail::create(cannot_create, dnnl_memory_create_v2, tensor, on, buffers.size(),
                                buffers.data())) {}
    // A template, so that `memory({desc, engine})` has one meaning.
    template <typename Bound, std::enable_if_t<std::is_base_of_v<primitive_desc, Bound>, int> = 0>
    memory(const Bound& bound) : memory(bound.desc(), bound.get_engine()) {}
    memory(const primitive_desc& bound, void* buffer) : memory(bound.desc(), bound.get_engine(), buffer) {}
    // A host scalar.
    template <typename T, std::enable_if_t<std::is_trivially_copyable_v<T>, int> = 0>
    memory(const desc& scalar, T value) {
        require_scalar_size(scalar, sizeof(T));
        reset(detail::create(cannot_create, dnnl_memory_create_host_scalar, scalar,
                             static_cast<void*>(&value)));
    }

    desc get_desc() const {
        return desc::copy_of(
            detail::fetch("cannot get the memory's descriptor", dnnl_memory_get_memory_desc, *this));
    }
    engine get_engine() const {
        return engine(detail::fetch("cannot get the memory's engine", dnnl_memory_get_engine, *this), true);
    }
    size_t get_size(int index = 0) const { return get_desc().get_size(index); }
    primitive_desc get_primitive_desc() const { return {get_desc(), get_engine()}; }

    void* get_data_handle(int index = 0) const {
        void* buffer = nullptr;
        detail::check("cannot get the memory's buffer", dnnl_memory_get_data_handle_v2, *this, &buffer,
                      index);
        return buffer;
    }
    void set_data_handle(void* buffer, int index = 0) const {
        detail::check("cannot set the memory's buffer", dnnl_memory_set_data_handle_v2, *this, buffer, index);
    }

    template <typename T = void>
    T* map_data(int index = 0) const {
        void* mapped = nullptr;
        detail::check("cannot map the memory", dnnl_memory_map_data_v2, *this, &mapped, index);
        return static_cast<T*>(mapped);
    }
    void unmap_data(void* mapped, int index = 0) const {
        detail::check("cannot unmap the memory", dnnl_memory_unmap_data_v2, *this, mapped, index);
    }

    template <typename T>
    T get_host_scalar_value() const {
        require_scalar_size(get_desc(), sizeof(T));
        T value{};
        error::wrap_c_api(dnnl_memory_get_host_scalar_value(get(), &value), "cannot get the scalar");
        return value;
    }
    template <typename T>
    void set_host_scalar_value(T value) const {
        require_scalar_size(get_desc(), sizeof(T));
        error::wrap_c_api(dnnl_memory_set_host_scalar_value(get(), &value), "cannot set the scalar");
    }

private:
    static constexpr const char* cannot_create = "cannot create a memory";

    static void require_scalar_size(const desc& scalar, size_t size) {
        detail::require(size == data_type_size(scalar.get_data_type()),
                        "the value's size is not that of the scalar's data type");
    }
};

constexpr bool operator==(dnnl_data_type_t a, memory::data_type b) { return int(a) == int(b); }
constexpr bool operator==(memory::data_type a, dnnl_data_type_t b) { return int(a) == int(b); }
constexpr bool operator!=(dnnl_data_type_t a, memory::data_type b) { return int(a) != int(b); }
constexpr bool operator!=(memory::data_type a, dnnl_data_type_t b) { return int(a) != int(b); }
constexpr bool operator==(dnnl_format_tag_t a, memory::format_tag b) { return int(a) == int(b); }
constexpr bool operator==(memory::format_tag a, dnnl_format_tag_t b) { return int(a) == int(b); }
constexpr bool operator!=(dnnl_format_tag_t a, memory::format_tag b) { return int(a) != int(b); }
constexpr bool operator!=(memory::format_tag a, dnnl_format_tag_t b) { return int(a) != int(b); }

inline std::vector<const_dnnl_memory_desc_t> convert_to_c(const std::vector<memory::desc>& tensors) {
    std::vector<const_dnnl_memory_desc_t> handles;
    handles.reserve(tensors.size());
    for (const memory::desc& tensor : tensors) handles.push_back(tensor.get());
    return handles;
}

} // namespace dnnl

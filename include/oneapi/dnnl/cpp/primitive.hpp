// A primitive: an operation with its kernel made, ready to run from any thread.
#pragma once

#include <unordered_map>

#include "oneapi/dnnl/cpp/memory.hpp"

namespace dnnl {

struct primitive_desc_base;

namespace detail {

// A map of arguments as the array that the C API takes. Only an unusually long one allocates.
class argument_list {
public:
    explicit argument_list(const std::unordered_map<int, memory>& args) {
        if (args.size() > usual_count) many_.resize(args.size());
        dnnl_exec_arg_t* next = data();
        for (const auto& [number, tensor] : args) *next++ = {number, tensor.get(true)};
    }
    dnnl_exec_arg_t* data() { return many_.empty() ? usual_ : many_.data(); }

private:
    static constexpr size_t usual_count = 32;
    dnnl_exec_arg_t usual_[usual_count];
    std::vector<dnnl_exec_arg_t> many_;
};

} // namespace detail

struct primitive : handle<dnnl_primitive_t> {
    enum class kind {
        undef = dnnl_undefined_primitive,
        reorder = dnnl_reorder,
        shuffle = dnnl_shuffle,
        concat = dnnl_concat,
        sum = dnnl_sum,
        convolution = dnnl_convolution,
        deconvolution = dnnl_deconvolution,
        eltwise = dnnl_eltwise,
        lrn = dnnl_lrn,
        batch_normalization = dnnl_batch_normalization,
        inner_product = dnnl_inner_product,
        rnn = dnnl_rnn,
        binary = dnnl_binary,
        matmul = dnnl_matmul,
        resampling = dnnl_resampling,
        pooling = dnnl_pooling,
        reduction = dnnl_reduction,
        prelu = dnnl_prelu,
        softmax = dnnl_softmax,
        layer_normalization = dnnl_layer_normalization,
        group_normalization = dnnl_group_normalization,
    };

    using handle::handle;
    primitive() = default;
    primitive(const_dnnl_primitive_desc_t desc)
        : handle(detail::create(cannot_create, dnnl_primitive_create, desc)) {}
    primitive(const_dnnl_primitive_desc_t desc, const std::vector<uint8_t>& cache_blob)
        : handle(detail::create(cannot_create, dnnl_primitive_create_from_cache_blob, desc, cache_blob.size(),
                                cache_blob)) {}
    inline primitive(const primitive_desc_base& desc);
    inline primitive(const primitive_desc_base& desc, const std::vector<uint8_t>& cache_blob);

    const_dnnl_primitive_desc_t get_primitive_desc() const {
        return detail::fetch("cannot get the primitive's descriptor", dnnl_primitive_get_primitive_desc,
                             *this);
    }
    kind get_kind() const {
        kind result = kind::undef;
        dnnl_primitive_desc_query(get_primitive_desc(), dnnl_query_primitive_kind, 0, &result);
        return result;
    }
    std::vector<uint8_t> get_cache_blob() const {
        return detail::fetch_bytes("cannot get the primitive's cache blob", dnnl_primitive_get_cache_blob,
                                   *this);
    }

    void execute(const stream& on, const std::unordered_map<int, memory>& args) const {
        run(on, args.size(), detail::argument_list(args).data());
    }

protected:
    void run(const stream& on, size_t count, const dnnl_exec_arg_t* args) const {
        detail::check("cannot execute the primitive", dnnl_primitive_execute, *this, on, count, args);
    }

private:
    static constexpr const char* cannot_create = "cannot create a primitive";
};

constexpr auto convert_to_c(primitive::kind value) { return dnnl_primitive_kind_t(value); }

} // namespace dnnl

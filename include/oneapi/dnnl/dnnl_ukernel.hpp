// The micro-kernels of dnnl_ukernel.h, which says how they are used.
#pragma once

#include <utility>

#include "oneapi/dnnl/dnnl.hpp"
#include "oneapi/dnnl/dnnl_ukernel.h"

namespace dnnl {

template <>
struct handle_traits<dnnl_brgemm_t> : detail::destroyed_by<dnnl_brgemm_destroy> {};
template <>
struct handle_traits<dnnl_transform_t> : detail::destroyed_by<dnnl_transform_destroy> {};
template <>
struct handle_traits<dnnl_ukernel_attr_params_t> : detail::destroyed_by<dnnl_ukernel_attr_params_destroy> {};

namespace ukernel {

enum class pack_type {
    undef = dnnl_pack_type_undef,
    no_trans = dnnl_pack_type_no_trans,
    trans = dnnl_pack_type_trans,
    pack32 = dnnl_pack_type_pack32,
};

// The data that scales and post-ops read at execution. It keeps the pointers, not copies.
struct attr_params : handle<dnnl_ukernel_attr_params_t> {
    attr_params()
        : handle(detail::create("cannot create ukernel parameters", dnnl_ukernel_attr_params_create)) {}

    void set_post_ops_args(const void** inputs) {
        detail::check(cannot_set, dnnl_ukernel_attr_params_set_post_ops_args, *this, inputs);
    }
    void set_A_scales(const void* scales) {
        detail::check(cannot_set, dnnl_ukernel_attr_params_set_A_scales, *this, scales);
    }
    void set_B_scales(const void* scales) {
        detail::check(cannot_set, dnnl_ukernel_attr_params_set_B_scales, *this, scales);
    }
    void set_D_scales(const void* scales) {
        detail::check(cannot_set, dnnl_ukernel_attr_params_set_D_scales, *this, scales);
    }

private:
    static constexpr const char* cannot_set = "cannot set a ukernel parameter";
};

struct brgemm : handle<dnnl_brgemm_t> {
    // For each product of the batch, the bytes from A to A_i and from B to B_i.
    using batch_offsets = std::vector<std::pair<memory::dim, memory::dim>>;

    brgemm() = default;
    brgemm(memory::dim M, memory::dim N, memory::dim K, memory::dim batch_size, memory::dim lda,
           memory::dim ldb, memory::dim ldc, memory::data_type a_type, memory::data_type b_type,
           memory::data_type c_type, bool allow_empty = false)
        : handle(detail::create_or_null(allow_empty, "cannot create a brgemm", dnnl_brgemm_create, M, N, K,
                                        batch_size, lda, ldb, ldc, a_type, b_type, c_type)),
          batch_size_(size_t(batch_size)) {}

    void set_add_C(bool add_to_c) { detail::check(cannot_set, dnnl_brgemm_set_add_C, *this, add_to_c); }
    void set_post_ops(memory::dim ldd, memory::data_type d_type, const post_ops& ops = default_post_ops()) {
        detail::check(cannot_set, dnnl_brgemm_set_post_ops, *this, ldd, d_type, ops);
    }
    void set_A_scales(int mask) { detail::check(cannot_set, dnnl_brgemm_set_A_scales, *this, mask); }
    void set_B_scales(int mask) { detail::check(cannot_set, dnnl_brgemm_set_B_scales, *this, mask); }
    void set_D_scales(int mask) { detail::check(cannot_set, dnnl_brgemm_set_D_scales, *this, mask); }
    // False if no implementation accepts it.
    bool finalize() { return dnnl_brgemm_finalize(get()) == dnnl_success; }
    void generate() { detail::check("cannot generate the brgemm", dnnl_brgemm_generate, *this); }

    // Undefined if the types are not supported.
    static pack_type get_B_pack_type(memory::data_type a_type, memory::data_type b_type) {
        pack_type packing{};
        return detail::call(dnnl_brgemm_get_B_pack_type, &packing, a_type, b_type) == dnnl_success
                   ? packing
                   : pack_type::undef;
    }
    size_t get_scratchpad_size() const {
        return detail::fetch(cannot_ask, dnnl_brgemm_get_scratchpad_size, *this);
    }
    bool is_execute_postops_valid() const {
        return detail::fetch(cannot_ask, dnnl_brgemm_is_execute_postops_valid, *this) != 0;
    }
    void set_hw_context() const { detail::check(cannot_run, dnnl_brgemm_set_hw_context, *this); }
    static void release_hw_context() { detail::check(cannot_run, dnnl_brgemm_release_hw_context); }

    void execute(const void* A, const void* B, const batch_offsets& offsets, void* C,
                 void* scratchpad) const {
        detail::check(cannot_run, dnnl_brgemm_execute, *this, A, B, flat(offsets), C, scratchpad);
    }
    void execute(const void* A, const void* B, const batch_offsets& offsets, const void* C, void* D,
                 void* scratchpad, const attr_params& params = default_attr_params()) const {
        detail::check(cannot_run, dnnl_brgemm_execute_postops, *this, A, B, flat(offsets), C, D, scratchpad,
                      params);
    }

    static const post_ops& default_post_ops() {
        static const post_ops none;
        return none;
    }
    static const attr_params& default_attr_params() {
        static const attr_params none;
        return none;
    }

private:
    static constexpr const char* cannot_set = "cannot set an option of the brgemm";
    static constexpr const char* cannot_ask = "cannot query the brgemm";
    static constexpr const char* cannot_run = "cannot execute the brgemm";

    const memory::dim* flat(const batch_offsets& offsets) const {
        detail::require(offsets.size() >= batch_size_,
                        "a brgemm needs a pair of offsets per product of its batch");
        return reinterpret_cast<const memory::dim*>(offsets.data());
    }

    size_t batch_size_ = 0;
};

struct transform : handle<dnnl_transform_t> {
    transform() = default;
    transform(memory::dim K, memory::dim N, pack_type in_packing, memory::dim in_ld, memory::dim out_ld,
              memory::data_type in_type, memory::data_type out_type, bool allow_empty = false)
        : handle(detail::create_or_null(allow_empty, "cannot create a transform", dnnl_transform_create, K, N,
                                        in_packing, in_ld, out_ld, in_type, out_type)) {}

    void generate() { detail::check("cannot generate the transform", dnnl_transform_generate, *this); }
    void execute(const void* in, void* out) const {
        detail::check("cannot execute the transform", dnnl_transform_execute, *this, in, out);
    }
};

} // namespace ukernel
} // namespace dnnl

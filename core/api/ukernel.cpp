// The ukernels. A brgemm is a problem of kind `plugdnn_brgemm` and a transform is a reorder, both planned for
// one thread. Once generated, a call only gathers its pointers.
#include <oneapi/dnnl/dnnl_ukernel.h>

#include "api/handles.hpp"
#include "dispatch/direct_call.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

struct dnnl_ukernel_attr_params {
    const void* const* post_op_inputs = nullptr;
    const void* a_scales = nullptr;
    const void* b_scales = nullptr;
    const void* d_scales = nullptr;
};

struct dnnl_brgemm {
    Problem product; // Into C, with no attributes.
    Desc d;
    Attributes attributes;

    // From `finalize` on: the two ways to execute.
    std::optional<DirectCall> into_c;
    std::optional<DirectCall> into_d;
    bool adds_c = false;
    bool generated = false;
    plugdnn_brgemm_function shortcut = nullptr; // Does what `into_c` does, if the plugin has one.
};

struct dnnl_transform {
    DirectCall reorder;
    bool generated = false;
};

namespace {

Desc rows_desc(Dim rows, Dim columns, DataType type, Dim leading, const char* leading_name) {
    require(rows > 0 && columns > 0, "the sizes of a ukernel must be positive");
    require(leading >= columns, leading_name, " is ", leading, ", less than a row of ", columns);
    return desc_with_strides(std::array{rows, columns}, type, std::array<Dim, 2>{leading, 1});
}

// The elements along K that lie together in a packed B.
Dim packing_depth(DataType type) { return std::max(32 / bit_width(type), 1); }

Desc packed_desc(const Desc& unpacked) {
    const Tensor& plain = unpacked->tensor;
    const Dim depth = packing_depth(plain.type);
    if (depth == 1) return unpacked;
    Tensor packed = with_order(plain, row_major_order(), std::array{Block{0, depth}});
    packed.strides[0] = plain.strides[0] * depth;
    return make_desc(packed);
}

// Undefined for types that no brgemm takes.
DataType accumulator_type(DataType a, DataType b) {
    const auto both = [&](auto... types) { return is_one_of(a, types...) && is_one_of(b, types...); };
    if (both(dnnl_u8, dnnl_s8)) return dnnl_s32;
    return both(dnnl_f32) || both(dnnl_bf16) || both(dnnl_f16) || both(dnnl_f8_e5m2, dnnl_f8_e4m3)
               ? dnnl_f32
               : dnnl_data_type_undef;
}

template <class Change>
dnnl_status_t configure(dnnl_brgemm_t handle, Change&& change) {
    return guarded([&] {
        require(!non_null(handle, "the brgemm").into_c, "the brgemm is already finalized");
        change(*handle);
    });
}

dnnl_status_t set_scales(dnnl_brgemm_t handle, int argument, int mask) {
    return configure(handle, [&](dnnl_brgemm& brgemm) {
        require_support(mask == 0 || (mask == 2 && argument == DNNL_ARG_WEIGHTS),
                        "a brgemm's scale mask is 0, or for B also 2");
        brgemm.attributes.set_quantization({.id = scales_of(argument), .mask = mask});
    });
}

template <class Pointer>
dnnl_status_t set_pointer(dnnl_ukernel_attr_params_t params, Pointer dnnl_ukernel_attr_params::*member,
                          std::type_identity_t<Pointer> value) {
    return guarded([&] { non_null(params, "the parameters").*member = value; });
}

const dnnl_brgemm& generated(const_dnnl_brgemm_t brgemm) {
    require(non_null(brgemm, "the brgemm").generated, "the brgemm has not been generated");
    return *brgemm;
}

void run(const DirectCall& call, const void* a, const void* b, const Dim* offsets, const void* c, void* d,
         const dnnl_ukernel_attr_params& params) {
    const void* const* next_input = params.post_op_inputs;
    call.run([&](int id) -> const void* {
        switch (id) {
            case DNNL_ARG_SRC: return a;
            case DNNL_ARG_SRC_1: return offsets;
            case DNNL_ARG_SRC_2: return c;
            case DNNL_ARG_DST: return d;
            case DNNL_ARG_WEIGHTS: return b;
            case scales_of(DNNL_ARG_SRC): return params.a_scales;
            case scales_of(DNNL_ARG_WEIGHTS): return params.b_scales;
            case scales_of(DNNL_ARG_DST): return params.d_scales;
            default: return next_input ? *next_input++ : nullptr;
        }
    });
}

// Apart, so that the short way needs no room on the stack for it.
[[gnu::noinline]] dnnl_status_t run_into_c(const_dnnl_brgemm_t brgemm, const void* a, const void* b,
                                           const Dim* offsets, void* c) {
    return guarded([&] { run(*generated(brgemm).into_c, a, b, offsets, c, c, {}); });
}

} // namespace

dnnl_status_t dnnl_ukernel_attr_params_create(dnnl_ukernel_attr_params_t* result) {
    return answer(result, [] { return new dnnl_ukernel_attr_params; });
}

dnnl_status_t dnnl_ukernel_attr_params_set_post_ops_args(dnnl_ukernel_attr_params_t params,
                                                         const void** inputs) {
    return set_pointer(params, &dnnl_ukernel_attr_params::post_op_inputs, inputs);
}

dnnl_status_t dnnl_ukernel_attr_params_set_A_scales(dnnl_ukernel_attr_params_t params, const void* scales) {
    return set_pointer(params, &dnnl_ukernel_attr_params::a_scales, scales);
}

dnnl_status_t dnnl_ukernel_attr_params_set_B_scales(dnnl_ukernel_attr_params_t params, const void* scales) {
    return set_pointer(params, &dnnl_ukernel_attr_params::b_scales, scales);
}

dnnl_status_t dnnl_ukernel_attr_params_set_D_scales(dnnl_ukernel_attr_params_t params, const void* scales) {
    return set_pointer(params, &dnnl_ukernel_attr_params::d_scales, scales);
}

dnnl_status_t dnnl_ukernel_attr_params_destroy(dnnl_ukernel_attr_params_t params) {
    delete params;
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_create(dnnl_brgemm_t* result, Dim M, Dim N, Dim K, Dim batch_size, Dim lda, Dim ldb,
                                 Dim ldc, DataType a_type, DataType b_type, DataType c_type) {
    return answer(result, [&] {
        const Desc c = rows_desc(M, N, c_type, ldc, "ldc");
        Problem product{plugdnn_brgemm};
        product.attributes.fpmath_mode = dnnl_fpmath_mode_strict;
        product.set(DNNL_ARG_SRC, rows_desc(M, K, a_type, lda, "lda"));
        product.set(DNNL_ARG_WEIGHTS, packed_desc(rows_desc(K, N, b_type, ldb, "ldb")));
        product.set(DNNL_ARG_SRC_1, rows_desc(batch_size, 2, dnnl_s64, 2, "a pair"));
        product.set(DNNL_ARG_DST, c);
        return new dnnl_brgemm{product, c, product.attributes};
    });
}

dnnl_status_t dnnl_brgemm_destroy(dnnl_brgemm_t brgemm) {
    delete brgemm;
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_set_add_C(dnnl_brgemm_t brgemm, int add_to_c) {
    return configure(brgemm, [&](dnnl_brgemm& self) {
        self.adds_c = add_to_c != 0;
        self.product.set(DNNL_ARG_SRC_2, add_to_c ? self.product.find(DNNL_ARG_DST) : nullptr);
    });
}

dnnl_status_t dnnl_brgemm_set_post_ops(dnnl_brgemm_t brgemm, Dim ldd, DataType d_type,
                                       const_dnnl_post_ops_t ops) {
    return configure(brgemm, [&](dnnl_brgemm& self) {
        const Tensor& c = self.product[DNNL_ARG_DST];
        self.d = rows_desc(c.dims[0], c.dims[1], d_type, ldd, "ldd");
        self.attributes.post_ops = ops ? *ops : dnnl_post_ops{};
    });
}

dnnl_status_t dnnl_brgemm_set_A_scales(dnnl_brgemm_t brgemm, int mask) {
    return set_scales(brgemm, DNNL_ARG_SRC, mask);
}
dnnl_status_t dnnl_brgemm_set_B_scales(dnnl_brgemm_t brgemm, int mask) {
    return set_scales(brgemm, DNNL_ARG_WEIGHTS, mask);
}
dnnl_status_t dnnl_brgemm_set_D_scales(dnnl_brgemm_t brgemm, int mask) {
    return set_scales(brgemm, DNNL_ARG_DST, mask);
}

dnnl_status_t dnnl_brgemm_finalize(dnnl_brgemm_t brgemm) {
    return guarded([&] {
        if (non_null(brgemm, "the brgemm").into_c) return;
        Problem finished = brgemm->product;
        require_support(
            finished[DNNL_ARG_DST].type ==
                accumulator_type(finished[DNNL_ARG_SRC].type, finished[DNNL_ARG_WEIGHTS].type),
            "a brgemm multiplies 8-bit integers into s32, or floating-point numbers of one width into f32");
        finished.set(DNNL_ARG_DST, brgemm->d);
        finished.attributes = brgemm->attributes;
        brgemm->into_d.emplace(std::move(finished), 1);
        brgemm->into_c.emplace(brgemm->product, 1);
    });
}

dnnl_status_t dnnl_brgemm_generate(dnnl_brgemm_t brgemm) {
    return guarded([&] {
        dnnl_brgemm& self = non_null(brgemm, "the brgemm");
        if (!self.into_c || !self.into_d) fail(dnnl_invalid_arguments, "the brgemm has not been finalized");
        self.into_c->prepare();
        self.into_d->prepare();
        self.shortcut = self.into_c->brgemm_function();
        self.generated = true;
    });
}

dnnl_status_t dnnl_brgemm_get_B_pack_type(dnnl_pack_type_t* packing, DataType a_type, DataType b_type) {
    return answer(packing, [&] {
        if (accumulator_type(a_type, b_type) == dnnl_data_type_undef) return dnnl_pack_type_undef;
        return packing_depth(b_type) == 1 ? dnnl_pack_type_no_trans : dnnl_pack_type_pack32;
    });
}

dnnl_status_t dnnl_brgemm_get_scratchpad_size(const_dnnl_brgemm_t brgemm, size_t* size) {
    return answer(size, [&] {
        non_null(brgemm, "the brgemm");
        return size_t{0};
    });
}

dnnl_status_t dnnl_brgemm_is_execute_postops_valid(const_dnnl_brgemm_t brgemm, int* valid) {
    return answer(valid, [&] {
        const dnnl_brgemm& self = non_null(brgemm, "the brgemm");
        return int(self.attributes != self.product.attributes ||
                   self.d->tensor.type != self.product[DNNL_ARG_DST].type);
    });
}

// A kernel sets the state that it needs by itself, and may leave it for the next call.
dnnl_status_t dnnl_brgemm_set_hw_context(const_dnnl_brgemm_t brgemm) {
    return guarded([&] { non_null(brgemm, "the brgemm"); });
}

dnnl_status_t dnnl_brgemm_release_hw_context() {
    return guarded([] {
        for (const Plugin* plugin : installed_plugins()) plugin->release_hardware_context();
    });
}

dnnl_status_t dnnl_brgemm_execute(const_dnnl_brgemm_t brgemm, const void* A, const void* B,
                                  const Dim* offsets, void* C, void* /*scratchpad*/) {
    if (!brgemm || !brgemm->shortcut || !A || !B || !offsets || !C) [[unlikely]]
        return run_into_c(brgemm, A, B, offsets, C);
    const plugdnn_brgemm_call call{A, B, brgemm->adds_c ? C : nullptr, C, offsets};
    brgemm->shortcut(&call);
    return dnnl_success;
}

dnnl_status_t dnnl_brgemm_execute_postops(const_dnnl_brgemm_t brgemm, const void* A, const void* B,
                                          const Dim* offsets, const void* C, void* D, void* /*scratchpad*/,
                                          const_dnnl_ukernel_attr_params_t params) {
    return guarded([&] {
        run(*generated(brgemm).into_d, A, B, offsets, C, D, params ? *params : dnnl_ukernel_attr_params{});
    });
}

dnnl_status_t dnnl_transform_create(dnnl_transform_t* result, Dim K, Dim N, dnnl_pack_type_t in_packing,
                                    Dim in_ld, Dim out_ld, DataType in_type, DataType out_type) {
    return answer(result, [&] {
        require(is_one_of(in_packing, dnnl_pack_type_no_trans, dnnl_pack_type_trans),
                "a transform's input is no_trans or trans");
        require(out_ld > 0 && bit_width(out_type) >= 8,
                "a transform needs a positive out_ld and a type of whole bytes");
        const Desc in = in_packing == dnnl_pack_type_trans
                            ? make_desc(swap_axes(rows_desc(N, K, in_type, in_ld, "in_ld")->tensor, 0, 1))
                            : rows_desc(K, N, in_type, in_ld, "in_ld");
        // Panels of `out_ld` columns, one after another.
        const Dim depth = packing_depth(out_type);
        const std::string tag = depth == 1 ? join("Ba", out_ld, "b") : join("BA", out_ld, "b", depth, "a");
        Problem reorder{dnnl_reorder};
        reorder.set(DNNL_ARG_FROM, in);
        reorder.set(DNNL_ARG_TO, desc_with_tag(std::array{K, N}, out_type, tag));
        return new dnnl_transform{{std::move(reorder), 1}};
    });
}

dnnl_status_t dnnl_transform_generate(dnnl_transform_t transform) {
    return guarded([&] {
        non_null(transform, "the transform").reorder.prepare();
        transform->generated = true;
    });
}

dnnl_status_t dnnl_transform_execute(const_dnnl_transform_t transform, const void* in, void* out) {
    return guarded([&] {
        require(non_null(transform, "the transform").generated, "the transform has not been generated");
        transform->reorder.run([&](int id) { return id == DNNL_ARG_FROM ? in : out; });
    });
}

dnnl_status_t dnnl_transform_destroy(dnnl_transform_t transform) {
    delete transform;
    return dnnl_success;
}

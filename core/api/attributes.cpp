// Primitive attributes.
#include "descriptors/attributes.hpp"

#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"

using namespace plugdnn;
using namespace plugdnn::core;

namespace {

template <class Object>
dnnl_status_t with(Object* attr, const auto& body) {
    return guarded([&] { body(non_null(attr, "the attributes")); });
}

Quantization quantization(int flag, int argument, int mask, int group_count, const Dim* groups, DataType type,
                          bool on_host) {
    require(argument > 0 && !(argument & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS)) &&
                argument < DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE,
            "argument ", argument, " cannot be quantized");
    Quantization entry{.id = flag | argument, .mask = mask, .type = type, .on_host = on_host};
    const Shape given = shape_from(groups, group_count, "the groups");
    const size_t kept = std::min(given.size(), entry.groups.size());
    require_support(std::all_of(given.begin(), given.end() - kept, [](Dim group) { return group == 1; }),
                    "only the last two dimensions can have groups");
    std::copy(given.end() - kept, given.end(), entry.groups.end() - kept);
    return entry;
}

RnnScales rnn_scales(Dim count, int mask, const float* values) {
    require(count > 0 && mask >= 0 && values, "RNN scales need a positive count, a mask and values");
    return {mask, {values, values + count}};
}

void read_rnn_scales(const RnnScales& scales, dnnl_dim_t* count, int* mask, const float** values) {
    const plugdnn_rnn_scales effective = scales.effective();
    store_if_asked(count, effective.count);
    store_if_asked(mask, scales.mask);
    store_if_asked(values, effective.values);
}

} // namespace

dnnl_status_t dnnl_primitive_attr_create(dnnl_primitive_attr_t* result) {
    return answer(result, [] { return new Attributes; });
}

dnnl_status_t dnnl_primitive_attr_clone(dnnl_primitive_attr_t* result, const_dnnl_primitive_attr_t attr) {
    return answer(result, [&] { return new Attributes(non_null(attr, "the attributes")); });
}

dnnl_status_t dnnl_primitive_attr_destroy(dnnl_primitive_attr_t attr) {
    delete attr;
    return dnnl_success;
}

dnnl_status_t dnnl_primitive_attr_get_fpmath_mode(const_dnnl_primitive_attr_t attr,
                                                  dnnl_fpmath_mode_t* mode) {
    return answer(mode, [&] { return non_null(attr, "the attributes").fpmath_mode; });
}

dnnl_status_t dnnl_primitive_attr_get_fpmath_mode_v2(const_dnnl_primitive_attr_t attr,
                                                     dnnl_fpmath_mode_t* mode, int* on_integers) {
    return with(attr, [&](const Attributes& self) {
        store_if_asked(mode, self.fpmath_mode);
        store_if_asked(on_integers, self.fpmath_on_integers);
    });
}

dnnl_status_t dnnl_primitive_attr_set_fpmath_mode(dnnl_primitive_attr_t attr, dnnl_fpmath_mode_t mode) {
    return dnnl_primitive_attr_set_fpmath_mode_v2(attr, mode, 0);
}

dnnl_status_t dnnl_primitive_attr_set_fpmath_mode_v2(dnnl_primitive_attr_t attr, dnnl_fpmath_mode_t mode,
                                                     int on_integers) {
    return with(attr, [&](Attributes& self) {
        self.fpmath_mode = checked_fpmath_mode(mode);
        self.fpmath_on_integers = on_integers != 0;
    });
}

dnnl_status_t dnnl_primitive_attr_get_deterministic(const_dnnl_primitive_attr_t attr, int* value) {
    return answer(value, [&] { return non_null(attr, "the attributes").deterministic; });
}

dnnl_status_t dnnl_primitive_attr_set_deterministic(dnnl_primitive_attr_t attr, int value) {
    return with(attr, [&](Attributes& self) { self.deterministic = value != 0; });
}

dnnl_status_t dnnl_primitive_attr_get_accumulation_mode(const_dnnl_primitive_attr_t attr,
                                                        dnnl_accumulation_mode_t* mode) {
    return answer(mode, [&] { return non_null(attr, "the attributes").accumulation_mode; });
}

dnnl_status_t dnnl_primitive_attr_set_accumulation_mode(dnnl_primitive_attr_t attr,
                                                        dnnl_accumulation_mode_t mode) {
    return with(attr, [&](Attributes& self) {
        require(unsigned(mode) <= dnnl_accumulation_mode_f16, "accumulation mode ", int(mode),
                " is not valid");
        self.accumulation_mode = mode;
    });
}

dnnl_status_t dnnl_primitive_attr_get_scratchpad_mode(const_dnnl_primitive_attr_t attr,
                                                      dnnl_scratchpad_mode_t* mode) {
    return answer(mode, [&] { return non_null(attr, "the attributes").scratchpad_mode; });
}

dnnl_status_t dnnl_primitive_attr_set_scratchpad_mode(dnnl_primitive_attr_t attr,
                                                      dnnl_scratchpad_mode_t mode) {
    return with(attr, [&](Attributes& self) {
        require(unsigned(mode) <= dnnl_scratchpad_mode_user, "scratchpad mode ", int(mode), " is not valid");
        self.scratchpad_mode = mode;
    });
}

dnnl_status_t dnnl_primitive_attr_get_post_ops(const_dnnl_primitive_attr_t attr,
                                               const_dnnl_post_ops_t* post_ops) {
    return answer(post_ops, [&] { return &non_null(attr, "the attributes").post_ops; });
}

dnnl_status_t dnnl_primitive_attr_set_post_ops(dnnl_primitive_attr_t attr, const_dnnl_post_ops_t post_ops) {
    return with(attr, [&](Attributes& self) { self.post_ops = non_null(post_ops, "the post-ops"); });
}

dnnl_status_t dnnl_primitive_attr_set_scales_mask(dnnl_primitive_attr_t attr, int argument, int mask) {
    return dnnl_primitive_attr_set_scales(attr, argument, mask, 0, nullptr, dnnl_f32);
}

dnnl_status_t dnnl_primitive_attr_set_scales(dnnl_primitive_attr_t attr, int argument, int mask,
                                             int group_count, const dnnl_dims_t groups,
                                             dnnl_data_type_t type) {
    return dnnl_primitive_attr_set_scales_v2(attr, argument, mask, group_count, groups, type, 0);
}

dnnl_status_t dnnl_primitive_attr_set_scales_v2(dnnl_primitive_attr_t attr, int argument, int mask,
                                                int group_count, const dnnl_dims_t groups,
                                                dnnl_data_type_t type, int on_host) {
    return dnnl_primitive_attr_set_scales_v3(attr, argument, mask, group_count, groups, type, on_host,
                                             dnnl_quantization_mode_static_sazp);
}

dnnl_status_t dnnl_primitive_attr_set_scales_v3(dnnl_primitive_attr_t attr, int argument, int mask,
                                                int group_count, const dnnl_dims_t groups,
                                                dnnl_data_type_t type, int on_host,
                                                dnnl_quantization_mode_t mode) {
    return with(attr, [&](Attributes& self) {
        Quantization entry =
            quantization(DNNL_ARG_ATTR_SCALES, argument, mask, group_count, groups, type, on_host);
        entry.mode = mode;
        self.set_quantization(entry);
    });
}

dnnl_status_t dnnl_primitive_attr_set_zero_points_mask(dnnl_primitive_attr_t attr, int argument, int mask) {
    return dnnl_primitive_attr_set_zero_points(attr, argument, mask, 0, nullptr, dnnl_s32);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points(dnnl_primitive_attr_t attr, int argument, int mask,
                                                  int group_count, const dnnl_dims_t groups,
                                                  dnnl_data_type_t type) {
    return dnnl_primitive_attr_set_zero_points_v2(attr, argument, mask, group_count, groups, type, 0);
}

dnnl_status_t dnnl_primitive_attr_set_zero_points_v2(dnnl_primitive_attr_t attr, int argument, int mask,
                                                     int group_count, const dnnl_dims_t groups,
                                                     dnnl_data_type_t type, int on_host) {
    return with(attr, [&](Attributes& self) {
        self.set_quantization(
            quantization(DNNL_ARG_ATTR_ZERO_POINTS, argument, mask, group_count, groups, type, on_host));
    });
}

// These sums only spare work: kernels that add up the source themselves get the same result.
dnnl_status_t dnnl_primitive_attr_set_precomputed_reductions(dnnl_primitive_attr_t attr, int argument,
                                                             int mask, int group_count,
                                                             const dnnl_dims_t groups,
                                                             dnnl_data_type_t type) {
    return with(attr, [&](Attributes&) {
        require(argument == DNNL_ARG_SRC && mask >= 0 && type == dnnl_s32,
                "precomputed reductions are s32 sums of src");
        shape_from(groups, group_count, "the groups");
    });
}

dnnl_status_t dnnl_primitive_attr_set_rounding(dnnl_primitive_attr_t attr, int argument,
                                               dnnl_rounding_mode_t mode) {
    return with(attr, [&](Attributes& self) { self.set_rounding_mode(argument, mode); });
}

dnnl_status_t dnnl_primitive_attr_get_rounding(dnnl_primitive_attr_t attr, int argument,
                                               dnnl_rounding_mode_t* mode) {
    return answer(mode, [&] { return non_null(attr, "the attributes").rounding_mode(argument); });
}

dnnl_status_t dnnl_primitive_attr_set_dropout_v2(dnnl_primitive_attr_t attr, const_dnnl_memory_desc_t mask,
                                                 dnnl_data_type_t seed_type, int use_offset,
                                                 int use_host_scalars) {
    return with(attr, [&](Attributes& self) {
        self.set_dropout(
            {&non_null(mask, "the mask's descriptor"), seed_type, use_offset != 0, use_host_scalars != 0});
    });
}

dnnl_status_t dnnl_primitive_attr_set_dropout(dnnl_primitive_attr_t attr, const_dnnl_memory_desc_t mask) {
    return dnnl_primitive_attr_set_dropout_v2(attr, mask, dnnl_s32, 0, 0);
}

dnnl_status_t dnnl_primitive_attr_get_dropout_v2(const_dnnl_primitive_attr_t attr,
                                                 const_dnnl_memory_desc_t* mask, dnnl_data_type_t* seed_type,
                                                 int* use_offset, int* use_host_scalars) {
    return with(attr, [&](const Attributes& self) {
        store_if_asked(mask, (self.dropout.mask ? self.dropout.mask : zero_desc()).get());
        store_if_asked(seed_type, self.dropout.seed_type);
        store_if_asked(use_offset, self.dropout.has_offset);
        store_if_asked(use_host_scalars, self.dropout.on_host);
    });
}

dnnl_status_t dnnl_primitive_attr_get_dropout(const_dnnl_primitive_attr_t attr,
                                              const_dnnl_memory_desc_t* mask) {
    return dnnl_primitive_attr_get_dropout_v2(attr, mask, nullptr, nullptr, nullptr);
}

dnnl_status_t dnnl_primitive_attr_set_rnn_data_qparams(dnnl_primitive_attr_t attr, float scale, float shift) {
    return with(attr, [&](Attributes& self) {
        self.rnn_data_scale = scale;
        self.rnn_data_shift = shift;
    });
}

dnnl_status_t dnnl_primitive_attr_get_rnn_data_qparams(const_dnnl_primitive_attr_t attr, float* scale,
                                                       float* shift) {
    return with(attr, [&](const Attributes& self) {
        store_if_asked(scale, self.rnn_data_scale);
        store_if_asked(shift, self.rnn_data_shift);
    });
}

dnnl_status_t dnnl_primitive_attr_set_rnn_weights_qparams(dnnl_primitive_attr_t attr, dnnl_dim_t count,
                                                          int mask, const float* scales) {
    return with(attr, [&](Attributes& self) { self.rnn_weights_scales = rnn_scales(count, mask, scales); });
}

dnnl_status_t dnnl_primitive_attr_get_rnn_weights_qparams(const_dnnl_primitive_attr_t attr, dnnl_dim_t* count,
                                                          int* mask, const float** scales) {
    return with(
        attr, [&](const Attributes& self) { read_rnn_scales(self.rnn_weights_scales, count, mask, scales); });
}

dnnl_status_t dnnl_primitive_attr_set_rnn_weights_projection_qparams(dnnl_primitive_attr_t attr,
                                                                     dnnl_dim_t count, int mask,
                                                                     const float* scales) {
    return with(attr,
                [&](Attributes& self) { self.rnn_projection_scales = rnn_scales(count, mask, scales); });
}

dnnl_status_t dnnl_primitive_attr_get_rnn_weights_projection_qparams(const_dnnl_primitive_attr_t attr,
                                                                     dnnl_dim_t* count, int* mask,
                                                                     const float** scales) {
    return with(attr, [&](const Attributes& self) {
        read_rnn_scales(self.rnn_projection_scales, count, mask, scales);
    });
}

// Attributes and post-ops. c/attributes.h says what the parameters mean.
#pragma once

#include "oneapi/dnnl/cpp/primitive.hpp"

namespace dnnl {

struct post_ops : handle<dnnl_post_ops_t> {
    using handle::handle;
    post_ops() : handle(detail::create("cannot create post-ops", dnnl_post_ops_create)) {}
    // Takes ownership.
    post_ops(dnnl_post_ops_t owned) : handle(owned) {}

    int len() const { return dnnl_post_ops_len(get()); }
    primitive::kind kind(int index) const {
        detail::require(index >= 0 && index < len(), "there is no post-op at that index");
        return primitive::kind(dnnl_post_ops_get_kind(get(), index));
    }

    void append_sum(float scale = 1, int32_t zero_point = 0,
                    memory::data_type type = memory::data_type::undef) {
        append(dnnl_post_ops_append_sum, scale, zero_point, type);
    }
    void append_eltwise(algorithm method, float alpha, float beta) {
        append(dnnl_post_ops_append_eltwise, method, alpha, beta);
    }
    void append_binary(algorithm method, const memory::desc& src1) {
        append(dnnl_post_ops_append_binary, method, src1);
    }
    void append_binary(algorithm method, const memory::desc& src1, const memory::desc& src2) {
        append(dnnl_post_ops_append_binary_v2, method, src1, src2);
    }
    void append_prelu(int mask) { append(dnnl_post_ops_append_prelu, mask); }
    void append_dw(memory::data_type weights_type, memory::data_type bias_type, memory::data_type dst_type,
                   memory::dim kernel, memory::dim stride, memory::dim padding) {
        append(dnnl_post_ops_append_dw, weights_type, bias_type, dst_type, kernel, stride, padding);
    }

    void get_params_sum(int index, float& scale, int32_t& zero_point, memory::data_type& type) const {
        read(dnnl_post_ops_get_params_sum, index, &scale, &zero_point, &type);
    }
    void get_params_sum(int index, float& scale, memory::data_type& type) const {
        int32_t zero_point = 0;
        get_params_sum(index, scale, zero_point, type);
    }
    void get_params_sum(int index, float& scale) const {
        memory::data_type type{};
        get_params_sum(index, scale, type);
    }
    void get_params_eltwise(int index, algorithm& method, float& alpha, float& beta) const {
        read(dnnl_post_ops_get_params_eltwise, index, &method, &alpha, &beta);
    }
    void get_params_binary(int index, algorithm& method, memory::desc& src1, memory::desc& src2) const {
        const_dnnl_memory_desc_t lent[2] = {};
        read(dnnl_post_ops_get_params_binary_v2, index, &method, &lent[0], &lent[1]);
        src1 = memory::desc::copy_of(lent[0]);
        src2 = memory::desc::copy_of(lent[1]);
    }
    void get_params_binary(int index, algorithm& method, memory::desc& src1) const {
        memory::desc src2;
        get_params_binary(index, method, src1, src2);
    }
    void get_params_prelu(int index, int& mask) const { read(dnnl_post_ops_get_params_prelu, index, &mask); }
    void get_params_dw(int index, memory::data_type& weights_type, memory::data_type& bias_type,
                       memory::data_type& dst_type, memory::dim& kernel, memory::dim& stride,
                       memory::dim& padding) const {
        read(dnnl_post_ops_get_params_dw, index, &weights_type, &bias_type, &dst_type, &kernel, &stride,
             &padding);
    }

private:
    template <typename Function, typename... T>
    void append(Function function, const T&... arguments) {
        detail::check("cannot append a post-op", function, *this, arguments...);
    }
    template <typename Function, typename... T>
    void read(Function function, int index, T*... results) const {
        detail::check("cannot read a post-op", function, *this, index, results...);
    }
};

struct primitive_attr : handle<dnnl_primitive_attr_t> {
    using handle::handle;
    primitive_attr() : handle(detail::create("cannot create attributes", dnnl_primitive_attr_create)) {}
    // Takes ownership.
    primitive_attr(dnnl_primitive_attr_t owned) : handle(owned) {}

    void set_scratchpad_mode(scratchpad_mode mode) { set(dnnl_primitive_attr_set_scratchpad_mode, mode); }
    scratchpad_mode get_scratchpad_mode() const {
        return value<scratchpad_mode>(dnnl_primitive_attr_get_scratchpad_mode);
    }

    void set_fpmath_mode(fpmath_mode mode, bool apply_to_int = false) {
        set(dnnl_primitive_attr_set_fpmath_mode_v2, mode, apply_to_int);
    }
    fpmath_mode get_fpmath_mode() const { return value<fpmath_mode>(dnnl_primitive_attr_get_fpmath_mode); }
    void get_fpmath_mode(fpmath_mode& mode, bool& apply_to_int) const {
        apply_to_int = value<int>(dnnl_primitive_attr_get_fpmath_mode_v2, &mode) != 0;
    }

    void set_accumulation_mode(accumulation_mode mode) {
        set(dnnl_primitive_attr_set_accumulation_mode, mode);
    }
    accumulation_mode get_accumulation_mode() const {
        return value<accumulation_mode>(dnnl_primitive_attr_get_accumulation_mode);
    }

    void set_deterministic(bool wanted) { set(dnnl_primitive_attr_set_deterministic, wanted); }
    bool get_deterministic() const { return value<int>(dnnl_primitive_attr_get_deterministic) != 0; }

    void set_rounding_mode(int arg, rounding_mode mode) { set(dnnl_primitive_attr_set_rounding, arg, mode); }
    rounding_mode get_rounding_mode(int arg) const {
        return value<rounding_mode>(dnnl_primitive_attr_get_rounding, arg);
    }

    void set_post_ops(const post_ops& ops) { set(dnnl_primitive_attr_set_post_ops, ops); }
    post_ops get_post_ops() const {
        return detail::create(cannot_read, dnnl_post_ops_clone,
                              value<const_dnnl_post_ops_t>(dnnl_primitive_attr_get_post_ops));
    }

    void set_scales_mask(int arg, int mask) { set(dnnl_primitive_attr_set_scales_mask, arg, mask); }
    void set_scales(int arg, int mask, const memory::dims& groups,
                    memory::data_type type = memory::data_type::f32, bool on_host = false,
                    quantization_mode mode = quantization_mode::static_sazp) {
        set(dnnl_primitive_attr_set_scales_v3, arg, mask, groups.size(), groups, type, on_host, mode);
    }
    void set_host_scale(int arg, memory::data_type type = memory::data_type::f32) {
        set_scales(arg, 0, {}, type, true);
    }

    void set_zero_points_mask(int arg, int mask) { set(dnnl_primitive_attr_set_zero_points_mask, arg, mask); }
    void set_zero_points(int arg, int mask, const memory::dims& groups,
                         memory::data_type type = memory::data_type::s32, bool on_host = false) {
        set(dnnl_primitive_attr_set_zero_points_v2, arg, mask, groups.size(), groups, type, on_host);
    }
    void set_host_zero_point(int arg, memory::data_type type = memory::data_type::s32) {
        set_zero_points(arg, 0, {}, type, true);
    }

    void set_precomputed_reductions(int arg, int mask, const memory::dims& groups,
                                    memory::data_type type = memory::data_type::s32) {
        set(dnnl_primitive_attr_set_precomputed_reductions, arg, mask, groups.size(), groups, type);
    }

    void set_rnn_data_qparams(float scale, float shift) {
        set(dnnl_primitive_attr_set_rnn_data_qparams, scale, shift);
    }
    void get_rnn_data_qparams(float& scale, float& shift) const {
        shift = value<float>(dnnl_primitive_attr_get_rnn_data_qparams, &scale);
    }
    void set_rnn_weights_qparams(int mask, const std::vector<float>& scales) {
        set(dnnl_primitive_attr_set_rnn_weights_qparams, scales.size(), mask, scales);
    }
    void get_rnn_weights_qparams(int& mask, std::vector<float>& scales) const {
        scales = rnn_scales(dnnl_primitive_attr_get_rnn_weights_qparams, mask);
    }
    void set_rnn_weights_projection_qparams(int mask, const std::vector<float>& scales) {
        set(dnnl_primitive_attr_set_rnn_weights_projection_qparams, scales.size(), mask, scales);
    }
    void get_rnn_weights_projection_qparams(int& mask, std::vector<float>& scales) const {
        scales = rnn_scales(dnnl_primitive_attr_get_rnn_weights_projection_qparams, mask);
    }

    void set_dropout(const memory::desc& mask) { set(dnnl_primitive_attr_set_dropout, mask); }
    void set_dropout(const memory::desc& mask, memory::data_type seed_type, bool use_offset,
                     bool use_host_scalars) {
        set(dnnl_primitive_attr_set_dropout_v2, mask, seed_type, use_offset, use_host_scalars);
    }
    void get_dropout(memory::desc& mask) const {
        mask = memory::desc::copy_of(value<const_dnnl_memory_desc_t>(dnnl_primitive_attr_get_dropout));
    }
    void get_dropout(memory::desc& mask, memory::data_type& seed_type, bool& use_offset,
                     bool& use_host_scalars) const {
        const_dnnl_memory_desc_t lent = nullptr;
        int offset = 0;
        use_host_scalars = value<int>(dnnl_primitive_attr_get_dropout_v2, &lent, &seed_type, &offset) != 0;
        use_offset = offset != 0;
        mask = memory::desc::copy_of(lent);
    }

private:
    static constexpr const char* cannot_read = "cannot read an attribute";

    template <typename Function, typename... T>
    void set(Function function, const T&... arguments) {
        detail::check("cannot set an attribute", function, *this, arguments...);
    }
    template <typename Result, typename Function, typename... T>
    Result value(Function function, const T&... arguments) const {
        return static_cast<Result>(detail::fetch(cannot_read, function, *this, arguments...));
    }
    template <typename Function>
    std::vector<float> rnn_scales(Function function, int& mask) const {
        memory::dim count = 0;
        const auto* first = value<const float*>(function, &count, &mask);
        return std::vector<float>(first, first + count);
    }
};

} // namespace dnnl

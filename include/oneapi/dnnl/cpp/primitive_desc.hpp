// Primitive descriptors: an operation, the implementation chosen for it, and everything one can ask of them.
//
// Every getter lives in the base, and gives zero or nothing where an operation lacks the thing asked for.
// An operation's own class (built on detail::desc_of and detail::primitive_of) only adds constructors.
#pragma once

#include "oneapi/dnnl/cpp/attributes.hpp"

namespace dnnl {
namespace detail {

// What the constructors of every operation share.
using desc_ref = const memory::desc&;
using dims_ref = const memory::dims&;
using attr_ref = const primitive_attr&;

inline attr_ref default_attr() {
    static const primitive_attr defaults;
    return defaults;
}

inline memory::desc absent() { return dnnl_memory_desc_t{}; }

} // namespace detail

struct primitive_desc_base : handle<dnnl_primitive_desc_t> {
    using handle::handle;
    primitive_desc_base() = default;

    // ---- The implementation ----

    const char* impl_info_str() const { return ask<const char*>(query::impl_info_str); }
    engine get_engine() const { return query_engine(query::engine); }
    engine scratchpad_engine() const { return query_engine(query::scratchpad_engine); }
    std::vector<uint8_t> get_cache_blob_id() const {
        return ask_list<uint8_t>(query::cache_blob_id, query_s64(query::cache_blob_id_size_s64));
    }
    memory::dim query_s64(query what) const { return ask<memory::dim>(what); }
    double query_f64(query what) const { return ask<double>(what); }

    // ---- The operation ----

    // Null if `what` names another kind of operation.
    const_dnnl_op_desc_t query_op_desc(query what = query::op_d) const {
        return ask<const_dnnl_op_desc_t>(what);
    }
    primitive_attr get_primitive_attr() const {
        const char* context = "cannot get the descriptor's attributes";
        return detail::create(context, dnnl_primitive_attr_clone,
                              detail::fetch(context, dnnl_primitive_desc_get_attr, *this));
    }

    primitive::kind get_kind() const { return ask<primitive::kind>(query::primitive_kind); }
    prop_kind get_prop_kind() const { return ask<prop_kind>(query::prop_kind); }
    algorithm get_algorithm() const { return ask<algorithm>(query::alg_kind); }
    algorithm get_cell_kind() const { return ask<algorithm>(query::cell_kind); }
    algorithm get_activation_kind() const { return ask<algorithm>(query::activation_kind); }
    rnn_direction get_direction() const { return ask<rnn_direction>(query::direction); }
    float get_alpha() const { return ask<float>(query::alpha_f32); }
    float get_beta() const { return ask<float>(query::beta_f32); }
    float get_epsilon() const { return ask<float>(query::epsilon_f32); }
    float get_k() const { return ask<float>(query::k_f32); }
    float get_p() const { return ask<float>(query::p_f32); }
    int get_axis() const { return ask<int>(query::axis_s32); }
    memory::dim get_local_size() const { return ask<memory::dim>(query::local_size_s64); }
    memory::dim get_group_size() const { return ask<memory::dim>(query::group_size_s64); }
    memory::dims get_strides() const { return ask_spatial<memory::dim>(query::strides); }
    memory::dims get_kernel() const { return ask_spatial<memory::dim>(query::kernel); }
    memory::dims get_dilations() const { return ask_spatial<memory::dim>(query::dilations); }
    memory::dims get_padding_l() const { return ask_spatial<memory::dim>(query::padding_l); }
    memory::dims get_padding_r() const { return ask_spatial<memory::dim>(query::padding_r); }
    std::vector<float> get_factors() const { return ask_spatial<float>(query::factors); }
    template <typename T = unsigned>
    T get_flags() const {
        return T(ask<unsigned>(query::flags));
    }

    // ---- The tensors, with every `any` resolved ----

    memory::desc query_md(query what, int index = 0) const {
        return memory::desc::copy_of(lent_desc(what, index));
    }
    memory::desc src_desc(int index = 0) const { return query_md(query::src_md, index); }
    memory::desc weights_desc(int index = 0) const { return query_md(query::weights_md, index); }
    memory::desc dst_desc(int index = 0) const { return query_md(query::dst_md, index); }
    memory::desc diff_src_desc(int index = 0) const { return query_md(query::diff_src_md, index); }
    memory::desc diff_weights_desc(int index = 0) const { return query_md(query::diff_weights_md, index); }
    memory::desc diff_dst_desc(int index = 0) const { return query_md(query::diff_dst_md, index); }
    memory::desc workspace_desc() const { return query_md(query::workspace_md); }
    memory::desc scratchpad_desc() const { return query_md(query::scratchpad_md); }
    memory::desc bias_desc() const { return argument_desc(DNNL_ARG_BIAS); }
    memory::desc diff_bias_desc() const { return argument_desc(DNNL_ARG_DIFF_BIAS); }
    memory::desc mean_desc() const { return argument_desc(DNNL_ARG_MEAN); }
    memory::desc variance_desc() const { return argument_desc(DNNL_ARG_VARIANCE); }

protected:
    using base = primitive_desc_base;
    using desc_ref = detail::desc_ref;
    using dims_ref = detail::dims_ref;
    using attr_ref = detail::attr_ref;

    // Copies a C descriptor, which must be of this kind and, unless they are undefined, of either pass.
    primitive_desc_base(dnnl_primitive_desc_t source, primitive::kind kind, prop_kind pass = prop_kind::undef,
                        prop_kind other_pass = prop_kind::undef) {
        if (!source) return;
        reset_with_clone(source);
        detail::require(get_kind() == kind, "the descriptor is of another kind of primitive");
        if (pass == prop_kind::undef) return;
        detail::require(get_prop_kind() == pass || get_prop_kind() == other_pass,
                        "the descriptor is of another propagation kind");
    }
    void reset_with_clone(const_dnnl_primitive_desc_t source) {
        reset(detail::create("cannot copy a primitive descriptor", dnnl_primitive_desc_clone, source));
    }

    template <typename Function, typename... T>
    void create(bool allow_empty, Function function, const T&... arguments) {
        reset(detail::create_or_null(allow_empty, "cannot create a primitive descriptor", function,
                                     arguments...));
    }
    static attr_ref default_attr() { return detail::default_attr(); }
    static memory::desc absent() { return detail::absent(); }

    // The C API reads one value per spatial dimension from each list, and cannot see its length.
    template <typename... List>
    static void require_spatial(desc_ref data, const List&... lists) {
        const int count = data.get_ndims() - 2;
        detail::require(((int(lists.size()) >= count) && ...),
                        "strides, kernel, dilations, padding and factors need a value per spatial dimension");
    }

    memory::desc argument_desc(int arg) const { return query_md(query::exec_arg_md, arg); }
    engine query_engine(query what) const { return engine(ask<dnnl_engine_t>(what), true); }

private:
    const_dnnl_memory_desc_t lent_desc(query what, int index) const {
        return dnnl_primitive_desc_query_md(get(), dnnl_query_t(what), index);
    }
    template <typename T>
    T ask(query what) const {
        T result{};
        return dnnl_primitive_desc_query(get(), dnnl_query_t(what), 0, &result) == dnnl_success ? result
                                                                                                : T{};
    }
    template <typename T>
    std::vector<T> ask_list(query what, memory::dim count) const {
        const auto* first = ask<const T*>(what);
        return first && count > 0 ? std::vector<T>(first, first + count) : std::vector<T>();
    }
    template <typename T>
    std::vector<T> ask_spatial(query what) const {
        const int ndims = dst_desc().get_ndims();
        return ask_list<T>(what, (ndims ? ndims : diff_dst_desc().get_ndims()) - 2);
    }
};

struct primitive_desc : primitive_desc_base {
    using primitive_desc_base::primitive_desc_base;
    primitive_desc() = default;

    // Moves to the next implementation in rank, or stays on the last and returns false.
    bool next_impl() {
        const dnnl_status_t status = dnnl_primitive_desc_next_impl(get());
        if (status == dnnl_last_impl_reached) return false;
        error::wrap_c_api(status, "cannot move to the next implementation");
        return true;
    }
};

inline primitive::primitive(const primitive_desc_base& desc)
    : primitive(const_dnnl_primitive_desc_t(desc.get())) {}
inline primitive::primitive(const primitive_desc_base& desc, const std::vector<uint8_t>& cache_blob)
    : primitive(const_dnnl_primitive_desc_t(desc.get()), cache_blob) {}

namespace detail {

// The descriptor of one kind of operation: empty, or copied from a C descriptor of that kind.
template <primitive::kind kind, prop_kind pass = prop_kind::undef, prop_kind other_pass = pass>
struct desc_of : primitive_desc {
    desc_of() = default;
    desc_of(dnnl_primitive_desc_t source) : primitive_desc(source, kind, pass, other_pass) {}
};

template <primitive::kind kind>
using forward_desc = desc_of<kind, prop_kind::forward_training, prop_kind::forward_inference>;

template <primitive::kind kind>
using backward_desc = desc_of<kind, prop_kind::backward_data, prop_kind::backward>;

// The primitive of one operation, which only that operation's descriptor makes.
template <typename Operation>
struct primitive_of : primitive {
    primitive_of() = default; // NOLINT(bugprone-crtp-constructor-accessibility): operations inherit these
    template <typename Self = Operation>
    primitive_of(const typename Self::primitive_desc& desc) : primitive(desc) {}
    template <typename Self = Operation>
    primitive_of(const typename Self::primitive_desc& desc, const std::vector<uint8_t>& cache_blob)
        : primitive(desc, cache_blob) {}
};

} // namespace detail
} // namespace dnnl

#include "harness/descriptors.hpp"

#include <map>

namespace plugdnn::harness {
namespace {

struct Names {
    const char* usual;
    const char* in_rnn = usual;
};

std::string tensor_name(dnnl_primitive_kind_t kind, int id) {
    static const std::map<int, Names> names{
        {DNNL_ARG_SRC_0, {"src", "src_layer"}},
        {DNNL_ARG_SRC_1, {"src_1", "src_iter"}},
        {DNNL_ARG_SRC_2, {"src_2", "src_iter_c"}},
        {DNNL_ARG_SRC_3, {"attention"}},
        {DNNL_ARG_DST_0, {"dst", "dst_layer"}},
        {DNNL_ARG_DST_1, {"dst_iter"}},
        {DNNL_ARG_DST_2, {"dst_iter_c"}},
        {DNNL_ARG_WEIGHTS_0, {"weights", "weights_layer"}},
        {DNNL_ARG_WEIGHTS_1, {"weights_iter"}},
        {DNNL_ARG_WEIGHTS_2, {"weights_peephole"}},
        {DNNL_ARG_WEIGHTS_3, {"weights_projection"}},
        {DNNL_ARG_BIAS, {"bias"}},
        {DNNL_ARG_MEAN, {"mean"}},
        {DNNL_ARG_VARIANCE, {"variance"}},
        {DNNL_ARG_SCALE, {"scale"}},
        {DNNL_ARG_SHIFT, {"shift"}},
        {DNNL_ARG_WORKSPACE, {"workspace"}},
    };
    const auto found = names.find(primal_of(id));
    if (found == names.end()) return "argument " + std::to_string(id);
    return std::string(found->first == id ? "" : "diff_") +
           (kind == dnnl_rnn ? found->second.in_rnn : found->second.usual);
}

} // namespace

Descriptor describe(const dnnl::engine& engine, const std::string& problem, const std::string& backends) {
    dnnl_primitive_desc_t made = nullptr;
    dnnl::error::wrap_c_api(plugdnn_primitive_desc_create(&made, engine.get(), problem.c_str(),
                                                          backends.empty() ? nullptr : backends.c_str()),
                            "cannot describe the problem");
    return Descriptor(made);
}

std::vector<Descriptor> ranked_list(const dnnl::engine& engine, const std::string& problem,
                                    const std::string& backends) {
    Descriptor cursor;
    try {
        cursor = describe(engine, problem, backends);
    } catch (const dnnl::error& error) {
        if (error.status == dnnl_unimplemented) return {};
        throw;
    }
    std::vector<Descriptor> list;
    do {
        dnnl_primitive_desc_t copy = nullptr;
        dnnl::error::wrap_c_api(dnnl_primitive_desc_clone(&copy, cursor.get()), "cannot copy a descriptor");
        list.emplace_back(copy);
    } while (cursor.next_impl());
    return list;
}

Descriptor forward_of(const Descriptor& backward) {
    dnnl_primitive_desc_t made = nullptr;
    dnnl::error::wrap_c_api(plugdnn_primitive_desc_create_forward(&made, backward.get()),
                            "cannot describe the forward pass");
    return Descriptor(made);
}

ProblemView problem_of(const dnnl::primitive_desc_base& descriptor) { return *descriptor.query_op_desc(); }

std::string argument_name(dnnl_primitive_kind_t kind, int id) {
    constexpr int post_op_base = DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE;
    if (id >= post_op_base) return "an operand of post-op " + std::to_string(id / post_op_base - 1);
    if (id & DNNL_ARG_ATTR_SCALES) return "scales of " + argument_name(kind, id & ~DNNL_ARG_ATTR_SCALES);
    if (id & DNNL_ARG_ATTR_ZERO_POINTS)
        return "zero points of " + argument_name(kind, id & ~DNNL_ARG_ATTR_ZERO_POINTS);
    if (id & DNNL_ARG_ATTR_POST_OP_DW)
        return "depthwise " + argument_name(kind, id & ~DNNL_ARG_ATTR_POST_OP_DW);
    if (id & DNNL_ARG_MULTIPLE_SRC) return "source " + std::to_string(id - DNNL_ARG_MULTIPLE_SRC);
    return tensor_name(kind, id);
}

} // namespace plugdnn::harness

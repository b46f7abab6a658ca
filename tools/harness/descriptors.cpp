#include "harness/descriptors.hpp"

#include <plugdnn/sdk/encodings.hpp>

#include "harness/host_tensor.hpp"

namespace plugdnn::harness {

std::vector<Descriptor> ranked_list(const dnnl::engine& engine, const std::string& problem,
                                    const std::string& backends) {
    Descriptor cursor;
    try {
        cursor = from_text(engine, problem, backends);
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

bool has_sizes(ProblemView problem) {
    return problem.all_tensors([](const Tensor& tensor) {
        return std::count(tensor.dims, tensor.dims + tensor.rank, DNNL_RUNTIME_DIM_VAL) == 0;
    });
}

dnnl::memory::desc argument_desc(const Descriptor& descriptor, int id) {
    const bool is_quantization = id & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
    const bool is_index = owner_of_buffer(problem_of(descriptor), id) != id;
    return is_quantization || is_index ? row_major_desc(problem_of(descriptor)[id])
                                       : descriptor.query_md(dnnl::query::exec_arg_md, id);
}

} // namespace plugdnn::harness

#include "attention/attention.hpp"

#include "attention/matrices.hpp"
#include "compose/restaging.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit::attention {
namespace {

bool is_cache(int id) { return is_one_of(id, PLUGDNN_ARG_KEYS, PLUGDNN_ARG_VALUES); }

bool is_contiguous_along(const Tensor& tensor, int axis) {
    return tensor.dims[axis] == 1 || tensor.strides[axis] == 1;
}

// Whether all rows of four-bit elements, and all groups within them, start on a byte.
bool starts_on_bytes(ProblemView problem, int id) {
    const Tensor& tensor = problem[id];
    const int last = tensor.rank - 1;
    for (const int factors : {scales_of(id), zero_points_of(id)}) {
        const Dim groups = problem[factors].dims[last];
        if (groups > 1 && groups < tensor.dims[last] && tensor.dims[last] / groups % 2 != 0) return false;
    }
    for (int axis = 0; axis < last; ++axis)
        if (tensor.dims[axis] > 1 && tensor.strides[axis] % 2 != 0) return false;
    return true;
}

// The type that the kernels want an argument in.
DataType stored_type(ProblemView problem, int id) {
    const DataType type = problem[id].type;
    if (bit_width(type) == 4 && !(is_cache(id) && starts_on_bytes(problem, id)))
        return is_integer(type) ? dnnl_s8 : dnnl_f32;
    if (type == dnnl_boolean) return dnnl_u8;
    return is_vector_type(type) ? type : dnnl_f32;
}

bool is_read_in_place(ProblemView problem, int id) {
    const Tensor& tensor = problem[id];
    if (!is_strided(tensor)) return false;
    if (is_contiguous_along(tensor, tensor.rank - 1)) return true;
    // Packing transposes either way, but converts only to f32.
    return is_cache(id) && is_contiguous_along(tensor, tensor.rank - 2) &&
           tensor.strides[tensor.rank - 1] > 1 && !BlockReader::converts(problem, id, dnnl_f32) &&
           !is_one_of(problem->fpmath_mode, dnnl_fpmath_mode_bf16, dnnl_fpmath_mode_any);
}

} // namespace

Outcome plan(const Planner& planner, const Machine& machine) {
    const ProblemView problem = planner.problem();
    const Attention sizes(problem);
    if (!problem.all_tensors([](const Tensor& tensor) { return tensor.type != dnnl_f64; }))
        return planner.decline("it computes in f32, and a tensor is f64");
    if (std::max(sizes.depth, sizes.value_size) > most_columns || sizes.keys > INT32_MAX / 2)
        return planner.decline("heads are limited to 2,048 elements, and keys to 2^30");

    // A result follows its queries, unless that would take a copy.
    for (const Argument& argument : problem.arguments()) {
        const Tensor& model =
            problem[primal_of(argument.id) == DNNL_ARG_DST ? PLUGDNN_ARG_QUERIES : primal_of(argument.id)];
        const bool follows = is_strided(model) && axis_order(model)[model.rank - 1] == model.rank - 1;
        planner.choose_layout(
            argument.id, follows ? with_layout_of(*argument.tensor, model) : row_major(*argument.tensor));
    }
    Restaging restaging(planner, machine);
    for (const Argument& argument : problem.arguments()) {
        const DataType type = stored_type(problem, argument.id);
        const Tensor copy = row_major(widened(with_type(*argument.tensor, type)));
        if (argument.id == PLUGDNN_ARG_MASK && shape_of(copy).back() != sizes.keys)
            restaging.spread(argument.id, sizes.keys, type);
        else if (type != argument.tensor->type || !is_read_in_place(problem, argument.id))
            restaging.require(argument.id, copy);
    }
    Outcome kernel =
        (problem.is_backward() ? plan_backward : plan_forward)(planner, restaging.problem(), machine);
    planner.estimate_seconds(planner.plan().seconds + restaging.seconds());
    return restaging.around(std::move(kernel));
}

} // namespace plugdnn::jit::attention

// What every `dnnl_..._primitive_desc_create` does: gather its arguments into a request, and rank it.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include "api/handles.hpp"
#include "dispatch/primitive.hpp"

namespace plugdnn::core {

using Md = const_dnnl_memory_desc_t;

struct TensorArgument {
    int id;
    Md desc; // Null or zero if absent.
};

struct Operation {
    dnnl_primitive_kind_t kind;
    dnnl_prop_kind_t propagation;
    dnnl_alg_kind_t algorithm;
    std::initializer_list<TensorArgument> tensors;
    Parameters parameters{};
    const_dnnl_primitive_attr_t attributes = nullptr;
    const_dnnl_primitive_desc_t hint = nullptr;
};

Request request_for(dnnl_engine_t engine, const Operation& operation);
dnnl_primitive_desc_t describe(Request&& request, const_dnnl_primitive_desc_t hint = nullptr);

inline dnnl_primitive_desc_t describe(dnnl_engine_t engine, const Operation& operation) {
    return describe(request_for(engine, operation), operation.hint);
}

// How many entries the arrays that go with this tensor have.
inline int spatial_rank(Md data) {
    return data ? std::clamp(data->tensor.rank - 2, 0, PLUGDNN_MAX_SPATIAL_RANK) : 0;
}

// A propagation kind that the application passed to the function of a forward or a backward pass.
dnnl_prop_kind_t forward_pass(dnnl_prop_kind_t propagation);
dnnl_prop_kind_t backward_pass(dnnl_prop_kind_t propagation);

} // namespace plugdnn::core

// The body of such a function, which has the parameters `result` and `engine`. It is a macro so that
// the checks within the operation's initializers run inside `guarded`.
#define PLUGDNN_DESCRIBE(...) return answer(result, [&] { return describe(engine, {__VA_ARGS__}); })

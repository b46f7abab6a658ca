// A problem's attributes as oneDNN's. The core has turned masks and groups into shapes; this turns them back.
#pragma once

#include <plugdnn/sdk/problem.hpp>

#include "library.hpp"

namespace plugdnn::onednn {

// The scratchpad is always the caller's, so that a primitive may run on several threads at once.
Owned<dnnl_primitive_attr> attributes_of(ProblemView problem);

constexpr bool is_quantization(int id) {
    return (id & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS)) != 0;
}

} // namespace plugdnn::onednn

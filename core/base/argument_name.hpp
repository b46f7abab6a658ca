#pragma once

#include <oneapi/dnnl/dnnl_types.h>

#include <string>

namespace plugdnn::core {

// A name for messages, such as "diff_weights" or "scales of src".
std::string argument_name(dnnl_primitive_kind_t kind, int id);

} // namespace plugdnn::core

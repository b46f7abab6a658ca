// The C++ API: oneDNN 3.13's primitives interface, source-compatible, as thin wrappers of the C API.
//
// Objects are handles: a copy shares what it refers to. A failure throws dnnl::error, whose what() names
// the cause. Start with cpp/memory.hpp and cpp/primitive_desc.hpp; the other files add the operations.
#pragma once

// Programs written for oneDNN get these from its header, and some rely on it.
#include <algorithm>
#include <iterator>

#include "oneapi/dnnl/cpp/convolution.hpp"
#include "oneapi/dnnl/cpp/elementwise.hpp"
#include "oneapi/dnnl/cpp/movement.hpp"
#include "oneapi/dnnl/cpp/normalization.hpp"
#include "oneapi/dnnl/cpp/products.hpp"
#include "oneapi/dnnl/cpp/rnn.hpp"
#include "oneapi/dnnl/cpp/windows.hpp"

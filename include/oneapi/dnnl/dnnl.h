// The C API: oneDNN 3.13's primitives interface, binary-compatible.
//
// Describe tensors (c/memory.h), describe an operation on them (c/operations.h, c/rnn.h, c/attributes.h),
// turn the descriptor into a primitive and run it on a stream (c/primitive.h, c/runtime.h).
//
// A call that fails returns a status, and plugdnn_last_error() says why. What a `create` or `clone` call
// returns is the caller's to destroy. What a `get` or `query` call returns belongs to the object asked.
#pragma once

#include "oneapi/dnnl/c/attributes.h"
#include "oneapi/dnnl/c/gemm.h"
#include "oneapi/dnnl/c/memory.h"
#include "oneapi/dnnl/c/operations.h"
#include "oneapi/dnnl/c/primitive.h"
#include "oneapi/dnnl/c/rnn.h"
#include "oneapi/dnnl/c/runtime.h"
#include "oneapi/dnnl/dnnl_version.h"

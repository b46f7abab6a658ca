// The Graph API in C++. dnnl_graph.h describes each call.
#pragma once

#include "oneapi/dnnl/cpp/graph.hpp"
#include "oneapi/dnnl/cpp/graph_tensors.hpp"

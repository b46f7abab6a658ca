// Another name under which programs include the header below.
#pragma once

#include "oneapi/dnnl/dnnl_graph.hpp"

// How a problem is computed: in which types, in which blocks, and in which tasks.
#pragma once

#include <plugdnn/sdk/planner.hpp>

#include "attention/product.hpp"

namespace plugdnn::jit::attention {

struct Method {
    Method(const Planner& planner, ProblemView problem, const Machine& machine);

    DataType type_of(BlockProduct::Form form) const {
        return form == BlockProduct::Form::scores ? query_type : weight_type;
    }
    // With the keys or the values.
    BlockProduct::Shape product(ProblemView problem, int id, BlockProduct::Form form, Dim a_stride) const;

    DataType query_type, weight_type; // what the first product multiplies, and the second
    bool packs_keys, packs_values;
    bool on_amx;
    bool fetches_ahead;   // since so few rows would mostly wait for memory
    Dim tile_rows, block; // of the scores that are in the first cache together

    // A task is some queries of all the members of one head, and a part of the keys that they see.
    Dim task_queries, key_parts = 1;
    int workers;
    double seconds;
};

} // namespace plugdnn::jit::attention

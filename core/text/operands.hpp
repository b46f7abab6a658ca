// Which tensors a trace line lists for each primitive and pass, and under which names.
//
// oneDNN leaves out some, such as the dst of an eltwise. Such a tensor is taken to be like another, and is
// written only where it is not, so that usual lines match oneDNN's and unusual ones lose nothing.
#pragma once

#include "problem/problem.hpp"
#include "text/layout.hpp"

namespace plugdnn::core {

enum class Listed {
    always,     // Required, unless it is like another.
    or_undef,   // Optional, and written as "undef" when it is absent.
    if_present, // Optional.
    if_unlike,
    as_remark, // It follows from the rest: written in a trace, and never read.
};

struct Operand {
    std::string name;
    int id;
    Listed listed = Listed::always;
    int like = DNNL_ARG_UNDEF; // An earlier operand.
};

// In the order of a line. It reads only the kind, the propagation and the algorithm of `problem`.
// `source_count` matters to a concat and a sum.
std::vector<Operand> operands_of(const Problem& problem, size_t source_count);

// The layout of an operand that a line leaves out, from that of the one that it is like.
Layout implied_layout(const Problem& problem, Layout model);

size_t source_count_of(const Problem& problem);

} // namespace plugdnn::core

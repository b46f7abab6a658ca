// What the text forms say of attention alone.
//
// Its sizes are named (`b1h12kv4q512s512d64dv64`), or the shapes of the queries, the keys and the values.
#pragma once

#include "text/operands.hpp"
#include "text/shapes.hpp"

namespace plugdnn::core {

std::vector<Operand> attention_operands(const Problem& problem);

// `list` is empty if the sizes are named.
void read_attention_shapes(std::vector<Dims> list, Options& options, Shapes& shapes);
std::string attention_shapes_text(const Problem& problem);

// What the short form's options say of the mask, the scale, the lengths or the statistics.
Layout optional_attention_layout(Options& options, const Problem& problem, int id);

} // namespace plugdnn::core

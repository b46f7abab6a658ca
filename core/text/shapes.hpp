// The sizes of a problem, the last field of both text forms. They are a list of shapes (`384x768:768x3072`)
// or named sizes (`mb1_ic64oc64_ih56kh3ph1`), and from either follows the shape of every tensor.
#pragma once

#include <map>

#include "descriptors/encodings.hpp"
#include "problem/problem.hpp"
#include "text/words.hpp"

namespace plugdnn::core {

class Shapes {
public:
    void set(int id, Dims shape) { shapes_[id] = std::move(shape); }
    // A gradient has the shape of its tensor, and a tensor with none of its own has the source's.
    const Dims& operator[](int id) const;

private:
    std::map<int, Dims> shapes_;
};

// Named sizes join the options, since some of them are parameters. A list adds nothing.
void add_named_sizes(std::string_view text, Options& options);

// Needs the problem's other parameters, and sets those of its window.
// `groups` are those of a matmul's source, if it has any.
Shapes read_shapes(std::string_view text, Options& options, Problem& problem, const Encoding& groups);

// Adds the padding after the data to `auxiliary`, if the sizes would imply another.
std::string shapes_text(const Problem& problem, std::string& auxiliary);

} // namespace plugdnn::core

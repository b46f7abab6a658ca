// The boundary between the assembler and the code cache: a finished function that can run at any address.
#pragma once

#include <string>

#include "vector/code.hpp"

namespace plugdnn::jit {

struct Image {
    std::string bytes; // constants, then code; to be placed at the start of a cache line
    size_t entry;      // offset of the first instruction
};

Image assemble(Isa isa, Body generator);

} // namespace plugdnn::jit

// Passes over row-major tensors that need a random number for each element. sdk/random.hpp defines them.
#pragma once

#include <plugdnn/sdk/parallel.hpp>
#include <plugdnn/sdk/random.hpp>

#include "vector/code.hpp"

namespace plugdnn::jit {

class RandomPass {
public:
    // Writes a dropout's mask, in bytes.
    static RandomPass masking(Isa isa) { return {isa, dnnl_u8}; }
    // Replaces f32 values with ones that `type` holds exactly.
    static RandomPass rounding(Isa isa, DataType type) { return {isa, type}; }

    RandomPass() = default;
    static double cycles(Isa isa, Dim elements) { return 20.0 * double(elements) / isa.lanes; }
    // `data` has these `elements` of the tensor.
    void operator()(const Execution& execution, int workers, std::byte* data, Range elements,
                    RandomStream stream, float probability = 0) const;

    struct Arguments {
        std::byte* data;
        Dim blocks;
        uint64_t counter, offset;
        float probability;
        std::array<uint32_t, 2 * philox::rounds> keys;
    };

private:
    RandomPass(Isa isa, DataType type);

    Code<Arguments> code_;
    Dim element_bytes_ = 0;
};

} // namespace plugdnn::jit

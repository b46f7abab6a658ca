// The product driver: a whole matrix product, blocked for the caches, packed where that pays, and shared
// among threads. Results do not depend on which thread takes which part.
//
//     Gemm gemm(machine, {.m = m, .n = n, .k = k, .a = {.row_stride = k}, .b = {...}, .c = {...}});
//     scratch = planner.book_scratch(gemm.scratch_bytes());    // when planning
//     gemm.prepare();                                          // generates the code
//     gemm(execution, {.a = a, .b = b, .c = c, .scratch = execution.scratch(scratch)});
//
// The epilogue takes the axes of the batch to be the leading axes of the destination.
//
// Made for one core, it starts no parallel loop, so a worker may call it.
#pragma once

#include "brgemm/pack.hpp"
#include "epilogue/epilogue.hpp"
#include "gemm/blocking.hpp"

namespace plugdnn::jit {

struct GemmData {
    const void* a;
    const void* b;
    void* c;
    std::byte* scratch; // aligned to a cache line
    int32_t a_zero_point;
    const void *b_scales, *b_zero_points, *a_scales;
};

class Gemm {
public:
    Gemm(const Machine& machine, const GemmProblem& problem, Epilogue epilogue = {});

    double seconds() const { return machine_.seconds(blocking_.cycles); }
    size_t scratch_bytes() const { return shared_bytes_ + blocking_.workers * worker_bytes_; }

    void prepare();
    void operator()(const Execution& execution, const GemmData& data) const;

private:
    class Task;

    // A matrix in a worker's scratch memory, in bytes.
    struct Buffer {
        Dim offset = -1, stride = 0, panel_stride = 0;
        explicit operator bool() const { return offset >= 0; }
    };

    // An operand of the epilogue that lies like a transposed C, and so is turned block by block.
    struct TurnedOperand {
        int step;
        Buffer copy;
        Packer turner;
    };

    struct Kernels {
        Brgemm summing, finishing; // the first stores raw sums, for a later call to go on from
    };

    Kernels kernels_for(BrgemmTile tile) const;
    DataType type_of(const TurnedOperand& operand) const {
        return epilogue_.steps().steps[operand.step].type();
    }
    void lay_out_scratch();
    void describe_calls();
    void merge_depth_parts(const Execution& execution, const GemmData& data) const;

    Machine machine_;
    GemmProblem problem_;
    Epilogue epilogue_;
    GemmBlocking blocking_;

    Buffer packed_a_, packed_b_, b_copy_, partial_, a_sums_, a_groups_, turned_c_;
    std::vector<TurnedOperand> turned_operands_;
    Dim worker_bytes_ = 0;
    Dim shared_bytes_ = 0; // for the sums of each part of the depth

    Packer a_packer_, b_packer_, c_turner_;
    Kernels usual_;
    std::unique_ptr<Kernels> for_infinities_; // with `a_groups_` of floats; its code is made on first use
    Brgemm::Shortcut whole_;                  // if one call does a whole small product
    BrgemmArguments common_{};                // what all calls share
    std::vector<BatchOffsets> quantization_groups_;
    BareBrgemm row_summer_; // for the zero points of B in integer sums
    std::vector<uint16_t> ones_;
};

} // namespace plugdnn::jit

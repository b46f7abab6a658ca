// The kernel takes its sparse matrix on the left. These are two ways to get there from sparse weights.
#pragma once

#include <plugdnn/sdk/planner.hpp>
#include <plugdnn/sdk/sparse.hpp>

#include "machine/machine.hpp"

namespace plugdnn::jit {

// A sparse matrix whose indices are known to be in range.
struct Entries {
    const void* values;
    const int32_t *indices, *starts;

    // Part `index` of the rows, cut so that each part has about as many entries and rows together.
    Range balanced_rows(Dim rows, Dim parts, Dim index) const;
};

// Sorts the entries by column, for the product C' = W' A'. Within a column they keep the order of their rows.
class Transposition {
public:
    Transposition(const Planner& planner, const Machine& machine);
    Entries operator()(const Execution& execution, const Entries& weights) const;

    double cycles;

private:
    template <class Bits>
    void place(const Execution& execution, const Entries& weights, int part) const;

    Tensor matrix_;
    int parts_;
    ScratchSlot values_, indices_, starts_, cursors_;
};

// A few rows of the source do not repay sorting. Each worker adds the products of its own entries to sums of
// its own. That leaves the kernel a matrix of ones, which adds up those sums on the way to the epilogue.
class Scattering {
public:
    static bool suits(ProblemView problem);

    Scattering(const Planner& planner, const Machine& machine);
    Entries operator()(const Execution& execution, const Entries& weights) const;

    Tensor sums; // for each row of the source, a row from each worker
    ScratchSlot sums_slot;
    double cycles;

private:
    template <DataType type>
    [[gnu::target("avx2,fma,f16c")]] void add(const Execution& execution, const Entries& weights,
                                              int part) const;

    Tensor source_;
    DataType type_;
    int parts_;
    std::vector<float> ones_;
    std::vector<int32_t> indices_, starts_;
};

} // namespace plugdnn::jit

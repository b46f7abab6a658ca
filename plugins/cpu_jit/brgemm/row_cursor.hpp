// Addresses of several rows of a matrix, from few registers.
//
// With a stride that is known only at run time, x86 addressing reaches three rows from one pointer, and five
// with the help of a tripled stride.
#pragma once

#include <vector>

#include "vector/scalar.hpp"

namespace plugdnn::jit {

class RowCursor {
public:
    RowCursor(IntOperand start, const IntOperand& stride, int rows) : reach_(rows > 6 ? 5 : 3) {
        pointers_.emplace_back(std::move(start));
        if (stride.kind == IntOperand::Kind::number || rows == 1) {
            known_stride_ = stride.number;
            return;
        }
        stride_ = stride;
        if (reach_ == 5) tripled_ = address_of(at(stride_, stride_, 2));
        for (int row = reach_; row < rows; row += reach_)
            pointers_.push_back(address_of(at(pointers_.back(), stride_, reach_ - 1)) + stride_);
    }

    Address operator[](int row) const {
        if (stride_.index() < 0) return at(pointers_.front(), row * known_stride_);
        const Int& pointer = pointers_[row / reach_];
        const int beyond = row % reach_;
        return beyond == 0 ? at(pointer) : beyond == 3 ? at(pointer, tripled_) : at(pointer, stride_, beyond);
    }

    void operator+=(const IntOperand& bytes) {
        for (Int& pointer : pointers_) pointer += bytes;
    }

private:
    int reach_;
    int64_t known_stride_ = 0;
    std::vector<Int> pointers_;
    Int stride_, tripled_;
};

} // namespace plugdnn::jit

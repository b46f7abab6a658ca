// From layouts to loops. A space is a box of indices in which each tensor of a formula is plainly strided.
//
// An inner block or a channel group splits its axis in two, the axes are put in the model's memory order, and
// neighbours that every tensor runs through as one are joined. An axis that ends in a partial block gives one
// space for the whole blocks and another for the rest.
#pragma once

#include <optional>

#include "stream/formula.hpp"

namespace plugdnn::jit::stream {

struct Space {
    struct Axis {
        Dim size;
        Axes members; // Each slot has all of them or none.
        Dim* strides; // By slot, in bytes.
    };

    std::vector<Axis> axes;       // Outermost first, and none of size one.
    std::unique_ptr<Dim[]> table; // By slot: where it starts, in bytes. The strides follow.
};

// The loops that a formula gets.
class LoopOrder {
public:
    explicit LoopOrder(const Formula& formula);

    // The layout that a slot's tensor must be copied to or from, if these loops cannot stream its own.
    std::optional<Tensor> replacement_for(const Slot& slot) const;
    std::vector<Space> spaces() const;

private:
    // A position along an axis is a number whose digits count steps of `unit` elements.
    struct Digit {
        int axis;
        Dim unit, count;
        Dim stride; // In the model.
    };

    struct Box {
        std::vector<Digit> digits;
        Index origin{};
    };

    void follow(const Tensor& other_model);
    bool find_digits(const Tensor& model);
    bool count_digits(const Tensor& model);
    bool starves_lanes(Axes kept) const;
    bool has_digit(int axis, Dim unit) const;
    Axes member(const Digit& digit) const;
    Dim offset(const Slot& slot, int axis, Dim position) const;
    bool can_stream(const Slot& slot) const;
    std::optional<Box> remainder(const Box& box, int axis) const;
    Space space_of(const Box& box) const;
    Dim start_of(const Slot& slot, const Box& box) const;

    const Formula& formula_;
    std::optional<Tensor> other_model_;
    std::vector<Digit> digits_; // Outermost first.
};

} // namespace plugdnn::jit::stream

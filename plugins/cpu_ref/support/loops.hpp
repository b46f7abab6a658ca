// The two loops behind every primitive: threads share out the boxes into which a shape is cut, and one
// thread walks a box run by run. No result depends on which thread computed it.
#pragma once

#include <plugdnn/sdk/parallel.hpp>

#include "support/view.hpp"

namespace plugdnn::reference {

struct Box {
    int rank;
    Index start;
    Index size;

    Shape shape() const { return {size.data(), size_t(rank)}; }
    Dim count() const { return volume(shape()); }
};

// A function that a loop borrows. Unlike std::function, it never allocates.
template <class Argument>
class Body {
public:
    template <class Function>
    Body(const Function& function)
        : function_(&function), call_([](const void* target, const Argument& argument) {
              (*static_cast<const Function*>(target))(argument);
          }) {}

    void operator()(const Argument& argument) const { call_(function_, argument); }

private:
    const void* function_;
    void (*call_)(const void*, const Argument&);
};

// The size of a box of one element.
Index unit_size();
// The size of the box of `shape` that each element of `summary`, a broadcast tensor, belongs to.
Index size_served_by(const View& summary, Shape shape);

// In parallel. Boxes at the edges are cut short, and a size of zero takes a whole empty axis.
void for_each_box(const Execution& execution, Shape shape, const Index& size, Body<Box> body);
// On this thread, along the axis that suits the layout of `view`.
void for_each_run(const Box& box, const View& view, Body<Run> body);
// All of a tensor, in parallel.
void for_each_run(const Execution& execution, const View& view, Body<Run> body);

// Sets each element of `sums`, a view spread over `data`, to the sum of `terms(run)` over its box.
template <class Terms>
void sum_into(const Execution& execution, const View& sums, const View& data, const Terms& terms) {
    if (!sums) return;
    for_each_box(execution, data.shape(), size_served_by(sums, data.shape()), [&](const Box& box) {
        double sum = 0;
        for_each_run(box, data, [&](const Run& run) {
            for (const double term : terms(run)) sum += term;
        });
        sums.set(box.start, sum);
    });
}

} // namespace plugdnn::reference

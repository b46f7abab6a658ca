// Dropout and stochastic rounding, with the numbers that the SDK's random.hpp defines.
#pragma once

#include "schedule/operations.hpp"

namespace plugdnn::opencl {

// Puts the problem's seeds at the start of the scratch memory, so it comes before all else in a schedule.
void schedule_random_streams(Schedule& schedule);

// For each element of the result: one if the problem's dropout keeps it, and otherwise zero.
Expression kept_by_dropout(const Schedule& schedule);
// What dropout multiplies the kept elements by.
Expression dropout_factor(const Schedule& schedule);

// `value`, rounded stochastically if the problem asks that for this output.
Expression rounded_for(const Schedule& schedule, int target, const Expression& value);

} // namespace plugdnn::opencl

#include "threads/seating.hpp"

#include <utility>

namespace plugdnn::core {

void Seat::keep_apart(int callers_processor) {
    if (sched_getcpu() == processor_ && callers_processor == callers_processor_) return;
    callers_processor_ = callers_processor;
    give_up();
    // Two helpers may pick the same vacant processor.
    constexpr int most_moves = 3;
    for (int moves = 0; !take(sched_getcpu()) && moves < most_moves; ++moves)
        if (!move_to_vacant_processor()) return;
}

bool Seat::take(int processor) {
    processor_ = processor;
    is_taken_ = processor != callers_processor_ && processor >= 0 && processor < CPU_SETSIZE &&
                !seating_[processor].exchange(true);
    return is_taken_;
}

void Seat::give_up() {
    if (std::exchange(is_taken_, false)) seating_[processor_] = false;
}

bool Seat::move_to_vacant_processor() const {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return false;
    cpu_set_t vacant = allowed;
    for (int processor = 0; processor < CPU_SETSIZE; ++processor)
        if (processor == callers_processor_ || seating_[processor]) CPU_CLR(processor, &vacant);
    return CPU_COUNT(&vacant) > 0 && sched_setaffinity(0, sizeof vacant, &vacant) == 0 &&
           sched_setaffinity(0, sizeof allowed, &allowed) == 0;
}

} // namespace plugdnn::core

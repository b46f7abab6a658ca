// The pointers of a sweep's slots, as generated code moves them down the rows of its tile.
#pragma once

#include <map>

#include "stream/sweep.hpp"
#include "vector/scalar.hpp"

namespace plugdnn::jit::stream {

class Cursors {
public:
    // Leaves `spare` general registers free, and keeps the pointers that get none on the stack. Dense rows of
    // a `known_length` need no stride.
    Cursors(std::span<const Step> steps, int spare, int known_length = 0);

    // Calls `visit(part, address)` for `count` rows of the step's slot that lie `distance` rows apart.
    template <class Visit>
    void for_rows(const Step& step, int count, int distance, const Visit& visit) const {
        const Cursor& cursor = cursors_.at(step.slot);
        const bool moves = count > 1 && !cursor.known_stride && step.moves();
        Int copy;
        if (moves || !cursor.has_register()) copy = cursor.value();
        for (int part = 0; part < count; ++part) {
            for (int row = 0; moves && part > 0 && row < distance; ++row) copy += cursor.stride;
            visit(part, at(copy.index() >= 0 ? copy : cursor.pointer, part * distance * cursor.known_stride));
        }
    }

    void advance(int rows);

private:
    struct Cursor {
        Int pointer;
        Address spilled, stride;
        Dim known_stride = 0;
        bool moves = false;

        bool has_register() const { return pointer.index() >= 0; }
        IntOperand distance(int rows) const;
        IntOperand value() const { return has_register() ? IntOperand(pointer) : IntOperand(spilled); }
    };

    std::map<int, Cursor> cursors_;
};

} // namespace plugdnn::jit::stream

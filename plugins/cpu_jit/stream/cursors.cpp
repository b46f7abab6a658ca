#include "stream/cursors.hpp"

#include <cstddef>

namespace plugdnn::jit::stream {

Cursors::Cursors(std::span<const Step> steps, int spare, int known_length) {
    const Int strides = argument(offsetof(Tile, row_strides));
    const auto add = [&](const Step& step) {
        Cursor& cursor = cursors_[step.slot];
        const Address start = argument(offsetof(Tile, data) + step.slot * sizeof(void*));
        if (free_registers(RegisterFile::general) >= spare) {
            cursor.pointer = start;
        } else {
            cursor.spilled = spill(start);
        }
        cursor.moves = step.moves();
        if (step.row_stride == RowStride::dense)
            cursor.known_stride = bytes_of(step.data_type(), step.along_row ? known_length : 1);
        if (cursor.moves && !cursor.known_stride) cursor.stride = spill(at(strides, step.slot * sizeof(Dim)));
    };
    // Slots that the inner loop walks get registers first.
    for (const bool along_row : {true, false})
        for (const Step& step : steps)
            if (step.has_slot() && step.along_row == along_row && !cursors_.contains(step.slot)) add(step);
}

IntOperand Cursors::Cursor::distance(int rows) const {
    if (known_stride) return known_stride * rows;
    if (rows == 1) return stride;
    return IntOperand(stride) * rows;
}

void Cursors::advance(int rows) {
    for (auto& [slot, cursor] : cursors_) {
        if (!cursor.moves) continue;
        if (cursor.has_register()) {
            cursor.pointer += cursor.distance(rows);
        } else {
            add_to(cursor.spilled, cursor.distance(rows));
        }
    }
}

} // namespace plugdnn::jit::stream

#include "stream/cursors.hpp"

#include <cstddef>

namespace plugdnn::jit::stream {

Cursors::Cursors(std::span<const Step> steps, int spare, int known_length) {
    const Int strides = argument(offsetof(Tile, row_strides));
    // Slots that the inner loop walks get registers first.
    for (const bool along_row : {true, false}) {
        for (const Step& step : steps) {
            if (!step.has_slot() || step.along_row != along_row || cursors_.contains(step.slot)) continue;
            Cursor& cursor = cursors_[step.slot];
            const Address start = argument(offsetof(Tile, data) + step.slot * sizeof(void*));
            if (free_registers(RegisterFile::general) >= spare) {
                cursor.pointer = start;
            } else {
                cursor.spilled = spill(start);
            }
            cursor.moves = step.row_stride != RowStride::zero;
            if (step.row_stride == RowStride::dense)
                cursor.known_stride = bytes_of(step.data_type(), along_row ? known_length : 1);
            if (cursor.moves && !cursor.known_stride)
                cursor.stride = spill(at(strides, step.slot * sizeof(Dim)));
        }
    }
}

void Cursors::advance(int rows) {
    for (auto& [slot, cursor] : cursors_) {
        if (!cursor.moves) continue;
        const IntOperand distance = cursor.known_stride ? IntOperand(cursor.known_stride * rows)
                                    : rows == 1         ? IntOperand(cursor.stride)
                                                        : IntOperand(IntOperand(cursor.stride) * rows);
        cursor.has_register() ? void(cursor.pointer += distance) : add_to(cursor.spilled, distance);
    }
}

} // namespace plugdnn::jit::stream

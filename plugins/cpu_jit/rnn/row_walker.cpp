#include "rnn/row_walker.hpp"

#include <algorithm>

namespace plugdnn::jit::rnn {

void RowWalker::run(int vectors, Body body) {
    const Label aim, start, done;
    aim.jump();
    start.place();
    repeat(argument(&Extent::rows), [&] {
        walk_row(vectors, body);
        for (const Cursor& cursor : cursors_)
            add_to(cursor.pointer, cursor.rows + offsetof(Rows, row_stride));
    });
    done.jump();
    aim.place();
    aim_cursors();
    start.jump();
    done.place();
}

void RowWalker::walk_row(int vectors, Body body) {
    const Int end = argument(&Extent::end);
    column_ = argument(&Extent::begin);
    vectors_ = vectors;
    loop_while(column_ <= end - vectors * lanes(), [&] {
        body();
        column_ += vectors * lanes();
    });
    vectors_ = 1;
    loop_while(column_ < end, [&] {
        tail_ = Tail(end - column_);
        body();
        column_ += lanes();
    });
}

void RowWalker::aim_cursors() const {
    const Int step = argument(&Extent::step);
    for (const Cursor& cursor : cursors_) {
        Int pointer =
            step * (cursor.rows + offsetof(Rows, step_stride)) + (cursor.rows + offsetof(Rows, data));
        if (cursor.gate > 0) pointer += Int(cursor.rows + offsetof(Rows, gate_stride)) * cursor.gate;
        store_int(cursor.pointer, pointer);
    }
}

Int RowWalker::pointer_to(const Address& rows, int gate) {
    const auto known = std::find_if(cursors_.begin(), cursors_.end(), [&](const Cursor& cursor) {
        return cursor.rows.offset == rows.offset && cursor.gate == gate;
    });
    if (known != cursors_.end()) return known->pointer;
    cursors_.push_back({rows, gate, local()});
    return cursors_.back().pointer;
}

Address RowWalker::place(const Int& pointer, DataType type, int vector) const {
    return at(pointer, column_, int(bytes_of(type)), bytes_of(type, vector * lanes()));
}

Bundle RowWalker::read(const Address& rows, DataType type, int gate) {
    const Int pointer = pointer_to(rows, gate);
    Bundle values;
    for (int vector = 0; vector < vectors_; ++vector)
        values.add(load(type, place(pointer, type, vector), tail_));
    return values;
}

Bundle RowWalker::read_first(const Address& rows, DataType type) {
    const Int pointer = pointer_to(rows, 0);
    return Bundle(Vec(broadcast(type, at(pointer))));
}

void RowWalker::write(const Address& rows, DataType type, int gate, const Bundle& value, bool is_padded) {
    const Int pointer = pointer_to(rows, gate);
    const Tail whole;
    Bundle parts = value;
    for (int vector = 0; vector < vectors_; ++vector)
        store(type, place(pointer, type, vector), parts.take(vector, vectors_), is_padded ? whole : tail_);
}

Bundle RowWalker::dequantized(DataType type, Bundle x) {
    if (!is_integer(type)) return x;
    return (std::move(x) - Bundle(broadcast(argument(&Extent::shift)))) /
           Bundle(broadcast(argument(&Extent::scale)));
}

Bundle RowWalker::quantized(DataType type, Bundle x) {
    if (!is_integer(type)) return x;
    return fma(std::move(x), Bundle(broadcast(argument(&Extent::scale))),
               Bundle(broadcast(argument(&Extent::shift))));
}

} // namespace plugdnn::jit::rnn

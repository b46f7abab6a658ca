// The loops of element-wise code that works on many Rows at once.
//
// A cell touches more rows than there are registers, so their pointers live on the stack. The body simply
// names what it reads and writes, and the code that sets those pointers up is emitted once they are known.
#pragma once

#include <vector>

#include "math/bundle.hpp"
#include "rnn/cells.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit::rnn {

// The function's arguments must start with an Extent.
class RowWalker {
public:
    // Emits `body` for a bundle of so many vectors, and again for the single vectors that remain of a row.
    void run(int vectors, Body body);

    // `rows` is where a Rows lies among the arguments.
    Bundle read(const Address& rows, DataType type, int gate);
    Bundle read_first(const Address& rows, DataType type); // the row's first element in every lane
    void write(const Address& rows, DataType type, int gate, const Bundle& value, bool is_padded);

    // To and from the real numbers that integers stand for.
    static Bundle dequantized(DataType type, Bundle x);
    static Bundle quantized(DataType type, Bundle x);

private:
    struct Cursor {
        Address rows;
        int gate;
        Address pointer;
    };

    Int pointer_to(const Address& rows, int gate);
    Address place(const Int& pointer, DataType type, int vector) const;
    void walk_row(int vectors, Body body);
    void aim_cursors() const;

    std::vector<Cursor> cursors_;
    Int column_;
    int vectors_ = 1;
    Tail tail_;
};

} // namespace plugdnn::jit::rnn

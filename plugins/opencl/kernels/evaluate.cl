// Runs a formula on one vector. All work-items run the same instructions, so no branch diverges.

// Unlike fmax and fmin, these keep NaN.
Vector maximum(Vector a, Vector b) { return ((a > b) | (a != a)) ? a : b; }
Vector minimum(Vector a, Vector b) { return ((a < b) | (a != a)) ? a : b; }

Vector truth(Integers condition) { return condition ? (Vector)1 : (Vector)0; }

// A GPU computes lane by lane in any case, and needs fewer registers if it is told to.
#if WORKERS == 1
typedef Vector Piece;
#else
typedef float Piece;
#endif

RARE Piece transcendental_piece(int operation, Piece a, Piece b) {
    switch (operation) {
        case op_pow: return pow(a, b);
        case op_exp: return exp(a);
        case op_expm1: return expm1(a);
        case op_log: return log(a);
        case op_log1p: return log1p(a);
        // A device's own may stop just short of one, and then a slope never reaches zero.
        case op_tanh: return fabs(a) > 10.0f ? sign(a) : tanh(a);
        default: return erfc(a);
    }
}

INLINED Vector transcendental(int operation, Vector a, Vector b) {
    union {
        Vector whole;
        Piece pieces[sizeof(Vector) / sizeof(Piece)];
    } left = {a}, right = {b};
#pragma unroll
    for (int piece = 0; piece < (int)(sizeof(Vector) / sizeof(Piece)); ++piece)
        left.pieces[piece] = transcendental_piece(operation, left.pieces[piece], right.pieces[piece]);
    return left.whole;
}

INLINED Vector apply(int operation, Vector a, Vector b) {
    switch (operation) {
        case op_take: return b;
        case op_add: return a + b;
        case op_subtract: return a - b;
        case op_multiply: return a * b;
        case op_divide: return a / b;
        case op_max: return maximum(a, b);
        case op_min: return minimum(a, b);
        case op_less: return truth(a < b);
        case op_less_or_equal: return truth(a <= b);
        case op_equal: return truth(a == b);
        case op_only_if: return b != 0 ? a : (Vector)0;
        case op_unless: return b != 0 ? (Vector)0 : a;
        case op_merge: return as_vector(as_bits(a) | as_bits(b));
        case op_abs: return fabs(a);
        case op_sqrt: return sqrt(a);
        case op_round: return rint(a);
        default: return transcendental(operation, a, b);
    }
}

// Starts from `value`, and returns the last value. Only the first `count` lanes touch memory.
LARGE Vector evaluate(const Memory* memory, struct Code code, const Index* index, int count, Vector value) {
    global const struct Instruction* instructions =
        (global const struct Instruction*)(memory->tables + code.position);
    Vector temporaries[temporary_count];
#pragma nounroll
    for (int next = 0; next < code.length; ++next) {
        const struct Instruction instruction = instructions[next];
        const Access tensor = (Access)(memory->tables + instruction.place);
        if (instruction.operation == op_store) {
            if (instruction.operand_kind == operand_tensor) {
                store(memory, tensor, index, count, value);
            } else {
                temporaries[instruction.place] = value;
            }
            continue;
        }
        Vector operand = instruction.number;
        if (instruction.operand_kind == operand_tensor)
            operand = load(memory, tensor, line_offset(memory, tensor, index), index->column, count);
        if (instruction.operand_kind == operand_temporary) operand = temporaries[instruction.place];
        const Vector left = instruction.is_swapped ? operand : value;
        const Vector right = instruction.is_swapped ? value : operand;
        value = apply(instruction.operation, left, right);
    }
    return value;
}

// Moves `index` from the start of a tile to its vector number `item`, and returns the lanes to work on.
int enter_tile(global const struct Grid* grid, int item, Index* index) {
    const int width = grid->tile_columns / LANES;
    index->row += item >> (31 - clz(width));
    index->column += (item & (width - 1)) * LANES;
    return index->row < grid->rows ? lanes_within(grid->columns - index->column) : 0;
}

int tile_items(global const struct Grid* grid) { return grid->tile_rows * (grid->tile_columns / LANES); }

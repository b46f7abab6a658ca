// Runs a formula on one vector. All work-items run the same instructions, so no branch diverges.

// Unlike fmax and fmin, these keep NaN.
Vector maximum(Vector a, Vector b) { return ((a > b) | (a != a)) ? a : b; }
Vector minimum(Vector a, Vector b) { return ((a < b) | (a != a)) ? a : b; }

// A sum that carries its rounding error along (Kahan).
typedef struct {
    Vector value, excess;
} Sum;

Sum sum_from(Vector value) {
    const Sum sum = {value, (Vector)0};
    return sum;
}

Sum add_compensated(Sum sum, Vector term) {
    term -= sum.excess;
    const Vector value = sum.value + term;
    const Sum next = {value, fabs(value) < INFINITY ? (value - sum.value) - term : (Vector)0};
    return next;
}

Vector truth(Integers condition) { return condition ? (Vector)1 : (Vector)0; }

// A GPU computes lane by lane in any case, and needs fewer registers if it is told to.
#if WORKERS == 1
typedef Vector Piece;
#else
typedef float Piece;
#endif

// A device's own branches on its argument, and so a GPU's workers take every branch. The polynomial
// interpolates erfc(x) exp(x^2) / t at Chebyshev points, within 3e-7 of its value until erfc underflows.
INLINED Piece complementary_error(Piece x) {
    const Piece t = 1 / (1 + 0.5f * fmin(fabs(x), 16.0f));
    const Piece high =
        (((-0.0597803257f * t + 0.28807655f) * t - 0.494476676f) * t + 0.28636688f) * t - 0.0322781987f;
    const Piece polynomial =
        (((high * t + 0.205026954f) * t + 0.242532179f) * t + 0.282450199f) * t + 0.282082409f;
    const Piece tail = polynomial * t * exp(-x * x);
    return x < 0 ? 2 - tail : tail;
}

RARE Piece transcendental_piece(int operation, Piece a, Piece b) {
    switch (operation) {
        case op_pow: return pow(a, b);
        case op_exp: return exp(a);
        case op_expm1: return expm1(a);
        case op_log: return log(a);
        case op_log1p: return log1p(a);
        // A device's own may stop just short of one, and then a slope never reaches zero.
        case op_tanh: return fabs(a) > 10.0f ? sign(a) : tanh(a);
        default: return complementary_error(a);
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

// To nearest, ties to even. Dividing by zero saturates, as an infinity would.
long rounded_quotient(long a, long b) {
    if (b == 0) return a * 0x80000000L;
    const long quotient = a / b;
    const bool goes_away = 2 * abs(a - quotient * b) + (quotient & 1) > abs(b);
    return quotient + (goes_away ? ((a < 0) == (b < 0) ? 1 : -1) : 0);
}

RARE Vector apply_to_integers(int operation, Vector left, Vector right) {
    union {
        Vector whole;
        int lanes[LANES];
    } a = {left}, b = {right};
    FOR_EACH(lane, LANES, LANES) {
        const long x = a.lanes[lane], y = b.lanes[lane];
        a.lanes[lane] = convert_int_sat(operation == op_integer_add        ? x + y
                                        : operation == op_integer_subtract ? x - y
                                        : operation == op_integer_multiply ? x * y
                                                                           : rounded_quotient(x, y));
    }
    return a.whole;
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
        case op_mask: return as_vector(as_bits(a) & as_bits(b));
        case op_from_integer: return to_vector(as_integers(a));
        case op_abs: return fabs(a);
        case op_sqrt: return sqrt(a);
        case op_round: return rint(a);
        case op_to_integer: return as_vector(to_integers(a));
        case op_integer_add:
        case op_integer_subtract:
        case op_integer_multiply:
        case op_integer_divide: return apply_to_integers(operation, a, b);
        case op_integer_less: return truth(as_integers(a) < as_integers(b));
        default: return transcendental(operation, a, b);
    }
}

// Returns the machine's next value.
INLINED Vector execute(const Memory* memory, FORM struct Instruction* instruction,
                       global const struct Statement* statement, const Index* index, Vector* temporaries,
                       Vector value) {
    const Access tensor = {&instruction->tensor, &statement->tensor};
    if (instruction->operation == op_store) {
        if (instruction->operand_kind == operand_tensor) {
            store(memory, tensor, *index, value);
        } else {
            temporaries[instruction->temporary] = value;
        }
        return value;
    }
    if (instruction->operation == op_random) return random_numbers(memory, tensor, index, value.s0);
    Vector operand = statement->constant_operand;
    if (instruction->operand_kind == operand_tensor)
        operand = load(memory, tensor, line_offset(memory, tensor, index), *index);
    if (instruction->operand_kind == operand_temporary) operand = temporaries[instruction->temporary];
    const Vector left = instruction->is_swapped ? operand : value;
    const Vector right = instruction->is_swapped ? value : operand;
    return apply(instruction->operation, left, right);
}

#if SPECIALIZED
constant struct Instruction instructions[] = {INSTRUCTIONS};
#endif

// Starts from `value`, and returns the last value.
LARGE Vector evaluate(const Memory* memory, FORM struct Code* code, const Index* index, Vector value) {
    global const struct Statement* statements = memory->statements;
    Vector temporaries[temporary_count];
#if SPECIALIZED
#define EXECUTE(next)                            \
    if (code->begin <= next && next < code->end) \
        value = execute(memory, &instructions[next], &statements[next], index, temporaries, value);
    EACH_INSTRUCTION(EXECUTE)
#else
#pragma nounroll
    for (int next = code->begin, end = code->end; next < end; ++next)
        value = execute(memory, &statements[next].instruction, &statements[next], index, temporaries, value);
#endif
    return value;
}

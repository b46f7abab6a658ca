#include "convolution/winograd/transform.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "vector/vector.hpp"

namespace plugdnn::jit {
namespace {

using Row = std::vector<double>;
using Matrix = std::vector<Row>;

// All but the point at infinity. Opposite points share most of their arithmetic. These two pairs lose about a
// quarter as many digits as the customary 1 and 2, and their products are exact in f32.
Row finite_points(int count) {
    Row points = count >= 4 ? Row{0.625, -0.625, 1.5, -1.5} : count >= 2 ? Row{1, -1} : Row{};
    if (count % 2 != 0) points.push_back(0);
    return points;
}

// The coefficients of the polynomial whose roots are all points but one.
Row vanishing_polynomial(const Row& points, size_t except) {
    Row coefficients(points.size() + 1);
    coefficients[0] = 1;
    for (size_t root = 0; root < points.size(); ++root) {
        if (root == except) continue;
        for (size_t power = points.size() + 1; power-- > 0;)
            coefficients[power] = (power ? coefficients[power - 1] : 0) - points[root] * coefficients[power];
    }
    return coefficients;
}

// What a polynomial's coefficients are multiplied by to evaluate it at a point.
Row powers(const Row& points, size_t point, int count) {
    Row row(count);
    for (int power = 0; power < count; ++power)
        row[power] = point < points.size() ? std::pow(points[point], power) : power == count - 1;
    return row;
}

Matrix matrix_of(WinogradTransform::Of of, WinogradAxis axis) {
    const Row points = finite_points(axis.points() - 1);
    Matrix matrix(of == WinogradTransform::Of::output ? axis.outputs : 0);
    for (size_t point = 0; point <= points.size(); ++point) {
        if (of == WinogradTransform::Of::input) {
            matrix.push_back(vanishing_polynomial(points, point));
        } else if (of == WinogradTransform::Of::output) {
            const Row column = powers(points, point, axis.outputs);
            for (int output = 0; output < axis.outputs; ++output) matrix[output].push_back(column[output]);
        } else {
            Row& row = matrix.emplace_back(powers(points, point, axis.taps));
            for (size_t other = 0; point < points.size() && other < points.size(); ++other)
                for (double& factor : row) factor /= other == point ? 1 : points[point] - points[other];
            if (of == WinogradTransform::Of::mirrored_weights) std::reverse(row.begin(), row.end());
        }
    }
    return matrix;
}

// Emits products of a matrix with a column of vectors.
class Multiplier {
public:
    // Calls `deliver(row, result)` for each row. Zeros of the matrix are skipped, so a NaN spreads no further
    // than it must.
    template <class Deliver>
    void multiply(Matrix matrix, std::vector<Vec> column, const Deliver& deliver) {
        if (matrix.size() > 1 && matrix.size() < column.size()) fold_opposite_columns(matrix, column);
        for (size_t row = 0; row < matrix.size(); ++row) {
            Row shared = matrix[row], opposite(column.size());
            if (row + 1 == matrix.size() || !split(shared, matrix[row + 1], opposite)) {
                deliver(row, combine(matrix[row], column));
                continue;
            }
            const double scale = *std::find_if(opposite.rbegin(), opposite.rend(), is_nonzero);
            for (double& factor : opposite) factor /= scale;
            const Operand even = combine(shared, column), odd = combine(opposite, column);
            deliver(row, plus(even, scale, odd));
            deliver(++row, plus(even, -scale, odd));
        }
    }

private:
    static bool is_nonzero(double factor) { return factor != 0; }

    // If two rows differ only in signs, leaves in `row` what they share and moves the rest to `opposite`.
    static bool split(Row& row, const Row& other, Row& opposite) {
        for (size_t i = 0; i < row.size(); ++i) {
            if (float(std::abs(row[i])) != float(std::abs(other[i]))) return false;
            if (row[i] * other[i] < 0) std::swap(row[i], opposite[i]);
        }
        return std::any_of(row.begin(), row.end(), is_nonzero) &&
               std::any_of(opposite.begin(), opposite.end(), is_nonzero);
    }

    // The values at opposite points are only ever used as their sum and their difference.
    static void fold_opposite_columns(Matrix& matrix, std::vector<Vec>& column) {
        for (size_t first = 0; first + 2 < column.size(); first += 2) {
            Vec sum = column[first] + column[first + 1];
            column[first + 1] = column[first] - column[first + 1];
            column[first] = std::move(sum);
            for (Row& row : matrix) {
                if (row[first] == row[first + 1]) {
                    row[first + 1] = 0;
                } else {
                    row[first + 1] = std::exchange(row[first], 0);
                }
            }
        }
    }

    Vec plus(Operand sum, double factor, const Operand& x) {
        if (std::abs(factor) == 1) return factor > 0 ? std::move(sum) + x : std::move(sum) - x;
        const auto size = float(std::abs(factor));
        return factor > 0 ? fma(x, size, std::move(sum)) : fnma(x, size, std::move(sum));
    }

    Operand combine(Row factors, const std::vector<Vec>& column) {
        auto first = std::find(factors.begin(), factors.end(), 1.0);
        if (first == factors.end()) first = std::find_if(factors.begin(), factors.end(), is_nonzero);
        Operand sum = column[first - factors.begin()];
        if (*first != 1) sum = std::move(sum) * float(*first);
        *first = 0;
        for (size_t i = 0; i < factors.size(); ++i)
            if (factors[i] != 0) sum = plus(std::move(sum), factors[i], column[i]);
        return sum;
    }
};

class TransformGenerator {
public:
    explicit TransformGenerator(const WinogradTransform& transform)
        : type_(transform.source_type),
          down_(matrix_of(transform.of, transform.tile[0])),
          across_(matrix_of(transform.of, transform.tile[1])),
          tail_(transform.tail),
          measures_(transform.of == WinogradTransform::Of::output) {}

    void emit() {
        const Address source_run = spill(0), target_run = spill(argument(&Arguments::target));
        repeat(argument(&Arguments::runs), [&] {
            source_offset_ = source_run;
            target_ = target_run;
            repeat(argument(&Arguments::vectors), [&] {
                transform_vector(Tail());
                source_offset_ += bytes_of(type_, lanes());
                target_ += isa().bytes();
            });
            if (tail_ > 0) transform_vector(Tail(tail_));
            add_to(source_run, argument(&Arguments::source_run_stride));
            add_to(target_run, argument(&Arguments::target_run_stride));
        });
    }

private:
    using Arguments = TransformArguments;

    void transform_vector(const Tail& tail) {
        // What the registers cannot hold between the two passes waits on the stack.
        constexpr int working_registers = WinogradAxis::most_points + 4;
        const size_t rows = down_[0].size(), columns = across_[0].size();
        Vec size = measures_ ? Vec(0.f) : Vec();
        int room = free_vectors() - working_registers;
        std::vector<std::vector<Operand>> half_done(down_.size());
        for (size_t column = 0; column < columns; ++column) {
            std::vector<Vec> values;
            for (size_t row = 0; row < rows; ++row) {
                const Int source =
                    argument(&Arguments::sources) + Dim((row * columns + column) * sizeof(void*));
                values.push_back(load(type_, at(source, source_offset_), tail));
                // An input that other outputs must cancel passes through the first point along an axis.
                // Along the other it passes through the first too, or else through zero or infinity.
                const auto is_end = [](size_t point, size_t points) {
                    return point == 0 || point + 2 >= points;
                };
                if (measures_ && row * column == 0 && is_end(row, rows) && is_end(column, columns))
                    size += abs(values.back());
            }
            multiplier_.multiply(down_, std::move(values), [&](size_t row, Operand x) {
                if (room-- > 0) return void(half_done[row].emplace_back(Vec(std::move(x))));
                const Address parked = local(isa().bytes());
                store(parked, std::move(x));
                half_done[row].emplace_back(parked);
            });
        }
        Int row_start = target_;
        for (std::vector<Operand>& row : half_done) {
            std::vector<Vec> values(std::make_move_iterator(row.begin()), std::make_move_iterator(row.end()));
            Int to = row_start;
            multiplier_.multiply(across_, std::move(values), [&](size_t column, Operand x) {
                // Each point has a part in one of the corners.
                const bool is_corner = is_one_of(&row, &half_done.front(), &half_done.back()) &&
                                       (column == 0 || column + 1 == across_.size());
                if (measures_ && is_corner) size += abs(x);
                store(at(to), std::move(x), tail);
                to += argument(&Arguments::target_column_stride);
            });
            row_start += argument(&Arguments::target_row_stride);
        }
        if (measures_) store(at(row_start), size);
    }

    DataType type_;
    Matrix down_, across_;
    int tail_;
    bool measures_;
    Multiplier multiplier_;
    Int source_offset_, target_;
};

} // namespace

void generate_transform(const WinogradTransform& transform) { TransformGenerator(transform).emit(); }

} // namespace plugdnn::jit

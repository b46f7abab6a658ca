// The form of the product for AMX. A tile is two *halves* of up to 16 rows, by one or two vectors of columns.
//
// The heights are arguments, so one piece of code serves any rows. All halves of a call are equally high,
// since the registers' shapes are slow to change: the last is moved up to end with A, and the rows that it
// repeats are dropped. Sums leave the registers through the stack, and are finished a few rows at a time
// while the next tile is multiplied. Nothing is prefetched, which would take the buffers that the loads need.

#include "brgemm/b_reader.hpp"
#include "vector/amx.hpp"

namespace plugdnn::jit {
namespace {

using Arguments = BrgemmArguments;
using amx::row_bytes;

constexpr int rows_finished_together = 4;

int sums_register(int half, int vector) { return 2 * half + vector; }
int a_register(int half) { return 4 + half; }
int b_register(int vector) { return 6 + vector; }

// The same one or two vectors of every panel.
class AmxForm {
public:
    AmxForm(const BrgemmVariant& variant, int first_column)
        : tile_(variant.tile),
          first_column_(first_column),
          state_{.tile = tile_, .vectors = tile_.columns - first_column > lanes() ? 2 : 1},
          sums_stride_(state_.vectors * row_bytes),
          sums_(local(2 * amx::most_rows * sums_stride_)),
          a_rest_(local(2 * amx::most_rows * row_bytes)),
          b_rest_(local(amx::most_rows * sums_stride_)) {
        const int end = first_column + state_.vectors * lanes();
        if (variant.run_time_tail && end == tile_.columns)
            state_.tail = Tail(Int(argument(&Arguments::columns)) - (end - lanes()));
    }

    void generate() {
        set_shapes();
        b_step_ = spill((step_bytes_ >> 2) * b_stride());
        state_.a = spill(argument(&Arguments::a));
        waiting_ = {spill(0), local(), local(), local()};
        // Zero points are found for each panel, and lines are followed from a panel's first row.
        if (tile_.streams_b() && !tile_.a_zero_point && !tile_.has_gaps() && !tile_.copies_b()) {
            for_each_tile_of_rows([&] { for_each_panel([&] { multiply_tile(); }); });
        } else {
            for_each_panel([&] {
                if (tile_.copies_b()) copy_panel_as_bf16(state_);
                corrections_ = zero_point_corrections(state_);
                for_each_tile_of_rows([&] { multiply_tile(); });
                if (!corrections_.empty()) finish_all();
            });
        }
        if (corrections_.empty()) finish_all();
    }

private:
    IntOperand a_stride() const { return state_.fixed_or(tile_.a_row_stride, &Arguments::a_row_stride); }
    IntOperand b_stride() const {
        return tile_.copies_b() ? sums_stride_ : state_.fixed_or(tile_.b_stride, &Arguments::b_stride);
    }

    bool is_b_padded() const { return tile_.b_padded || tile_.copies_b(); }

    void set_shapes() const {
        const Int b_rows = step_bytes_ >> 2;
        const Int last_bytes = is_b_padded() ? Int(row_bytes) : state_.tail.count() * 4;
        const IntOperand left = state_.vectors == 1 ? IntOperand(last_bytes) : row_bytes, right = last_bytes;
        amx::set_shapes({{{height_, left},
                          {height_, right},
                          {height_, left},
                          {height_, right},
                          {height_, step_bytes_},
                          {height_, step_bytes_},
                          {b_rows, left},
                          {b_rows, right}}});
    }

    void for_each_panel(Body body) {
        state_.b =
            spill(Int(argument(&Arguments::b)) + bytes_of(tile_.b_type, tile_.group() * first_column_));
        state_.column = spill(first_column_);
        const Address panels = spill(argument(&Arguments::panels));
        do_while(
            [&] {
                body();
                add_to(state_.b, argument(&Arguments::b_panel_stride));
                add_to(state_.column, tile_.columns);
                add_to(panels, -1);
            },
            panels > 0);
    }

    void for_each_tile_of_rows(Body body) {
        const Address last_half = spill(argument(&Arguments::rows) - height_);
        row_ = spill(0);
        do_while(
            [&] {
                first_half_ = spill(min(Int(row_), last_half));
                second_half_ = spill(min(Int(last_half) - first_half_, height_));
                store_int(state_.a, first_half_ * a_stride() + argument(&Arguments::a));
                a_half_offset_ = spill(second_half_ * a_stride());
                body();
                add_to(row_, height_ * 2);
            },
            IntOperand(row_) < argument(&Arguments::rows));
    }

    void multiply_tile() const {
        for_each_half([&](int half) {
            for (int vector = 0; vector < state_.vectors; ++vector) amx::zero(sums_register(half, vector));
        });
        const auto multiply = [&](Int a, Int b) { multiply_member(a, b); };
        // The groups of a copy are one product.
        tile_.copies_b() ? multiply(state_.a, argument(&Arguments::b_copy))
                         : for_each_member(state_, multiply);
        finish_all();

        Int to = address_of(sums_);
        const Int stride = sums_stride_;
        for_each_half([&](int half) {
            if (half > 0) to += second_half_ * sums_stride_;
            for (int vector = 0; vector < state_.vectors; ++vector)
                amx::store(at(to, stride, 1, vector * row_bytes), sums_register(half, vector));
        });
        store_int(waiting_.rows, min(Int(argument(&Arguments::rows)) - row_, height_ * 2));
        tile_.has_gaps() ? when(row_ == 0, [&] { start_lines(); }) : store_int(waiting_.row, row_);
        store_int(waiting_.column, state_.column);
        store_int(waiting_.sums, (Int(row_) - first_half_) * sums_stride_ + address_of(sums_));
    }

    template <class Emit>
    void for_each_half(Emit emit) const {
        emit(0);
        when(second_half_ > 0, [&] { emit(1); });
    }

    void multiply_member(Int& a, Int& b) const {
        const Address left =
            spill(argument(&Arguments::amx_depth_bytes)); // The epilogue needs all other general registers.
        loop_while(left >= step_bytes_, [&] {
            multiply_step(a, a_stride(), a_half_offset_, b, b_stride());
            a += step_bytes_;
            b += b_step_;
            store_int(left, left - step_bytes_);
            when(waiting_.rows >= rows_finished_together, [&] { finish_some(); });
        });
        when(left > 0, [&] { multiply_rest(a, b, left); });
    }

    // Each load comes as late as it can, since it must wait for the products that read its register.
    void multiply_step(const Int& a, const Int& a_stride, const IntOperand& a_half_offset, const Int& b,
                       const Int& b_stride) const {
        for_each_half([&](int half) {
            const Int rows = half == 0 ? a : a + a_half_offset;
            amx::load(a_register(half), at(rows, a_stride), !tile_.streams_b());
            for (int vector = 0; vector < state_.vectors; ++vector) {
                if (half == 0)
                    amx::load(b_register(vector), at(b, b_stride, 1, vector * row_bytes), tile_.streams_b());
                amx::add_product(sums_register(half, vector), a_register(half), tile_.a_type,
                                 b_register(vector), tile_.b_type);
            }
        });
    }

    // The depth that does not fill a step is copied, and padded with zeros on both sides of the product:
    // whatever else lies there may be unreadable, or infinite.
    void multiply_rest(Int& a, Int& b, Int left) const {
        const Mask present = amx::first_bytes(left);
        Int to = address_of(a_rest_);
        repeat(second_half_ + height_, [&] {
            store(at(to), amx::load_bytes(at(a), present));
            a += a_stride();
            to += row_bytes;
        });

        to = address_of(b_rest_);
        const Tail whole;
        repeat(step_bytes_ >> 2, [&] {
            for (int vector = 0; vector < state_.vectors; ++vector) {
                Vec words = 0.f;
                when(left > 0, [&] {
                    words = load(at(b, vector * row_bytes), is_b_padded() ? whole : state_.tail_of(vector));
                });
                store(at(to, vector * row_bytes), std::move(words));
            }
            b += b_stride();
            to += sums_stride_;
            left -= 4;
        });
        a = address_of(a_rest_);
        b = address_of(b_rest_);
        multiply_step(a, row_bytes, second_half_ * row_bytes, b, sums_stride_);
    }

    // One step's share of the rows that wait.
    void finish_some() const {
        const Address enough =
            spill(max(Int(waiting_.rows) - argument(&Arguments::amx_pace), rows_finished_together - 1));
        loop_while(IntOperand(waiting_.rows) > enough,
                   [&] { tile_.has_gaps() ? follow_line() : finish_rows(rows_finished_together); });
    }

    void finish_all() const {
        if (tile_.has_gaps()) return loop_while(waiting_.rows > 0, [&] { follow_line(); });
        for (const int rows : {rows_finished_together, 1})
            loop_while(waiting_.rows >= rows, [&] { finish_rows(rows); });
    }

    void start_lines() const {
        store_int(waiting_.row, 0);
        store_int(left_in_line_, argument(&Arguments::line_rows));
    }

    // Finishes the next few rows that wait, or drops one that lies in a gap.
    void follow_line() const {
        const auto finish = [&](int rows) {
            finish_rows(rows);
            add_to(left_in_line_, -rows);
        };
        const auto drop = [&] {
            add_to(waiting_.sums, sums_stride_);
            add_to(waiting_.rows, -1);
            add_to(left_in_line_, -1);
        };
        when(
            min(Int(waiting_.rows), left_in_line_) >= rows_finished_together,
            [&] { finish(rows_finished_together); },
            [&] {
                when(
                    left_in_line_ > 0, [&] { finish(1); }, drop);
            });
        when(Int(left_in_line_) + argument(&Arguments::a_gap) == 0, [&] {
            store_int(left_in_line_, argument(&Arguments::line_rows));
            add_to(waiting_.row, argument(&Arguments::d_gap));
        });
    }

    void finish_rows(int rows) const {
        std::vector<Vec> sums(rows * state_.vectors);
        {
            const Int from = waiting_.sums;
            for (size_t i = 0; i < sums.size(); ++i) {
                sums[i] = load(at(from, i * row_bytes));
                if (!corrections_.empty()) sums[i] = add_s32(sums[i], corrections_[i % state_.vectors]);
            }
        }
        finish_sums(state_, std::move(sums), waiting_.row, waiting_.column);
        add_to(waiting_.sums, rows * sums_stride_);
        add_to(waiting_.row, rows);
        add_to(waiting_.rows, -rows);
    }

    const BrgemmTile& tile_;
    const int first_column_;
    TileState state_;
    const int sums_stride_;
    const Address sums_, a_rest_, b_rest_; // matrices on the stack

    // Variables.
    const IntOperand height_ = argument(&Arguments::amx_height),
                     step_bytes_ = argument(&Arguments::amx_step_bytes);
    Address b_step_, row_;
    Address first_half_;                  // its row
    Address second_half_, a_half_offset_; // below the first, in rows and in bytes; zero if there is none
    struct {
        Address rows, row, column, sums;
    } waiting_; // what is not finished yet of the tile before
    std::vector<Address> corrections_;
    const Address left_in_line_ = local(); // negative within a gap
};

} // namespace

void generate_amx_brgemm(const BrgemmVariant& variant) {
    for (int first = 0; first < variant.tile.columns; first += amx_panel_width)
        AmxForm(variant, first).generate();
}

Dim amx_step_bytes(Dim depth_bytes) {
    // One step more is cheaper than copying a rest.
    const Dim steps = ceil_div(depth_bytes, row_bytes);
    if (steps > 1 && depth_bytes % row_bytes != 0)
        for (const Dim even_steps : {steps, steps + 1})
            if (depth_bytes % (4 * even_steps) == 0) return depth_bytes / even_steps;
    return std::clamp<Dim>(round_up(depth_bytes, 4), 4, row_bytes);
}

void choose_amx_steps(const BrgemmTile& tile, Arguments& arguments) {
    const Dim halves = ceil_div(arguments.rows, amx::most_rows);
    arguments.amx_height = halves == 1 ? arguments.rows : ceil_div(arguments.rows, halves);

    const Dim members = tile.batched ? arguments.batch_size : 1, joined = tile.copies_b() ? members : 1;
    arguments.amx_depth_bytes = bytes_of(tile.a_type, arguments.depth * joined);
    arguments.amx_step_bytes = amx_step_bytes(arguments.amx_depth_bytes);
    const Dim all_steps = ceil_div(arguments.amx_depth_bytes, row_bytes) * (tile.copies_b() ? 1 : members);
    arguments.amx_pace = all_steps * rows_finished_together >= amx_tile_rows
                             ? rows_finished_together
                             : amx_tile_rows / std::max<Dim>(all_steps, 1);
}

} // namespace plugdnn::jit

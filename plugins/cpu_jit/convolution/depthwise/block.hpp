// The arithmetic of the sliding kernel: one block of outputs, in registers.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "convolution/depthwise/slide.hpp"
#include "vector/vector.hpp"

namespace plugdnn::jit {

// Where a part of the SlideCursor at `place` lies.
inline Address part_of(const Address& place, int part) { return place + part * Dim{sizeof(Dim)}; }

// Where the innermost loop over lines stands.
struct SlideLine {
    std::array<Int, cursor::count> place;
    std::array<Mask, 2> masks;
};

class SlideBlock {
public:
    // `place` is the cursor of the first output, and `tail` limits the last of the `vectors`.
    SlideBlock(const SlideTile& tile, const SlideSegment& segment, const Address& place, int vectors,
               const Tail& tail);

    // Takes in the products of one line, or of all lines of a band.
    void multiply(const SlideLine& line);
    // Applies the epilogue and stores the outputs. Not for a gradient.
    void finish();

private:
    struct Product {
        int input, output, tap;
        auto operator<=>(const Product&) const = default;
    };
    // Names a vector of weights, or one of several partial sums of its gradient.
    struct Weight {
        int line, tap, vector, part;
        auto operator<=>(const Weight&) const = default;
    };

    const Tail& tail_of(int vector) const { return vector == vectors_ - 1 ? tail_ : whole_; }
    std::span<Vec> pixel(int row, int output);
    template <class Visit>
    void for_each_target(const Visit& visit);

    void prepare_inputs();
    void start_sums();
    void load_gradients();

    std::vector<Product> real_products(int first_tap, int end_tap) const;
    void multiply_line(const SlideLine& line, const Int& source, int number,
                       std::span<const Product> products);
    void take_product(const SlideLine& line, const Vec& x, Vec& output, const Weight& weight);
    void release_weights(const SlideLine& line, int next_line);

    Vec off_padding(const SlideLine& line, Vec x) const;
    Address weight_at(const Int& weights, const Weight& weight) const;
    Vec load_input(const SlideLine& line, const Address& input, int vector) const;
    void apply_steps();

    const SlideTile& tile_;
    const SlideSegment& segment_;
    Address place_;
    int vectors_;
    const Tail &tail_, whole_;
    bool starts_from_addend_;
    int gradient_parts_ = 1;

    std::vector<Vec> outputs_; // by row, place along the sliding axis and vector
    std::map<Weight, Vec> held_;
    std::vector<Vec> zero_points_;
    std::optional<Vec> source_lanes_;
    Tail source_tail_;
};

} // namespace plugdnn::jit

#include "reorder/boxes.hpp"

#include <numeric>
#include <utility>

namespace plugdnn::jit {
namespace {

constexpr size_t most_boxes = 2048;

// Cuts one axis into pieces, each a box of its own loops.
class AxisCutter {
public:
    AxisCutter(const PerBuffer<const Tensor*>& tensors, int axis, Dim size, Dim start)
        : tensors_(tensors), axis_(axis), size_(size), start_(start) {}

    // Appends each piece of [begin, begin + length), with the loops and offsets of `outer` added to it.
    void cut(Dim begin, Dim length, const ReorderBox& outer, std::vector<ReorderBox>& pieces) const {
        while (length > 0 && pieces.size() <= most_boxes) {
            const auto [period, first_part] = boundaries_within(begin, length);
            Dim done = first_part;
            if (period == 1) {
                ReorderBox& piece = pieces.emplace_back(with_loop(outer, begin, length, 1));
                for (int each = 0; each < buffer::count; ++each) piece.offsets[each] += offset(each, begin);
            } else if (length / period >= 2) {
                done = length / period * period;
                cut(begin, period, with_loop(outer, begin, length / period, period), pieces);
            } else {
                cut(begin, first_part, outer, pieces);
            }
            begin += done;
            length -= done;
        }
    }

private:
    struct Boundaries {
        Dim period;     // after which the pattern of the block boundaries that a range crosses repeats
        Dim first_part; // up to the first boundary of the widest of those blocks
    };

    // How many neighbours share one element of a buffer, as they share a scale.
    Dim group(int each) const {
        return each >= buffer::first_operand ? size_ / tensors_[each]->dims[axis_] : 1;
    }
    Dim position(int each, Dim index) const { return each == buffer::to ? start_ + index : index; }

    Dim offset(int each, Dim index) const {
        return tensors_[each] ? axis_offset(*tensors_[each], axis_, position(each, index) / group(each)) : 0;
    }

    ReorderBox with_loop(ReorderBox box, Dim begin, Dim count, Dim step) const {
        if (count == 1) return box;
        BoxLoop& loop = box.loops.emplace_back(BoxLoop{count});
        for (int each = 0; each < buffer::count; ++each)
            loop.strides[each] = offset(each, begin + step) - offset(each, begin);
        return box;
    }

    Boundaries boundaries_within(Dim begin, Dim length) const {
        Boundaries found{1, length};
        Dim widest = 1;
        const auto consider = [&](int each, Dim block) {
            if (block == 1) return;
            const Dim distance = block - position(each, begin) % block;
            if (distance >= length) return;
            // The least common multiple, but no more than the length, so that it cannot overflow.
            const Dim factor = block / std::gcd(found.period, block);
            found.period = factor > length / found.period ? length : found.period * factor;
            if (block <= widest) return;
            widest = block;
            found.first_part = distance;
        };
        for (int each = 0; each < buffer::count; ++each) {
            if (!tensors_[each]) continue;
            const Tensor& tensor = *tensors_[each];
            Dim extent = group(each);
            consider(each, extent);
            for (int block = tensor.block_count - 1; block >= 0; --block) {
                if (tensor.block_axes[block] != axis_) continue;
                extent *= tensor.block_sizes[block];
                consider(each, extent);
            }
        }
        return found;
    }

    const PerBuffer<const Tensor*>& tensors_;
    int axis_;
    Dim size_, start_;
};

bool continues(const BoxLoop& inner, const BoxLoop& outer) {
    for (int each = 0; each < buffer::count; ++each)
        if (outer.strides[each] != inner.strides[each] * inner.count) return false;
    return true;
}

void join_loops(std::vector<BoxLoop>& loops) {
    std::sort(loops.begin(), loops.end(), [](const BoxLoop& a, const BoxLoop& b) {
        return a.strides[buffer::to] < b.strides[buffer::to];
    });
    size_t kept = 0;
    for (const BoxLoop& loop : loops) {
        if (kept > 0 && continues(loops[kept - 1], loop)) {
            loops[kept - 1].count *= loop.count;
        } else {
            loops[kept++] = loop;
        }
    }
    loops.resize(kept);
}

// Appends the boxes of the region from `begin` to `end`.
bool cut_region(const PerBuffer<const Tensor*>& tensors, Shape shape, const Index& start, const Index& begin,
                const Index& end, std::vector<ReorderBox>& result) {
    std::vector<ReorderBox> boxes{{.is_padding = !tensors[buffer::from]}};
    std::vector<ReorderBox> finer;
    for (int axis = 0; axis < int(shape.size()); ++axis) {
        const AxisCutter cutter(tensors, axis, shape[axis], start[axis]);
        finer.clear();
        for (const ReorderBox& box : boxes) cutter.cut(begin[axis], end[axis] - begin[axis], box, finer);
        if (result.size() + finer.size() > most_boxes) return false;
        boxes.swap(finer);
    }
    for (ReorderBox& box : boxes) {
        join_loops(box.loops);
        result.push_back(std::move(box));
    }
    return true;
}

} // namespace

std::optional<std::vector<ReorderBox>> cut_into_boxes(const PerBuffer<const Tensor*>& tensors,
                                                      const Index& start) {
    const Shape shape = shape_of(*tensors[buffer::from]);
    const Tensor& to = *tensors[buffer::to];
    std::vector<ReorderBox> boxes;
    if (volume(*tensors[buffer::from]) == 0) return boxes;
    Index end{};
    std::copy(shape.begin(), shape.end(), end.begin());
    if (!cut_region(tensors, shape, start, {}, end, boxes)) return std::nullopt;

    // Each axis in turn grows by its padding, across all that is written so far.
    for (int axis = 0; axis < to.rank; ++axis) {
        if (start[axis] + shape[axis] != to.dims[axis] || to.padded_dims[axis] == to.dims[axis]) continue;
        Index begin{};
        begin[axis] = std::exchange(end[axis], to.padded_dims[axis] - start[axis]);
        if (!cut_region({nullptr, &to}, shape, start, begin, end, boxes)) return std::nullopt;
    }
    return boxes;
}

} // namespace plugdnn::jit

#include "stream/space.hpp"

#include <plugdnn/sdk/layout.hpp>

namespace plugdnn::jit::stream {
namespace {

// Up to here, going element by element is cheaper than a copy.
constexpr Dim tiny_volume = 256;

// A transposition for the sake of a fold needs this many elements and results to pay.
constexpr Dim least_transposed_volume = 1024;
constexpr Dim many_results = 64;
// It pays for rows of at most this many folded elements, or of more if the tensors are copied anyway,
constexpr Dim short_folded_row = 7;
constexpr Dim short_copied_row = 64;
// and for rows of results that fill neither a vector nor, with the rows folded into them, a tile.
constexpr Dim widest_vector = 16;
constexpr Dim small_tile = 256;

// Calls `visit(axis, unit)` for each run of elements that the tensor's blocks keep together.
template <class Visit>
void for_each_block(const Tensor& tensor, const Visit& visit) {
    Index units;
    units.fill(1);
    for (int block = tensor.block_count - 1; block >= 0; --block) {
        const auto axis = static_cast<int>(tensor.block_axes[block]);
        units[axis] *= tensor.block_sizes[block];
        if (units[axis] < tensor.dims[axis]) visit(axis, units[axis]);
    }
}

// The tensor's axes from the outermost, but those that `comes_first` picks before the others.
template <class Predicate>
AxisOrder partitioned_order(const Tensor& tensor, const Predicate& comes_first) {
    const AxisOrder order = axis_order(tensor);
    const auto axes = std::span(order).first(tensor.rank);
    AxisOrder result{};
    std::remove_copy_if(axes.begin(), axes.end(),
                        std::copy_if(axes.begin(), axes.end(), result.begin(), comes_first), comes_first);
    return result;
}

bool continues(const Formula& formula, const Space::Axis& outer, const Space::Axis& inner) {
    for (size_t index = 0; index < formula.slots.size(); ++index) {
        const Axes own = formula.slots[index].axes;
        if (!(own & outer.members) != !(own & inner.members)) return false;
        if (outer.strides[index] != inner.strides[index] * inner.size) return false;
    }
    return true;
}

} // namespace

LoopOrder::LoopOrder(const Formula& formula) : formula_(formula) {
    const Tensor& model = formula.model();
    if (!find_digits(model))
        follow(is_strided(model) ? with_order(model, axis_order(model)) : channels_last(model));
    const auto folding =
        std::find_if(formula.stages.rbegin(), formula.stages.rend(),
                     [&](const Stage& stage) { return stage.folds && formula.covers_all(stage); });
    if (folding == formula.stages.rend() || volume(model) <= least_transposed_volume) return;
    const Axes kept = formula.slots[std::bit_width(folding->folds) - 1].axes;
    if (!starves_lanes(kept)) return;
    const Axes kept_whole = kept & within_group ? kept | axis_bit(1) : kept;
    follow(with_order(model,
                      partitioned_order(model, [&](int axis) { return !(kept_whole & axis_bit(axis)); })));
}

void LoopOrder::follow(const Tensor& other_model) { find_digits(other_model_.emplace(other_model)); }

// Whether a fold would do so little in each row or tile that it pays to transpose the tensors, and so give
// each lane a result of its own.
bool LoopOrder::starves_lanes(Axes kept) const {
    const auto is_kept = [&](const Digit& digit) { return (kept & member(digit)) != 0; };
    Dim results = 1;
    Dim runs[2] = {1, 1}; // The two innermost runs of digits that are all kept or all folded.
    int run = 0;
    for (auto digit = digits_.rbegin(); digit != digits_.rend(); ++digit) {
        if (digit != digits_.rbegin() && is_kept(digit[0]) != is_kept(digit[-1])) ++run;
        if (run < 2) runs[run] *= digit->count;
        if (is_kept(*digit)) results *= digit->count;
    }
    if (results < many_results) return false;
    return is_kept(digits_.back()) ? runs[0] < widest_vector && runs[0] * runs[1] < small_tile
                                   : runs[0] <= (other_model_ ? short_copied_row : short_folded_row);
}

// False if the model's layout does not suit the formula.
bool LoopOrder::find_digits(const Tensor& model) {
    digits_.clear();
    digits_.reserve(model.rank + model.block_count + 1);
    const auto add = [&](int axis, Dim unit) {
        if (unit < model.dims[axis] && !has_digit(axis, unit))
            digits_.push_back({axis, unit, 0, axis_offset(model, axis, unit)});
    };
    for (int axis = 0; axis < model.rank; ++axis) add(axis, 1);
    for_each_block(model, add);
    if (formula_.group_size() > 0) add(1, formula_.group_size());
    if (!count_digits(model)) return false;
    std::sort(digits_.begin(), digits_.end(),
              [](const Digit& a, const Digit& b) { return a.stride > b.stride; });
    return volume(model) <= tiny_volume || digits_.back().stride == 1;
}

// False if an axis ends in a partial block that cannot have a space of its own, because a fold spans it.
bool LoopOrder::count_digits(const Tensor& model) {
    Axes independent = formula_.group_size() > 0 ? ~axis_bit(1) : ~Axes{0};
    for (const Slot& slot : formula_.slots)
        if (slot.role != Slot::Role::input) independent &= slot.axes;
    for (Digit& digit : digits_) {
        Dim range = model.dims[digit.axis];
        for (const Digit& other : digits_)
            if (other.axis == digit.axis && other.unit > digit.unit) range = std::min(range, other.unit);
        digit.count = range / digit.unit;
        const bool outermost = range == model.dims[digit.axis];
        if (range % digit.unit != 0 && !(outermost && (independent & axis_bit(digit.axis)))) return false;
    }
    return true;
}

bool LoopOrder::has_digit(int axis, Dim unit) const {
    return std::any_of(digits_.begin(), digits_.end(),
                       [&](const Digit& digit) { return digit.axis == axis && digit.unit == unit; });
}

Axes LoopOrder::member(const Digit& digit) const {
    return digit.axis == 1 && digit.unit < formula_.group_size() ? within_group : axis_bit(digit.axis);
}

// In elements. Temporaries get their strides later.
Dim LoopOrder::offset(const Slot& slot, int axis, Dim position) const {
    const int own_axis = axis - slot.first_axis;
    if (!slot.tensor || own_axis < 0 || own_axis >= slot.tensor->rank || slot.tensor->dims[own_axis] == 1)
        return 0;
    if (slot.tensor->dims[own_axis] != formula_.model().dims[axis]) position /= formula_.group_size();
    return axis_offset(*slot.tensor, own_axis, position);
}

bool LoopOrder::can_stream(const Slot& slot) const {
    if (other_model_ && same_shape(*slot.tensor, *other_model_))
        return same_layout(*slot.tensor, *other_model_);
    bool has_digits = true;
    for_each_block(*slot.tensor,
                   [&](int axis, Dim unit) { has_digits &= has_digit(slot.first_axis + axis, unit); });
    if (!has_digits || volume(formula_.model()) <= tiny_volume) return has_digits;
    return offset(slot, digits_.back().axis, digits_.back().unit) <= 1;
}

std::optional<Tensor> LoopOrder::replacement_for(const Slot& slot) const {
    if (!slot.tensor || can_stream(slot)) return std::nullopt;
    const Tensor& model = other_model_ ? *other_model_ : formula_.model();
    const Tensor& own = *slot.tensor;
    const auto has_axis = [&](int axis) { return axis >= 0 && axis < own.rank; };
    AxisOrder order = partitioned_order(model, [&](int axis) { return has_axis(axis - slot.first_axis); });
    for (int& axis : order) axis -= slot.first_axis;
    std::vector<Block> blocks;
    for (int block = 0; block < model.block_count; ++block) {
        const int axis = static_cast<int>(model.block_axes[block]) - slot.first_axis;
        if (has_axis(axis) && own.dims[axis] > 1) blocks.push_back({axis, model.block_sizes[block]});
    }
    return with_order(own, order, blocks);
}

std::vector<Space> LoopOrder::spaces() const {
    std::vector<Box> boxes{{digits_}};
    for (int axis = 0; axis < formula_.model().rank; ++axis) {
        // A box that leaves the end of the axis uncovered is followed by one with smaller digits.
        for (size_t index = 0; index < boxes.size(); ++index)
            if (std::optional<Box> rest = remainder(boxes[index], axis)) boxes.push_back(std::move(*rest));
    }
    std::vector<Space> spaces;
    spaces.reserve(boxes.size());
    for (const Box& box : boxes) spaces.push_back(space_of(box));
    return spaces;
}

std::optional<LoopOrder::Box> LoopOrder::remainder(const Box& box, int axis) const {
    Dim covered = 1;
    for (const Digit& digit : box.digits)
        if (digit.axis == axis) covered *= digit.count;
    const Dim left = formula_.model().dims[axis] - box.origin[axis] - covered;
    if (left == 0) return std::nullopt;
    Box rest = box;
    rest.origin[axis] += covered;
    for (Digit& digit : rest.digits)
        if (digit.axis == axis) digit.count = std::clamp<Dim>(left / digit.unit, 1, digit.count);
    return rest;
}

Space LoopOrder::space_of(const Box& box) const {
    const std::vector<Slot>& slots = formula_.slots;
    Space space{.table = std::make_unique<Dim[]>((box.digits.size() + 1) * slots.size())};
    Dim* strides = space.table.get();
    space.axes.reserve(box.digits.size());
    for (const Digit& digit : box.digits) {
        if (digit.count == 1) continue;
        strides += slots.size();
        for (size_t index = 0; index < slots.size(); ++index)
            strides[index] = bytes_of(slots[index].type, offset(slots[index], digit.axis, digit.unit));
        const Space::Axis axis{digit.count, member(digit), strides};
        if (!space.axes.empty() && continues(formula_, space.axes.back(), axis)) {
            Space::Axis& outer = space.axes.back();
            outer = {outer.size * axis.size, outer.members | axis.members, strides};
        } else {
            space.axes.push_back(axis);
        }
    }
    for (size_t index = 0; index < slots.size(); ++index) space.table[index] = start_of(slots[index], box);
    return space;
}

// In bytes.
Dim LoopOrder::start_of(const Slot& slot, const Box& box) const {
    auto start = static_cast<Dim>(slot.home.offset);
    for (int axis = 0; axis < formula_.model().rank; ++axis)
        if (box.origin[axis] > 0) start += bytes_of(slot.type, offset(slot, axis, box.origin[axis]));
    return start;
}

} // namespace plugdnn::jit::stream

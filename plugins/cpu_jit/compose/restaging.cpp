#include "compose/restaging.hpp"

#include <utility>

namespace plugdnn::jit {
namespace {

class Restaged : public Kernel {
public:
    Restaged(Outcome kernel, Copies before, Copies after, std::vector<Home> homes, ScratchSlot table)
        : kernel_(std::move(kernel)),
          before_(std::move(before)),
          after_(std::move(after)),
          homes_(std::move(homes)),
          table_(table) {}

    void prepare() override {
        kernel_->prepare();
        before_.prepare();
        after_.prepare();
    }

    void execute(const Execution& execution) const override {
        void** data = execution.scratch<void*>(table_);
        std::copy_n(execution.call().data, execution.problem()->argument_count, data);
        for (size_t row = 0; row < homes_.size(); ++row) data[row] = homes_[row].in(execution);
        plugdnn_execution call = execution.call();
        call.data = data;
        before_.run(execution);
        kernel_->execute(Execution(execution.problem(), call));
        after_.run(execution);
    }

private:
    Outcome kernel_;
    Copies before_, after_;
    std::vector<Home> homes_;
    ScratchSlot table_;
};

} // namespace

void Restaging::require(int id, const Tensor& layout, bool dequantizes) {
    const ProblemView original = planner_.problem();
    const int slot = original.slot(id);
    const Argument& argument = original.arguments()[slot];
    const Tensor& given = *argument.tensor;
    if (is_any(given)) planner_.choose_layout(id, with_type(layout, given.type));
    if (!dequantizes && given.type == layout.type && same_layout(given, layout)) return;

    const Home users{slot}, ours = Home::of(planner_.book_scratch(byte_span(layout)));
    const auto plan = [&](Copies& copies, const Tensor& from, const Tensor& to, PerBuffer<Home> homes) {
        ReorderOptions options;
        for (const auto& [each, operand] : {std::pair{buffer::from_scales, scales_of(id)},
                                            {buffer::from_zero_points, zero_points_of(id)}}) {
            homes[each].row = original.slot(operand);
            if (dequantizes && original.has(operand)) options.operands[each] = &original[operand];
        }
        auto reorder = Reorder::plan(machine_, from, to, options);
        if (!reorder && bit_width(from.type) == 4) {
            const Home wider = Home::of(planner_.book_scratch(byte_span(widened(from))));
            copies.list.push_back({{machine_, flat(from), flat(widened(from))},
                                   {std::exchange(homes[buffer::from], wider), wider}});
            reorder = Reorder::plan(machine_, widened(from), to, options);
        }
        failed_ |= !reorder;
        if (reorder) copies.list.push_back({std::move(*reorder), homes});
    };
    const bool is_summed = id == DNNL_ARG_DST && original.has_feature(plugdnn_feature_sum);
    if (argument.access & plugdnn_read || is_summed) plan(before_, given, layout, {users, ours});
    if (argument.access & plugdnn_write) plan(after_, layout, given, {ours, users});
    replace(slot, layout, ours);
}

void Restaging::spread(int id, Dim size, DataType type) {
    const int slot = planner_.problem().slot(id);
    Tensor layout = planner_.problem()[id];
    const int rank = layout.rank;
    failed_ |= rank == DNNL_MAX_NDIMS;
    if (failed_) return;
    Tensor from = insert_axis(layout, rank);
    from.dims[rank] = from.padded_dims[rank] = size / layout.dims[rank - 1];
    from.strides[rank] = 0;
    const Tensor to = row_major(with_type(from, type));
    layout.dims[rank - 1] = size;
    const Home ours = Home::of(planner_.book_scratch(byte_span(to)));
    auto reorder = Reorder::plan(machine_, from, to);
    failed_ |= !reorder;
    if (reorder) before_.list.push_back({std::move(*reorder), {Home{slot}, ours}});
    replace(slot, row_major(with_type(layout, type)), ours);
}

void Restaging::replace(int slot, const Tensor& layout, Home home) {
    if (arguments_.empty()) {
        const ProblemView original = planner_.problem();
        arguments_.assign(original.arguments().begin(), original.arguments().end());
        while (homes_.size() < arguments_.size()) homes_.push_back({int(homes_.size())});
        problem_ = *original;
        problem_.arguments = arguments_.data();
    }
    homes_[slot] = home;
    arguments_[slot].tensor = &layouts_.emplace_back(layout);
}

Outcome Restaging::around(Outcome kernel) {
    if (failed_) return planner_.decline("cannot copy a tensor of this layout and type");
    if (!kernel || homes_.empty()) return kernel;
    // The core may yet append a row for the workspace.
    const ScratchSlot table = planner_.book_scratch((homes_.size() + 1) * sizeof(void*));
    return std::make_unique<Restaged>(std::move(kernel), std::move(before_), std::move(after_),
                                      std::move(homes_), table);
}

} // namespace plugdnn::jit

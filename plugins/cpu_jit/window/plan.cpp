#include "window/plan.hpp"

#include <plugdnn/sdk/values.hpp>

#include "compose/sequence.hpp"
#include "epilogue/apply.hpp"
#include "math/doubles.hpp"
#include "stream/pipeline.hpp"

namespace plugdnn::jit::window {
namespace {

// The channels that lie side by side in a layout that the loops can take, or zero for any other layout.
Dim contiguous_channels(const Tensor& tensor) {
    if (!is_blocked(tensor)) return 0;
    if (is_channels_last(tensor)) return tensor.dims[1];
    if (is_row_major(tensor)) return 1;
    const Block block{1, tile_volume(tensor)};
    const bool is_blocked_by_channels =
        block.size % 8 == 0 && same_layout(tensor, with_order(tensor, row_major_order(), {&block, 1}));
    return is_blocked_by_channels ? block.size : 0;
}

bool has_kernel(const Argument& argument) {
    const DataType type = argument.tensor->type;
    return argument.id >= DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE || is_ordinary_float(type) || is_float8(type) ||
           is_byte(type) || type == dnnl_s32;
}

// A window's terms are added one after another, so f32 would lose their digits.
bool has_long_sums(WindowFold fold, const TapRules& rules) {
    constexpr double longest_sum = 1 << 16;
    double terms = 1;
    for (const TapRule& rule : rules) terms *= double(rule.most_taps);
    return terms > longest_sum && is_one_of(fold, WindowFold::average, WindowFold::weighted_sum);
}

int output_id(ProblemView problem) { return problem.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST; }

bool may_be_empty(const WindowAxis& axis) {
    return axis.step > axis.in || taps_inside(axis, 0).size() == 0 ||
           taps_inside(axis, axis.out - 1).size() == 0;
}

// The maximum of padding alone is the lowest value of the result's type, where the code leaves minus
// infinity.
void mark_empty_windows(ProblemView problem, const Tensor& output, void* data) {
    const Window window = window_of(problem.parameters(), problem[DNNL_ARG_SRC], output);
    const double lowest = lowest_value(problem[DNNL_ARG_DST].type);
    const Tensor all = as_volume(output);
    for (int axis = 0; axis < spatial_axes; ++axis) {
        Tensor slice = all;
        slice.dims[2 + axis] = 1;
        for (Dim position = 0; position < window[axis].out && may_be_empty(window[axis]); ++position) {
            if (taps_inside(window[axis], position).size() > 0) continue;
            Index index{};
            do {
                store_value(data, all.type,
                            plugdnn::offset_of(all, index) + axis_offset(all, 2 + axis, position), lowest);
            } while (advance(index, shape_of(slice)));
        }
    }
}

class WindowKernel : public Kernel {
public:
    // `marked` is the output, if it has empty windows to mark.
    WindowKernel(WindowLoops loops, const FoldArguments& numbers, Home output, const Tensor& marked)
        : loops_(std::move(loops)), numbers_(numbers), output_(output), marked_(marked) {}

    void prepare() override { loops_.prepare(); }

    void execute(const Execution& execution) const override {
        const bool backward = execution.problem().is_backward();
        FoldArguments arguments = numbers_;
        arguments.source = execution.data(DNNL_ARG_SRC);
        arguments.input = backward ? execution.data(DNNL_ARG_DIFF_DST) : arguments.source;
        arguments.output = output_.in(execution);
        arguments.workspace = execution.data(DNNL_ARG_WORKSPACE);
        loops_(execution, arguments);
        if (marked_.rank > 0) mark_empty_windows(execution.problem(), marked_, arguments.output);
    }

private:
    WindowLoops loops_;
    FoldArguments numbers_;
    Home output_;
    Tensor marked_;
};

} // namespace

WindowPlan::WindowPlan(const Planner& planner, const Machine& machine, const Tensor* model)
    : planner_(planner),
      machine_(machine),
      restaging_(planner, machine),
      input_id_(planner.problem().is_backward() ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC) {
    const ProblemView problem = planner.problem();
    const Tensor& output = problem[output_id(problem)];
    const Tensor *larger = &input(), *smaller = &output;
    if (volume(*larger) < volume(*smaller)) std::swap(larger, smaller);
    for (const Tensor* tensor : {model, larger, smaller}) {
        const Dim channels = tensor ? contiguous_channels(*tensor) : 0;
        if (channels == 0) continue;
        channels_ = channels;
        is_blocked_ = tensor->block_count > 0;
        break;
    }
    if (channels_ == 1 && needs_doubles(problem)) channels_ = input().dims[1]; // They cannot be picked.
    require_layout(input_id_);
    output_ = in_layout(output);
    if (problem.post_ops().empty()) {
        require_layout(output_id(problem));
    } else {
        planner.choose_layout(DNNL_ARG_DST, with_type(output_, output.type));
        planner.choose_default_layouts();
        output_.type = needs_doubles(problem) ? dnnl_f64 : dnnl_f32;
    }
}

Tensor WindowPlan::in_layout(const Tensor& tensor) const {
    if (is_float8(tensor.type)) return in_layout(with_type(tensor, dnnl_f32));
    const Block block{1, channels_};
    if (is_blocked_) return with_order(tensor, row_major_order(), {&block, 1});
    return channels_ == 1 ? row_major(tensor) : channels_last(tensor);
}

WindowShape WindowPlan::spatial_shape(double taps) const {
    const auto plane_of = [&](const Tensor& tensor) {
        return volume(shape_of(tensor).subspan(2)) * channels_;
    };
    return {.planes = input().dims[0] * ceil_div(input().dims[1], channels_),
            .channels = channels_,
            .input_plane_stride = plane_of(input()),
            .output_plane_stride = plane_of(output()),
            .taps = taps};
}

bool WindowPlan::marks_empty_windows() const {
    const ProblemView problem = planner_.problem();
    if (problem.algorithm() != dnnl_pooling_max || problem.is_backward()) return false;
    const Window window = window_of(problem.parameters(), input(), output_);
    return std::any_of(window.begin(), window.end(), may_be_empty);
}

// Empty where the post-ops take a pass of their own.
std::optional<Epilogue> WindowPlan::fused_post_ops(WindowFold fold) const {
    const ProblemView problem = planner_.problem();
    const Tensor& result = problem[DNNL_ARG_DST];
    const bool has_whole_vectors =
        (channels_ == 8 || channels_ % machine_.lanes == 0) && result.dims[1] % channels_ == 0;
    if (!has_whole_vectors || uses_indices(fold) || !same_layout(result, output_) || is_float8(result.type) ||
        marks_empty_windows())
        return std::nullopt;
    auto epilogue = Epilogue::of(problem, {axis_range(2, result.rank), axes(1), is_blocked_ ? channels_ : 0},
                                 Epilogue::post_ops);
    return epilogue && is_light(epilogue->steps()) ? epilogue : std::nullopt;
}

Outcome WindowPlan::make_kernel(WindowLoops loops, const FoldArguments& numbers, bool needs_pass) {
    const double seconds = loops.seconds() + restaging_.seconds();
    // A pass of post-ops takes the results from scratch memory.
    const Home home = needs_pass ? Home::of(planner_.book_scratch(byte_span(output_)))
                                 : Home{planner_.problem().slot(output_id(planner_.problem()))};
    Outcome kernel = std::make_unique<WindowKernel>(std::move(loops), numbers, home,
                                                    marks_empty_windows() ? output_ : no_tensor);
    if (needs_pass) {
        stream::Formula formula(planner_.problem(), output_);
        output_with_post_ops(formula, formula.input(output_, home));
        Sequence both(planner_);
        both.add(std::move(kernel));
        both.add(plan_pipeline(planner_, machine_, formula));
        kernel = both.plan();
    }
    planner_.estimate_seconds(planner_.plan().seconds + seconds);
    return restaging_.around(std::move(kernel));
}

Outcome WindowPlan::finish(FoldTile tile, const WindowShape& shape, const TapRules& rules,
                           const FoldArguments& numbers) {
    const ProblemView problem = planner_.problem();
    if (!std::all_of(problem.arguments().begin(), problem.arguments().end(), has_kernel))
        return planner_.decline("no kernel for this type");
    const bool has_post_ops = !problem.post_ops().empty();
    tile.input = input().type;
    tile.output = output().type;
    tile.source = restaging_.problem()[DNNL_ARG_SRC].type;
    const bool in_doubles = needs_doubles(problem) || has_long_sums(tile.fold, rules);
    if (in_doubles && normalizes(tile.fold))
        return planner_.decline("its f32 arithmetic would round s32 values");
    auto epilogue = has_post_ops && !in_doubles ? fused_post_ops(tile.fold) : std::nullopt;
    const bool needs_pass = has_post_ops && !epilogue;
    if (epilogue) tile.output = problem[DNNL_ARG_DST].type;
    return make_kernel({in_doubles ? machine_.with_isa(machine_.in_doubles()) : machine_, tile, shape, rules,
                        std::move(epilogue).value_or(Epilogue())},
                       numbers, needs_pass);
}

} // namespace plugdnn::jit::window

#include "reorder/primitives.hpp"

#include <cmath>
#include <plugdnn/sdk/layout.hpp>

#include "reorder/reorder.hpp"

namespace plugdnn::jit {
namespace {

// Reorders that run one after another, each on what the one before left in scratch memory.
class Route {
public:
    Route(const Machine& machine, int threads) : machine_(machine), threads_(threads) {}

    Route& then(const Tensor& from, const Tensor& to, ReorderOptions options = {}) {
        options.threads = threads_;
        auto reorder = exists_ ? Reorder::plan(machine_, from, to, options) : std::nullopt;
        exists_ = reorder.has_value();
        if (exists_) legs_.push_back({std::move(*reorder), size_t(byte_span(to))});
        return *this;
    }

    bool exists() const { return exists_; }
    double seconds(int threads) const {
        double total = exists_ ? 0 : HUGE_VAL;
        for (const Leg& leg : legs_)
            total += leg.reorder.seconds() / workers_for_copy(leg.reorder.seconds(), threads);
        return total;
    }

    void book_scratch(const Planner& planner) {
        for (size_t leg = 0; leg + 1 < legs_.size(); ++leg)
            legs_[leg].result = planner.book_scratch(legs_[leg].bytes);
    }
    void prepare() {
        for (Leg& leg : legs_) leg.reorder.prepare();
    }
    void run(const Execution& execution, Reorder::Buffers buffers) const {
        const void* const destination = buffers[buffer::to];
        for (const Leg& leg : legs_) {
            buffers[buffer::to] = &leg == &legs_.back() ? destination : execution.scratch(leg.result);
            leg.reorder.run(execution, buffers);
            buffers[buffer::from] = buffers[buffer::to];
        }
    }

private:
    struct Leg {
        Reorder reorder;
        size_t bytes;
        ScratchSlot result;
    };

    Machine machine_;
    int threads_;
    std::vector<Leg> legs_;
    bool exists_ = true;
};

class RouteKernel : public Kernel {
public:
    RouteKernel(const Planner& planner, Route route, const PerBuffer<int>& arguments)
        : route_(std::move(route)) {
        for (int each = 0; each < buffer::count; ++each)
            slots_[each] = planner.problem().slot(arguments[each]);
        route_.book_scratch(planner);
        planner.estimate_seconds(route_.seconds(planner.threads()));
        planner.promise_zero_padding();
    }

    void prepare() override { route_.prepare(); }
    void execute(const Execution& execution) const override {
        Reorder::Buffers buffers{};
        for (int each = 0; each < buffer::count; ++each)
            if (slots_[each] >= 0) buffers[each] = execution.call().data[slots_[each]];
        route_.run(execution, buffers);
    }

private:
    Route route_;
    PerBuffer<int> slots_{};
};

Tensor dense_like(const Tensor& tensor, DataType type) {
    return with_layout_of(with_type(tensor, type), tensor);
}

// Only rows are scaled, and only unconverted elements move in pairs and quads. Where the layouts have no long
// rows in common, computing and moving may be faster as separate legs.
Route fastest_route(const Route& start, const Tensor& from, const Tensor& to, const ReorderOptions& options) {
    Route best = Route(start).then(from, to, options);
    if ((!options.computes() && from.type == to.type) || same_layout(from, to)) return best;
    const auto consider = [&](const Route& route) {
        if (route.seconds(1) < best.seconds(1)) best = route;
    };
    const Tensor moved = dense_like(to, from.type);
    const Tensor scaled = dense_like(from, to.type);
    consider(Route(start).then(from, moved).then(moved, to, options));
    if (!options.sum) consider(Route(start).then(from, scaled, options).then(scaled, to));
    return best;
}

// Four-bit elements that change places do so as bytes.
Route route_through_bytes(Route route, const Tensor& from, const Tensor& to, const ReorderOptions& options) {
    const auto widened = [](const Tensor& tensor) {
        return bit_width(tensor.type) == 4 ? with_type(tensor, dnnl_s8) : tensor;
    };
    const auto flat = [](const Tensor& tensor) { return row_major({element_span(tensor)}, tensor.type); };

    if (bit_width(from.type) == 4) route.then(flat(from), flat(widened(from)));
    if (bit_width(to.type) != 4 || options.sum || !is_dense(to))
        return fastest_route(route, widened(from), to, options);
    return fastest_route(route, widened(from), widened(to), options).then(flat(widened(to)), flat(to));
}

} // namespace

Outcome plan_reorder(const Planner& planner, const Machine& machine) {
    constexpr PerBuffer<int> arguments{DNNL_ARG_FROM,
                                       DNNL_ARG_TO,
                                       zero_points_of(DNNL_ARG_FROM),
                                       scales_of(DNNL_ARG_FROM),
                                       scales_of(DNNL_ARG_TO),
                                       zero_points_of(DNNL_ARG_TO)};
    const ProblemView problem = planner.problem();
    if (!problem.all_tensors(is_blocked)) return planner.decline("it reads only blocked layouts");
    const Tensor& from = problem[DNNL_ARG_FROM];
    const Tensor& to = problem[DNNL_ARG_TO];
    ReorderOptions options;
    for (int each = buffer::first_operand; each < buffer::count; ++each)
        if (problem.has(arguments[each])) options.operands[each] = &problem[arguments[each]];
    for (const PostOp& sum : problem.post_ops()) {
        if (options.sum || !is_one_of(sum.type, to.type, dnnl_data_type_undef))
            return planner.decline("it takes one sum, in the destination's own type");
        options.sum = &sum;
    }
    const Route start(machine, planner.threads());
    Route route = fastest_route(start, from, to, options);
    if (bit_width(from.type) == 4 || bit_width(to.type) == 4) {
        Route through_bytes = route_through_bytes(start, from, to, options);
        if (through_bytes.seconds(1) < route.seconds(1)) route = std::move(through_bytes);
    }
    if (!route.exists()) return planner.decline(no_copy_kernel);
    return std::make_unique<RouteKernel>(planner, std::move(route), arguments);
}

Outcome plan_copy(const Planner& planner, const Machine& machine, const Tensor& from, const Tensor& to,
                  std::array<int, 2> arguments) {
    Route route(machine, planner.threads());
    if (!route.then(from, to).exists()) return planner.decline(no_copy_kernel);
    return std::make_unique<RouteKernel>(planner, std::move(route),
                                         PerBuffer<int>{arguments[0], arguments[1]});
}

} // namespace plugdnn::jit

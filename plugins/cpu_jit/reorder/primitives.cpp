#include "reorder/primitives.hpp"

#include <cmath>
#include <plugdnn/sdk/layout.hpp>

#include "reorder/copies.hpp"

namespace plugdnn::jit {
namespace {

struct CopyKernel final : Kernel {
    void prepare() override { copies.prepare(); }
    void execute(const Execution& execution) const override { copies.run(execution); }

    Copies copies;
};

// Reorders that run one after another, each on what the one before left in scratch memory.
class Route {
public:
    explicit Route(const Machine& machine) : machine_(&machine) {}

    Route& then(const Tensor& from, const Tensor& to, const ReorderOptions& options = {}) {
        auto reorder = exists() ? Reorder::plan(*machine_, from, to, options) : std::nullopt;
        cycles_ += reorder ? reorder->cycles() : HUGE_VAL;
        if (reorder)
            legs_.push_back(
                {std::move(*reorder), size_t(byte_span(to)), options.sum ? Role::sums : Role::moves});
        return *this;
    }

    // A leg on the side, which copies the destination to where the leg with the sum will write.
    Route& then_fetch_destination(const Tensor& from, const Tensor& to) {
        if (then(from, to).exists()) legs_.back().role = Role::fetches_destination;
        return *this;
    }

    double cycles() const { return cycles_; }

    // Between these arguments of the problem, which are in the order of the buffers.
    Outcome into_kernel(const Planner& planner, const PerBuffer<int>& arguments) {
        if (!exists()) return planner.decline(no_copy_kernel);
        PerBuffer<Home> homes;
        for (int each = 0; each < buffer::count; ++each)
            homes[each].row = planner.problem().slot(arguments[each]);
        const Home destination = homes[buffer::to];
        auto kernel = std::make_unique<CopyKernel>();
        Home fetched = destination;
        for (Leg& leg : legs_) {
            homes[buffer::to] = &leg == &legs_.back()    ? destination
                                : leg.role == Role::sums ? fetched
                                                         : Home::of(planner.book_scratch(leg.bytes));
            Copy& copy = kernel->copies.list.emplace_back(std::move(leg.reorder), homes);
            if (leg.role == Role::fetches_destination) {
                copy.homes[buffer::from] = destination;
                fetched = homes[buffer::to];
            } else {
                homes[buffer::from] = homes[buffer::to];
            }
        }
        planner.estimate_seconds(kernel->copies.seconds());
        planner.promise_zero_padding();
        return kernel;
    }

private:
    enum class Role : uint8_t { moves, sums, fetches_destination };
    struct Leg {
        Reorder reorder;
        size_t bytes;
        Role role;
    };

    bool exists() const { return cycles_ < HUGE_VAL; }

    const Machine* machine_;
    std::vector<Leg> legs_;
    double cycles_ = 0;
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
        if (route.cycles() < best.cycles()) best = route;
    };
    const Tensor moved = dense_like(to, from.type);
    const Tensor scaled = dense_like(from, to.type);
    consider(Route(start).then(from, moved).then(moved, to, options));
    if (!options.sum) consider(Route(start).then(from, scaled, options).then(scaled, to));
    return best;
}

// Four-bit elements that change places do so in a wider type, from which they are rounded only once.
Route route_through_wider(Route route, const Tensor& from, const Tensor& to, const ReorderOptions& options) {
    if (bit_width(from.type) == 4) route.then(flat(from), flat(widened(from)));
    if (bit_width(to.type) != 4 || !is_dense(to)) return fastest_route(route, widened(from), to, options);
    if (options.sum) route.then_fetch_destination(flat(to), flat(widened(to)));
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
    const Route start(machine);
    Route route = fastest_route(start, from, to, options);
    if (bit_width(from.type) == 4 || bit_width(to.type) == 4) {
        Route through_wider = route_through_wider(start, from, to, options);
        if (through_wider.cycles() < route.cycles()) route = std::move(through_wider);
    }
    return route.into_kernel(planner, arguments);
}

Outcome plan_copy(const Planner& planner, const Machine& machine, const Tensor& from, const Tensor& to,
                  std::array<int, 2> arguments) {
    return Route(machine).then(from, to).into_kernel(planner, {arguments[0], arguments[1]});
}

} // namespace plugdnn::jit

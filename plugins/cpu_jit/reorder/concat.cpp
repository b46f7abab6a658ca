// Concat: each source is reordered into its part of the destination.
//
// Where the sources' rows alternate there, as channels-last pixels do, one strip for each source would pass
// over the destination many times. So the first fraction of every source goes first, then the second, and so
// on.

#include <plugdnn/sdk/lowering/copies.hpp>

#include "reorder/copies.hpp"
#include "reorder/primitives.hpp"

namespace plugdnn::jit {
namespace {

class Concat final : public Kernel {
public:
    Concat(const Planner& planner, const Machine& machine, Copies sources) : sources_(std::move(sources)) {
        double cycles = 0;
        for (const Copy& source : sources_.list) {
            cycles += source.reorder.cycles();
            fractions_ = std::max(fractions_, source.reorder.parts());
        }
        split_ = CopySplit(machine, cycles, std::max<Dim>(fractions_ * std::ssize(sources_.list), 1));
        planner.estimate_seconds(machine.seconds(cycles / split_.workers));
    }

    void prepare() override { sources_.prepare(); }

    void execute(const Execution& execution) const override {
        const Dim count = std::ssize(sources_.list);
        parallel_for(execution, split_.workers, split_.parts, [&](Dim part, int) {
            const Range steps = even_share(fractions_ * count, split_.parts, part);
            for (Dim step = steps.begin; step < steps.end; ++step) {
                const Copy& source = sources_.list[step % count];
                source.reorder.run_part(step / count, fractions_, source.buffers(execution));
            }
        });
    }

private:
    Copies sources_;
    Dim fractions_ = 1;
    CopySplit split_;
};

} // namespace

Outcome plan_concat(const Planner& planner, const Machine& machine) {
    planner.choose_default_layouts();
    planner.promise_zero_padding();
    const ProblemView problem = planner.problem();
    const Machine share = machine.with_cores(int(ceil_div(machine.cores, problem.source_count())));
    Copies sources;
    for (const ConcatPart& part : concat_parts(problem)) {
        const int scales = scales_of(part.source);
        ReorderOptions options{.start = part.start};
        if (problem.has(scales)) options.operands[buffer::from_scales] = &problem[scales];
        auto reorder = Reorder::plan(share, problem[part.source], problem[DNNL_ARG_DST], options);
        if (!reorder) return planner.decline(no_copy_kernel);
        PerBuffer<Home> homes{Home{problem.slot(part.source)}, Home{problem.slot(DNNL_ARG_DST)}};
        homes[buffer::from_scales].row = problem.slot(scales);
        sources.list.push_back({std::move(*reorder), homes});
    }
    return std::make_unique<Concat>(planner, machine, std::move(sources));
}

} // namespace plugdnn::jit

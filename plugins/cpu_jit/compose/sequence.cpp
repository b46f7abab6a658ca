#include "compose/sequence.hpp"

namespace plugdnn::jit {
namespace {

struct Steps : Kernel {
    Steps(std::vector<Sequence::Step> given, Dim count) : steps(std::move(given)), turns(count) {}

    void prepare() override {
        for (Sequence::Step& step : steps) step.part ? step.part->prepare() : step.kernel->prepare();
    }
    void execute(const Execution& execution) const override {
        for (Dim turn = 0; turn < turns; ++turn)
            for (const Sequence::Step& step : steps)
                step.part ? step.part->run(execution, turn) : step.kernel->execute(execution);
    }

    std::vector<Sequence::Step> steps;
    Dim turns;
};

} // namespace

Outcome Sequence::plan(Dim turns) {
    size_t scratch = 0;
    double seconds = planner_.plan().seconds;
    for (Step& step : steps_) {
        if (step.part ? !step.part->plan(planner_, step.implementation) : !step.kernel) return nullptr;
        if (!step.part) continue;
        scratch = std::max(scratch, step.part->scratch_bytes());
        seconds += step.part->seconds();
    }
    planner_.book_scratch(scratch);
    planner_.estimate_seconds(seconds * double(turns));
    return std::make_unique<Steps>(std::move(steps_), turns);
}

} // namespace plugdnn::jit

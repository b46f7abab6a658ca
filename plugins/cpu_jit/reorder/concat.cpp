// Concat: each source is reordered into its part of the destination, unless their rows alternate there.

#include <cstring>
#include <plugdnn/sdk/lowering/copies.hpp>

#include "reorder/primitives.hpp"
#include "reorder/reorder.hpp"

namespace plugdnn::jit {
namespace {

class ConcatKernel : public Kernel {
public:
    bool add(const Planner& planner, const Machine& machine, const ConcatPart& part) {
        const ProblemView problem = planner.problem();
        ReorderOptions options{.start = part.start, .threads = planner.threads()};
        const int scales = scales_of(part.source);
        if (problem.has(scales)) options.operands[buffer::from_scales] = &problem[scales];
        auto reorder = Reorder::plan(machine, problem[part.source], problem[DNNL_ARG_DST], options);
        if (!reorder) return false;
        seconds_ += reorder->seconds();
        parts_ = std::max(parts_, reorder->parts());
        sources_.push_back({std::move(*reorder), problem.slot(part.source), problem.slot(scales)});
        return true;
    }

    double seconds() const { return seconds_; }

    void prepare() override {
        for (Source& source : sources_) source.reorder.prepare();
    }

    void execute(const Execution& execution) const override {
        void* const* data = execution.call().data;
        void* const destination = execution.data(DNNL_ARG_DST);
        // The steps go through the first fraction of every source, then through the second, and so on.
        const Dim count = Dim(sources_.size());
        share_copy(execution, seconds_, parts_ * count, [&](Dim part, Dim parts) {
            const Dim fractions = std::min(parts, parts_);
            const Range steps = even_share(fractions * count, parts, part);
            for (Dim step = steps.begin; step < steps.end; ++step) {
                const Source& source = sources_[step % count];
                Reorder::Buffers buffers{data[source.slot], destination};
                if (source.scales_slot >= 0) buffers[buffer::from_scales] = data[source.scales_slot];
                source.reorder.run_part(step / count, fractions, buffers);
            }
        });
    }

private:
    struct Source {
        Reorder reorder;
        int slot, scales_slot;
    };

    std::vector<Source> sources_;
    Dim parts_ = 1;
    double seconds_ = 0;
};

// Rows of the sources that alternate in the destination, as channels-last pixels do. Writing it from start to
// end is far faster than in one strip for each source.
class RowWeaver : public Kernel {
public:
    explicit RowWeaver(const Machine& machine) : machine_(machine) {}

    // False unless the part is plain rows, as many as the others have.
    bool add(ProblemView problem, const ConcatPart& part) {
        const Tensor& from = problem[part.source];
        const Tensor& to = problem[DNNL_ARG_DST];
        if (from.type != to.type || bit_width(to.type) < 8 || problem.has(scales_of(part.source)))
            return false;
        const auto boxes = cut_into_boxes({&from, &to}, part.start);
        if (!boxes || boxes->size() != 1 || boxes->front().loops.size() != 2) return false;
        const ReorderBox& box = boxes->front();
        const BoxLoop &row = box.loops[0], &rows = box.loops[1];
        const Dim size = bytes_of(to.type);
        if (row.strides[buffer::from] != 1 || row.strides[buffer::to] != 1) return false;
        if (!strips_.empty() && rows.count != rows_) return false;
        rows_ = rows.count;
        row_bytes_ += row.count * size;
        const auto side = [&](int each) { return Side{box.offsets[each] * size, rows.strides[each] * size}; };
        strips_.push_back(
            {problem.slot(part.source), row.count * size, side(buffer::from), side(buffer::to)});
        return true;
    }

    // Shorter rows are not worth a call each, and longer ones are no strips.
    bool pays(int threads) const {
        constexpr Dim shortest = cache_line, longest = 8192, least_rows_per_thread = 4;
        const Dim count = std::ssize(strips_);
        return count > 1 && row_bytes_ >= shortest * count && row_bytes_ < longest * count &&
               rows_ >= least_rows_per_thread * threads;
    }

    double seconds() const { return copy_seconds(machine_, 0, bytes()); }

    void execute(const Execution& execution) const override {
        void* const* data = execution.call().data;
        std::byte* const destination = execution.data(DNNL_ARG_DST);
        share_copy(execution, seconds(), rows_, [&](Dim part, Dim parts) {
            const Range rows = even_share(rows_, parts, part);
            for (Dim row = rows.begin; row < rows.end; ++row)
                for (const Strip& strip : strips_)
                    std::memmove(destination + strip.to.at(row),
                                 static_cast<const std::byte*>(data[strip.slot]) + strip.from.at(row),
                                 strip.bytes);
        });
    }

private:
    struct Side { // in bytes
        Dim start, stride;
        Dim at(Dim row) const { return start + row * stride; }
    };

    struct Strip {
        int slot;
        Dim bytes;
        Side from, to;
    };

    Dim bytes() const { return 2 * rows_ * row_bytes_; }

    std::vector<Strip> strips_;
    Machine machine_;
    Dim rows_ = 0, row_bytes_ = 0;
};

} // namespace

Outcome plan_concat(const Planner& planner, const Machine& machine) {
    planner.choose_default_layouts();
    planner.promise_zero_padding();
    const auto parts = concat_parts(planner.problem());
    const auto estimate = [&](double seconds) {
        planner.estimate_seconds(seconds / workers_for_copy(seconds, planner.threads()));
    };
    auto weaver = std::make_unique<RowWeaver>(machine);
    const auto weave = [&](const ConcatPart& part) { return weaver->add(planner.problem(), part); };
    if (std::all_of(parts.begin(), parts.end(), weave) && weaver->pays(planner.threads())) {
        estimate(weaver->seconds());
        return weaver;
    }
    auto kernel = std::make_unique<ConcatKernel>();
    for (const ConcatPart& part : parts)
        if (!kernel->add(planner, machine, part)) return planner.decline(no_copy_kernel);
    estimate(kernel->seconds());
    return kernel;
}

} // namespace plugdnn::jit

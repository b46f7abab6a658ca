#include "check/examination.hpp"

#include <oneapi/dnnl/dnnl_threadpool.h>

#include <future>
#include <latch>

#include "check/guarded_buffers.hpp"
#include "command/output.hpp"
#include "harness/random.hpp"
#include "platform/instructions.hpp"

namespace plugdnn::check {
namespace {

using namespace harness;
using Bytes = std::vector<std::byte>;

void require(bool holds, const std::string& fault) {
    if (!holds) throw std::runtime_error(fault);
}

void require_agreement(const Result& expected, const Result& actual) {
    const Difference difference = compare(expected, actual);
    require(difference.agrees, difference.explanation);
}

Bytes bytes_of(const dnnl::memory& memory) {
    if (memory.get_desc().get_size() == 0) return {};
    const Mapping mapping(memory);
    return {mapping.bytes().begin(), mapping.bytes().end()};
}

// The tensor with its padding as elements.
Tensor padded(Tensor tensor) {
    std::copy_n(tensor.padded_dims, tensor.rank, tensor.dims);
    return tensor;
}

bool has_zero_padding(const Tensor& layout, Bytes bytes) {
    scatter(HostTensor(layout), layout, bytes.data());
    const HostTensor rest = gather(padded(layout), bytes.data());
    for (Dim position = 0; position < rest.size(); ++position)
        if (rest[position] != 0) return false;
    return true;
}

bool has_same_gaps(const Tensor& layout, const Bytes& before, Bytes after) {
    scatter(gather(padded(layout), before.data()), padded(layout), after.data());
    return after == before;
}

// A trial on guarded buffers that also looks at every byte that is no part of the result.
class WatchedTrial {
public:
    WatchedTrial(const Descriptor& descriptor, Guard guard, TrialOptions options)
        : buffers_(guard),
          problem_(problem_of(descriptor)),
          shared_(options.in_place ? in_place_arguments(problem_) : std::nullopt),
          trial_(descriptor, with_guards(std::move(options))) {}

    void change_data(uint64_t seed) { trial_.load_inputs(seed); }

    Result run() {
        trial_.reset();
        std::map<int, Bytes> before;
        for (const Argument& argument : problem_.arguments())
            before[argument.id] = bytes_of(trial_.arguments().at(argument.id));
        const core::FloatControl controls = core::float_control();
        trial_.execute();
        require(core::float_control() == controls, "the caller's floating-point controls were changed");
        for (const Argument& argument : problem_.arguments()) inspect(argument, before[argument.id]);
        return trial_.result();
    }

private:
    TrialOptions with_guards(TrialOptions options) {
        options.allocate = std::bind_front(&GuardedBuffers::allocate, &buffers_);
        return options;
    }

    void inspect(const Argument& argument, const Bytes& before) const {
        const Tensor& layout = *argument.tensor;
        const std::string name = argument_name(problem_.kind(), argument.id);
        const Bytes after = bytes_of(trial_.arguments().at(argument.id));
        if (!(argument.access & plugdnn_write)) {
            require(after == before || (shared_ && shared_->input == argument.id),
                    name + " is an input, but was changed");
        } else if (argument.id != DNNL_ARG_WORKSPACE && is_blocked(layout) && volume(layout) > 0) {
            require(!has_padding(layout) || has_zero_padding(layout, after),
                    "the padding of " + name + " is not zero");
            require(is_dense(layout) || has_same_gaps(layout, before, after),
                    "a gap between the elements of " + name + " was written");
        }
    }

    GuardedBuffers buffers_;
    ProblemView problem_;
    std::optional<SharedBuffer> shared_;
    Trial trial_;
};

void require_same_bits(const Result& first, const Result& second) {
    for (const auto& [id, output] : first) {
        const auto bits = output.values.bytes();
        const auto again = second.at(id).values.bytes();
        require(std::equal(bits.begin(), bits.end(), again.begin()),
                output.name + " differs from the first call's");
    }
}

// A slope of zero may drop a NaN gradient or keep it.
bool takes_special_values(ProblemView problem) {
    return !problem.is_backward() ||
           (problem.kind() != dnnl_eltwise && problem.parameters().activation != dnnl_eltwise_relu);
}

// Winograd's transforms mix a whole tile, and a backward pass may multiply a gradient by padding.
bool may_spread_nan(ProblemView problem) {
    return problem.is_backward() ||
           is_one_of(problem.algorithm(), dnnl_convolution_winograd, dnnl_deconvolution_winograd);
}

// Leaves only the question whether each NaN that is due is there.
void ignore_all_but_nan(const Result& expected, Result& actual) {
    for (const auto& [id, output] : expected)
        for (Dim position = 0; position < output.values.size(); ++position)
            if (const double value = output.values[position]; !std::isnan(value))
                actual.at(id).values.set(position, value);
}

} // namespace

Examination::Examination(dnnl::engine engine, std::string problem, const CheckOptions& options,
                         const Faults& earlier)
    : engine_(std::move(engine)),
      problem_(std::move(problem)),
      selection_(options.plugin),
      seed_(options.seed),
      earlier_(earlier) {}

Faults Examination::run(Depth depth) {
    int own_threads = 0;
    dnnl_threadpool_interop_get_max_concurrency(&own_threads);
    for_each_candidate(own_threads, [&](const Descriptor& candidate) {
        examine_calls_in_a_row(candidate);
        if (depth == Depth::brief) return;
        examine_special_calls(candidate);
        examine_concurrently(candidate);
    });
    for (const int threads : other_thread_counts(depth)) {
        for_each_candidate(threads, [&](const Descriptor& candidate) {
            const Result& ordinary = expected(ordinary_values);
            begin((is_cpu() ? "on " + command::count_text(threads, "thread") + ", " : "") +
                  "with each buffer starting at a guard page");
            require_agreement(ordinary, WatchedTrial(candidate, Guard::before, {.seed = seed_}).run());
        });
    }
    dnnl_threadpool_interop_set_max_concurrency(own_threads);
    return found_;
}

// Workers beyond the machine's own threads take turns on those, so any count can be tried anywhere.
std::vector<int> Examination::other_thread_counts(Depth depth) const {
    if (!is_cpu()) return {1};
    std::vector<int> counts{1, 2, 3, 4, 7, 16, 56};
    if (depth == Depth::every_thread_count) return counts;
    Random random(seed_, std::hash<std::string>{}(problem_));
    const int many = counts[random.between(2, std::ssize(counts) - 1)];
    if (random.chance(0.75)) return {many};
    return {counts[random.between(0, 1)], many};
}

void Examination::for_each_candidate(int threads, const std::function<void(const Descriptor&)>& examine) {
    dnnl_threadpool_interop_set_max_concurrency(threads);
    const std::vector<Descriptor> candidates = ranked_list(engine_, problem_, selection_);
    for (const Descriptor& candidate : candidates) {
        const std::string name = candidate.impl_info_str();
        if (find_fault(earlier_, name) || find_fault(found_, name)) continue;
        const Suspect suspect(name, stage_ = "before its first call");
        try {
            examine(candidate);
        } catch (const std::exception& fault) {
            if (caught_lack_of_memory()) throw;
            found_.push_back({name, stage_, fault.what()});
        }
    }
}

void Examination::begin(const std::string& stage) { Suspect::set_stage(stage_ = stage); }

const Result& Examination::expected(Data data) {
    std::optional<Result>& result = expected_[data];
    if (!result) {
        begin("while cpu_ref computed the expected result");
        const Descriptor reference = from_text(dnnl::engine(dnnl::engine::kind::cpu, 0), problem_, "cpu_ref");
        result = Trial(reference,
                       {.seed = seed_ + (data == other_values), .special_values = data == special_values})
                     .run();
    }
    return *result;
}

void Examination::examine_calls_in_a_row(const Descriptor& candidate) {
    const Result& ordinary = expected(ordinary_values);
    const Result& other = expected(other_values);
    begin("with each buffer ending at a guard page");
    WatchedTrial trial(candidate, Guard::after, {.seed = seed_});
    const Result first = trial.run();
    require_agreement(ordinary, first);

    begin("on a second call");
    require_same_bits(first, trial.run());

    begin("with other data in the same buffers");
    trial.change_data(seed_ + 1);
    require_agreement(other, trial.run());
}

void Examination::examine_special_calls(const Descriptor& candidate) {
    const ProblemView problem = problem_of(candidate);
    if (in_place_arguments(problem)) {
        begin("in place");
        require_agreement(expected(ordinary_values),
                          WatchedTrial(candidate, Guard::after, {.seed = seed_, .in_place = true}).run());
    }
    if (takes_special_values(problem)) {
        const Result& special = expected(special_values);
        begin("with NaN and infinities among the data");
        Result result = Trial(candidate, {.seed = seed_, .special_values = true}).run();
        if (may_spread_nan(problem)) ignore_all_but_nan(special, result);
        require_agreement(special, result);
    }
}

// Each thread has data of its own, and must get what it gets alone.
void Examination::examine_concurrently(const Descriptor& candidate) {
    constexpr int calls = 3;
    begin("on two threads at once");
    const dnnl::primitive shared(candidate);
    Trial one(candidate, {.seed = seed_, .primitive = shared});
    Trial other(candidate, {.seed = seed_ + 1, .primitive = shared});
    const Result one_alone = one.run();
    const Result other_alone = other.run();
    std::latch start(2);
    const auto repeat = [&](Trial& trial, const Result& alone) {
        start.arrive_and_wait();
        for (int call = 0; call < calls; ++call) require_agreement(alone, trial.run());
    };
    std::future<void> beside = std::async(std::launch::async, [&] { repeat(other, other_alone); });
    repeat(one, one_alone);
    beside.get();
}

} // namespace plugdnn::check

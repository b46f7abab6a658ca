#include "harness/cold_weights.hpp"

#include <cstring>
#include <fstream>
#include <plugdnn/sdk/encodings.hpp>

namespace plugdnn::harness {
namespace {

constexpr size_t cache_line = 64;
constexpr size_t page = 4096;

// glibc adds up the caches of all of an AMD processor's dies, of which a core has only one.
size_t last_level_cache() {
    size_t largest = size_t{8} << 20;
    for (const char* level : {"index2", "index3"}) {
        size_t kilobytes = 0;
        std::ifstream(std::string("/sys/devices/system/cpu/cpu0/cache/") + level + "/size") >> kilobytes;
        largest = std::max(largest, kilobytes << 10);
    }
    return largest;
}

bool is_weights(ProblemView problem, const Argument& argument) {
    const int served = argument.id & ~(DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS);
    if (!is_one_of(served, DNNL_ARG_WEIGHTS, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_WEIGHTS_PROJECTION))
        return false;
    if (is_encoded(problem[DNNL_ARG_WEIGHTS]) || problem.has_feature(plugdnn_feature_grouped)) return false;
    // A batch of right-hand sides, as in attention, was computed a moment ago. So were a ukernel's tiles.
    const Shape shape = shape_of(problem[served]);
    if (problem.kind() == dnnl_matmul) return volume(shape.first(shape.size() - 2)) == 1;
    return is_one_of(problem.kind(), dnnl_convolution, dnnl_deconvolution, dnnl_inner_product, dnnl_rnn);
}

} // namespace

size_t weight_bytes(ProblemView problem) {
    size_t bytes = 0;
    for (const Argument& argument : problem.arguments())
        if (is_weights(problem, argument)) bytes += bytes_of(argument.tensor->type, volume(*argument.tensor));
    return bytes;
}

// Three times the cache leaves nothing of what was in it.
ColdWeights::ColdWeights(size_t working_set)
    : size_(std::min({working_set, 3 * last_level_cache(), size_t{1} << 30})) {}

bool ColdWeights::apply_to(const Descriptor& descriptor) const {
    constexpr size_t always_cached = 256 << 10;
    const size_t own = weight_bytes(problem_of(descriptor));
    return descriptor.get_engine().get_kind() == dnnl::engine::kind::cpu && own > 0 &&
           size_ > always_cached && size_ >= own + own / 2;
}

std::vector<Trial::Substitutes> ColdWeights::prepare(const Trial& trial, int calls) {
    const ProblemView problem = problem_of(trial.descriptor());
    const dnnl::engine engine = trial.descriptor().get_engine();
    Trial::Substitutes weights;
    size_t one_copy = 0;
    for (const Argument& argument : problem.arguments()) {
        if (!is_weights(problem, argument)) continue;
        weights[argument.id] = trial.arguments().at(argument.id);
        one_copy += round_up(Dim(weights[argument.id].get_desc().get_size()), page);
    }
    // A layout with padding or gaps may be larger than all the weights are without.
    if (const size_t room = std::max(size_, one_copy); !ballast_ || ballast_.get_desc().get_size() < room) {
        ballast_ =
            dnnl::memory({{Dim(room)}, dnnl::memory::data_type::u8, dnnl::memory::format_tag::a}, engine);
        std::memset(ballast_.get_data_handle(), 1, room);
    }
    auto* const ballast = static_cast<std::byte*>(ballast_.get_data_handle());
    std::vector<Trial::Substitutes> copies(std::clamp<size_t>(size_ / 4 / one_copy, 1, calls));
    size_t used = 0;
    for (Trial::Substitutes& copy : copies) {
        for (const auto& [id, memory] : weights) {
            const dnnl::memory::desc desc = memory.get_desc();
            std::memcpy(ballast + used, memory.get_data_handle(), desc.get_size());
            copy[id] = dnnl::memory(desc, engine, ballast + used);
            used += round_up(Dim(desc.get_size()), page);
        }
    }
    // The trial's own weights, which the warm-up reads, are a part of the working set too.
    const volatile std::byte* const others = ballast;
    for (size_t place = used + one_copy; place < size_; place += cache_line)
        std::ignore = std::byte{others[place]};
    return copies;
}

} // namespace plugdnn::harness

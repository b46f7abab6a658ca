#include "sweep/blank_call.hpp"

#include <sys/mman.h>

#include <oneapi/dnnl/dnnl_threadpool.hpp>

#include "harness/encoded_inputs.hpp"
#include "harness/host_tensor.hpp"

namespace plugdnn::sweep {
namespace {

using check::Guard;

constexpr size_t arena_bytes = size_t{4} << 30;
constexpr size_t guard_bytes = size_t{1} << 30; // A stray row of a large tensor is far away.
// Most of the scratch memory for many threads is never touched.
constexpr size_t most_poisoned_scratch = size_t{2} << 20;

class SequentialPool final : public dnnl::threadpool_interop::threadpool_iface {
public:
    SequentialPool(int threads, bool goes_backwards) : threads_(threads), goes_backwards_(goes_backwards) {}

    int get_num_threads() const override { return threads_; }
    bool get_in_parallel() const override { return is_busy_; }
    uint64_t get_flags() const override { return 0; }
    void wait() override {}
    void parallel_for(int count, const std::function<void(int, int)>& body) override {
        is_busy_ = true;
        for (int turn = 0; turn < count; ++turn) body(goes_backwards_ ? count - 1 - turn : turn, count);
        is_busy_ = false;
    }

private:
    int threads_;
    bool goes_backwards_;
    bool is_busy_ = false;
};

template <class Element>
bool has_poison(std::span<const std::byte> bytes) {
    const auto* elements = reinterpret_cast<const Element*>(bytes.data());
    return std::ranges::count(std::span(elements, bytes.size() / sizeof(Element)), Element(-1)) > 0;
}

// Among integers and in gaps, poison proves nothing.
bool has_poison(const Tensor& layout, std::span<const std::byte> bytes) {
    if (!is_blocked(layout) || !is_dense(layout)) return false;
    if (layout.type == dnnl_f32) return has_poison<uint32_t>(bytes);
    return is_one_of(layout.type, dnnl_bf16, dnnl_f16) && has_poison<uint16_t>(bytes);
}

} // namespace

Arena::Arena(bool is_writable)
    : mapping_(static_cast<std::byte*>(mmap(nullptr, arena_bytes + 2 * guard_bytes, PROT_NONE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    if (mapping_ == MAP_FAILED ||
        mprotect(mapping_ + guard_bytes, arena_bytes, is_writable ? PROT_READ | PROT_WRITE : PROT_READ) != 0)
        throw std::bad_alloc();
}

Arena::~Arena() { munmap(mapping_, arena_bytes + 2 * guard_bytes); }

std::span<std::byte> Arena::against(Guard guard, size_t bytes) const {
    if (bytes > arena_bytes) throw std::runtime_error("a buffer takes " + std::to_string(bytes) + " bytes");
    return {mapping_ + guard_bytes + (guard == Guard::after ? arena_bytes - bytes : 0), bytes};
}

void BlankCall::run(const harness::Descriptor& descriptor, int threads, Guard guard) {
    const ProblemView problem = harness::problem_of(descriptor);
    const dnnl::engine engine = descriptor.get_engine();
    std::unordered_map<int, dnnl::memory> arguments;
    std::vector<std::pair<int, std::span<std::byte>>> results;
    size_t outputs = 0;
    for (const auto& [id, access, tensor] : problem.arguments()) {
        const dnnl::memory::desc desc = harness::argument_desc(descriptor, id);
        const int owner = owner_of_buffer(problem, id);
        const bool is_output = access & plugdnn_write;
        const bool has_indices = !is_output && owner != id && !problem.has_feature(plugdnn_feature_packed);
        // Zero over zero would be more nonzeros than a sparse result has room for.
        const bool divides = id == scales_of(DNNL_ARG_DST);
        if (outputs == outputs_.size()) outputs_.emplace_back(true);
        const std::span bytes = (is_output || has_indices || divides ? outputs_[outputs++] : zeros_)
                                    .against(guard, desc.get_size());
        if (divides && !is_output) std::ranges::fill(bytes, std::byte{0x3f});
        if (has_indices)
            std::ranges::copy(harness::make_indices(problem, id, threads).bytes(), bytes.begin());
        if (owner != id) {
            arguments[owner].set_data_handle(bytes.data(), id - owner);
            continue;
        }
        if (is_output) std::ranges::fill(bytes, access & plugdnn_read ? std::byte{0} : harness::poison);
        if (is_output && id != DNNL_ARG_WORKSPACE) results.emplace_back(id, bytes);
        arguments[id] = {desc, engine, bytes.data()};
    }
    if (const dnnl::memory::desc desc = descriptor.scratchpad_desc(); desc.get_size() > 0) {
        const std::span bytes = scratch_.against(guard, desc.get_size());
        std::ranges::fill(scratch_.against(guard, std::min(bytes.size(), most_poisoned_scratch)),
                          harness::poison);
        arguments[DNNL_ARG_SCRATCHPAD] = {desc, engine, bytes.data()};
    }

    SequentialPool pool(threads, guard == Guard::after);
    dnnl::stream stream = dnnl::threadpool_interop::make_stream(engine, &pool);
    dnnl::primitive(descriptor).execute(stream, arguments);
    stream.wait();
    for (const auto& [id, bytes] : results)
        if (has_poison(problem[id], bytes))
            throw std::runtime_error(harness::argument_name(problem.kind(), id) +
                                     " was not written, or was made from memory that was not");
}

} // namespace plugdnn::sweep

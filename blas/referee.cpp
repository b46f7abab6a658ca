#include "referee.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <optional>

#include "base/hash.hpp"
#include "trial.hpp"

namespace plugdnn::blas {
namespace {

// Whether plugdnn won the trial of each kind, by its hash. It takes no lock, and forgets nothing.
class Verdicts {
public:
    // Where there is no room to keep an answer, it is no.
    std::optional<bool> find(uint64_t hash) const {
        for (size_t step = 0; step < most_steps; ++step) {
            const uint64_t entry = slots_[(hash + step) % capacity].load(std::memory_order_relaxed);
            if (entry == 0) return std::nullopt;
            if (entry >> 1 == tag_of(hash)) return entry & 1;
        }
        return false;
    }

    // Returns the answer that stands, which may be another thread's.
    bool settle(uint64_t hash, bool answer) {
        for (size_t step = 0; step < most_steps; ++step) {
            uint64_t entry = 0;
            if (slots_[(hash + step) % capacity].compare_exchange_strong(entry, tag_of(hash) << 1 | answer))
                return answer;
            if (entry >> 1 == tag_of(hash)) return entry & 1;
        }
        return false;
    }

private:
    static constexpr size_t capacity = 1 << 12, most_steps = 8;
    static uint64_t tag_of(uint64_t hash) { return hash >> 1 | 1; }

    std::array<std::atomic<uint64_t>, capacity> slots_{};
};

constinit Verdicts won_kinds;

// For each small shape, by its hash: nothing yet, a refusal, or the tag of the one shape that was admitted
// there. With a byte for each, the table stays in cache.
constexpr uint8_t unasked = 0, refused = 1;
constinit std::array<std::atomic<uint8_t>, 1 << 16> admissions{};

// A plan takes under 10 microseconds, which a call of this much work gains back at once.
constexpr float self_paying_work = 1 << 24;
// Now and then a shape needs a new kernel too, as the first of a kind always does. That takes over 100.
constexpr float new_shape_work = 1 << 22, new_kind_work = 1 << 24;

// A trial takes a corner of a large product: enough to keep all threads busy, and little beside the call.
GemmCall sample_of(GemmCall call, int threads) {
    constexpr float work_per_thread = 1 << 24, share_of_call = 1.F / 64;
    const float most_work = std::max(work_per_thread * float(threads), share_of_call * work_of(call));
    while (work_of(call) > most_work) {
        Dim& size = call.batch >= 4 * threads            ? call.batch
                    : call.m >= std::max(call.n, call.k) ? call.m
                    : call.n >= call.k                   ? call.n
                                                         : call.k;
        size = ceil_div(size, 2);
    }
    return call;
}

uint64_t hash_of(std::initializer_list<Dim> words) {
    core::Hasher hasher;
    for (const Dim word : words) hasher.add(word);
    return hasher.value();
}

// Calls are of one kind if their samples' sizes round up to the same powers of two.
uint64_t kind_of(const Routine& theirs, const GemmCall& sample, int threads) {
    const auto scale = [](Dim size) -> Dim { return std::bit_width(uint64_t(size - 1)); };
    return hash_of(
        {reinterpret_cast<intptr_t>(theirs.address),
         scale(sample.m) << 24 | scale(sample.n) << 16 | scale(sample.k) << 8 | scale(sample.batch),
         Dim{threads} << 2 | sample.a.transposed << 1 | Dim{sample.b.transposed}});
}

// All that makes a call a problem of its own.
uint64_t shape_of(const GemmCall& call) {
    return hash_of({call.a.type << 2 | call.a.transposed << 1 | Dim{call.b.transposed}, call.m, call.n,
                    call.k, call.batch, call.a.leading, call.b.leading, call.c.leading, call.a.batch_stride,
                    call.b.batch_stride, call.c.batch_stride,
                    Dim{std::bit_cast<int32_t>(call.beta)} * 2 + (call.alpha == 1)});
}

// What a thread may spend on new shapes that are too small to pay for their own plans. It is counted in work
// and not in time, so that a program decides the same in each run.
class Allowance {
public:
    // A call that is passed on earns too, or an allowance that is spent would stay so.
    static constexpr float share_of_served = 1.F / 16, share_of_passed = 1.F / 256;

    void earn(float work) { balance_ = std::min(balance_ + work, most); }

    bool spend(float work) {
        if (work > balance_) return false;
        balance_ -= work;
        return true;
    }

private:
    static constexpr float most = 256 * new_shape_work;
    float balance_ = most;
};

thread_local Allowance allowance;

bool is_admitted(uint64_t shape, float cost) {
    std::atomic<uint8_t>& slot = admissions[shape % admissions.size()];
    const auto tag = uint8_t(shape >> 56 | 0x80);
    if (uint8_t expected = unasked; slot == unasked)
        slot.compare_exchange_strong(expected, allowance.spend(cost) ? tag : refused);
    return slot == tag;
}

bool decide(const Routine& theirs, const GemmCall& call, core::BlasThreads threads) {
    const GemmCall sample = sample_of(call, threads.count);
    const uint64_t kind = kind_of(theirs, sample, threads.count);
    const std::optional<bool> won = won_kinds.find(kind);
    if (won == false) return false;
    const float trial_work = won ? 0 : new_kind_work + usual_trial_runs * work_of(sample);
    if (work_of(call) < self_paying_work && !is_admitted(shape_of(call), new_shape_work + trial_work))
        return false;
    return won ? true : won_kinds.settle(kind, wins_trial(theirs, sample, threads));
}

} // namespace

bool is_ours(const Routine& theirs, const GemmCall& call, core::BlasThreads threads) {
    const bool ours = decide(theirs, call, threads);
    allowance.earn(work_of(call) * (ours ? Allowance::share_of_served : Allowance::share_of_passed));
    return ours;
}

} // namespace plugdnn::blas

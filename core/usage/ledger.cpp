#include "usage/ledger.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace plugdnn::core {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

// Calls that overlap are found by sampling: the clock ticks every 131 us, and each tick goes to one of the
// calls that span it. So threads touch shared memory about once a tick, however many calls they make, and a
// program whose calls never overlap gets its exact time.
constexpr int tick_shift = 17;

uint64_t nanoseconds_of(Ledger::Time time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

uint64_t hash_of(std::string_view text) { return text.empty() ? 0 : std::hash<std::string_view>{}(text); }

std::string text_of(std::span<const char> letters) {
    return {letters.data(), strnlen(letters.data(), letters.size())};
}

// Open addressing. Row 0 is for what finds no room.
Ledger::Entry find_row(std::span<std::atomic<uint64_t>> keys, uint64_t hash, bool may_add) {
    const uint64_t key = hash | 1;
    for (size_t step = 0; step < keys.size(); ++step) {
        const size_t row = (key / 2 + step) & (keys.size() - 1);
        if (row == 0) continue;
        uint64_t found = keys[row].load(relaxed);
        if (found == 0 && !may_add) break;
        if (found == 0 && keys[row].compare_exchange_strong(found, key)) return {row, true};
        if (found == key) return {row, false};
    }
    return {0, false};
}

} // namespace

bool Ledger::take_tick(uint64_t tick) {
    Counter& latest = taken_ticks_[tick % taken_ticks_.size()];
    return latest.load(relaxed) < tick && latest.exchange(tick, relaxed) < tick;
}

void Ledger::add_call(std::string_view implementation, std::string_view kernel, size_t thread, Time start,
                      Time end) {
    const auto [row, is_new] = find_row(account_keys_, hash_of(implementation) + 3 * hash_of(kernel), true);
    Account& account = accounts_[row];
    if (is_new) {
        implementation.copy(account.implementation.data(), account.implementation.size());
        kernel.copy(account.kernel.data(), account.kernel.size());
    }
    const uint64_t from = nanoseconds_of(start);
    const uint64_t to = nanoseconds_of(end);
    if (const uint64_t first = first_start_.load(relaxed); first == 0 || from < first)
        first_start_.store(from, relaxed);

    Share& share = account.shares[thread % account.shares.size()];
    share.calls.fetch_add(1, relaxed);
    share.nanoseconds.fetch_add(to - from, relaxed);
    share.last_end.store(to, relaxed);
    const uint64_t last_tick = to >> tick_shift;
    const uint64_t ticks = last_tick - (from >> tick_shift);
    if (ticks == 0) return;
    uint64_t own = 0;
    for (uint64_t tick = last_tick - ticks + 1; tick <= last_tick; ++tick) own += take_tick(tick);
    share.ticks.fetch_add(ticks, relaxed);
    share.own_ticks.fetch_add(own, relaxed);
}

std::vector<Usage> Ledger::usage() const {
    std::vector<Usage> all;
    for (const Account& account : accounts_) {
        Usage usage{text_of(account.implementation), text_of(account.kernel)};
        double ticks = 0;
        double own_ticks = 0;
        for (const Share& share : account.shares) {
            usage.calls += share.calls;
            usage.seconds += double(share.nanoseconds) / 1e9;
            ticks += double(share.ticks);
            own_ticks += double(share.own_ticks);
        }
        if (ticks > 0) usage.seconds *= own_ticks / ticks;
        if (usage.implementation.empty()) usage.implementation = "others";
        if (usage.calls > 0) all.push_back(std::move(usage));
    }
    std::sort(all.begin(), all.end(), [](const Usage& a, const Usage& b) { return a.seconds > b.seconds; });
    return all;
}

double Ledger::active_seconds() const {
    uint64_t last = first_start_;
    for (const Account& account : accounts_)
        for (const Share& share : account.shares) last = std::max(last, share.last_end.load());
    return double(last - first_start_) / 1e9;
}

Ledger::Entry Ledger::enter_problem(std::string_view problem) {
    const Entry entry = find_row(problem_keys_, hash_of(problem), !is_full());
    if (entry.is_new) ++problem_count_;
    return entry;
}

} // namespace plugdnn::core

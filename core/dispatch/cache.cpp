#include "dispatch/cache.hpp"

#include <pthread.h>

#include <list>
#include <unordered_map>

#include "base/error.hpp"
#include "base/forever.hpp"
#include "dispatch/observer.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

// Entries of up to this size are bounded by their number alone.
constexpr size_t ordinary_bytes = size_t{32} << 10;

// The clock by which entries age.
std::atomic<uint64_t> misses = 0;
std::atomic<size_t> charged_since_audit = 0;

// An entry as a candidate for eviction. The heavy and the long unused go first.
struct Burden {
    double score;
    size_t bytes;
    uint64_t hash;
};

// One part of the cache, with its own lock, so that threads seldom meet.
class alignas(64) Shard {
public:
    RankingRef find(const Request& request, uint64_t hash) {
        const std::lock_guard lock(mutex_);
        const auto found = index_.find(hash);
        if (found == index_.end() || found->second->ranking->request() != request) return nullptr;
        by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
        found->second->last_use = misses.load(std::memory_order_relaxed);
        return found->second->ranking;
    }

    // Where two requests share a hash, the first keeps the place.
    void insert(RankingRef ranking, uint64_t hash) {
        Entries entry{{hash, ++misses, std::move(ranking)}};
        const std::lock_guard lock(mutex_);
        if (index_.try_emplace(hash, entry.begin()).second) by_recency_.splice(by_recency_.begin(), entry);
    }

    void trim(size_t capacity) {
        Entries evicted; // Destroyed after the lock is released, since that calls into plugins.
        const std::lock_guard lock(mutex_);
        while (by_recency_.size() > capacity) {
            index_.erase(by_recency_.back().hash);
            evicted.splice(evicted.end(), by_recency_, std::prev(by_recency_.end()));
        }
    }

    void list_burdens(std::vector<Burden>& burdens) {
        const std::lock_guard lock(mutex_);
        for (const Entry& entry : by_recency_) {
            const size_t kept = entry.ranking->kept_bytes();
            if (kept <= ordinary_bytes) continue;
            const size_t bytes = kept - ordinary_bytes;
            burdens.push_back({double(bytes) * double(misses - entry.last_use + 1), bytes, entry.hash});
        }
    }

    void evict(uint64_t hash) {
        Entries evicted;
        const std::lock_guard lock(mutex_);
        if (const auto found = index_.extract(hash))
            evicted.splice(evicted.end(), by_recency_, found.mapped());
    }

    std::mutex& mutex() { return mutex_; }

private:
    struct Entry {
        uint64_t hash;
        uint64_t last_use;
        RankingRef ranking;
    };
    using Entries = std::list<Entry>;

    std::mutex mutex_;
    Entries by_recency_;
    std::unordered_map<uint64_t, Entries::iterator> index_;
};

constexpr int shard_count = 16;
using Shards = std::array<Shard, shard_count>;

Shards& shards() {
    static auto& all = forever<Shards>();
    return all;
}

// A `Mutex` would do the same for `fork`, but would make every look-up write to one shared counter.
[[gnu::constructor]] void lock_shards_around_fork() {
    const auto lock = [] {
        for (Shard& shard : shards()) shard.mutex().lock();
    };
    const auto unlock = [] {
        for (Shard& shard : shards()) shard.mutex().unlock();
    };
    shards();
    pthread_atfork(lock, unlock, unlock);
    wait_before_other_fork_handlers();
}

size_t shard_capacity() { return ceil_div(settings().cache_capacity, shard_count); }

Shard& shard_of(uint64_t hash) { return shards()[(hash >> 32) % shard_count]; }

// For what entries keep beyond the ordinary. It grows where the application has asked for more entries than
// usual.
size_t byte_budget() {
    constexpr size_t usual_budget = size_t{24} << 20;
    return usual_budget / usual_cache_capacity *
           std::max<int>(settings().cache_capacity, usual_cache_capacity);
}

// It visits every entry, so it waits until enough has been charged to matter.
void audit_bytes() {
    if (charged_since_audit.load(std::memory_order_relaxed) < byte_budget() / 8) return;
    charged_since_audit = 0;
    std::vector<Burden> burdens;
    for (Shard& shard : shards()) shard.list_burdens(burdens);
    size_t total = 0;
    for (const Burden& burden : burdens) total += burden.bytes;
    if (total <= byte_budget()) return;
    std::ranges::sort(burdens, std::greater(), &Burden::score);
    for (auto burden = burdens.begin(); burden != burdens.end() && total > byte_budget(); ++burden) {
        shard_of(burden->hash).evict(burden->hash);
        total -= burden->bytes;
    }
}

RankingRef rank(Request&& request) {
    const dnnl_primitive_kind_t kind = request.problem.kind;
    try {
        auto ranking = std::make_shared<Ranking>(std::move(request));
        ranking->best();
        return ranking;
    } catch (const Error& error) {
        if (const Observer* watcher = current_observer()) watcher->failed_to_describe(kind, error);
        throw;
    }
}

} // namespace

RankingRef ranking_for(Request&& request) {
    const uint64_t hash = request.hash();
    Shard& shard = shard_of(hash);
    if (RankingRef known = shard.find(request, hash)) return known;
    // A cached plan would keep the application's own context alive.
    const bool cacheable = !request.engine->counted && shard_capacity() > 0;
    RankingRef ranking = rank(std::move(request));
    if (cacheable) {
        shard.insert(ranking, hash);
        shard.trim(shard_capacity());
        audit_bytes();
    }
    return ranking;
}

void charge(std::atomic<size_t>& account, size_t bytes) {
    account.fetch_add(bytes, std::memory_order_relaxed);
    charged_since_audit.fetch_add(bytes, std::memory_order_relaxed);
}

void set_cache_capacity(int capacity) {
    require(capacity >= 0, "the cache capacity is negative");
    settings().cache_capacity = capacity;
    for (Shard& shard : shards()) shard.trim(shard_capacity());
}

} // namespace plugdnn::core

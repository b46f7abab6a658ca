#include "dispatch/cache.hpp"

#include <pthread.h>

#include <list>
#include <unordered_map>

#include "base/error.hpp"
#include "base/forever.hpp"
#include "platform/settings.hpp"

namespace plugdnn::core {
namespace {

// One part of the cache, with its own lock, so that threads seldom meet.
class alignas(64) Shard {
public:
    RankingRef find(const Request& request, uint64_t hash) {
        const std::lock_guard lock(mutex_);
        const auto found = index_.find(hash);
        if (found == index_.end() || found->second->ranking->request() != request) return nullptr;
        by_recency_.splice(by_recency_.begin(), by_recency_, found->second);
        return found->second->ranking;
    }

    // Where two requests share a hash, the first keeps the place.
    void insert(RankingRef ranking, uint64_t hash) {
        Entries entry{{hash, std::move(ranking)}};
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

    std::mutex& mutex() { return mutex_; }

private:
    struct Entry {
        uint64_t hash;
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

} // namespace

RankingRef ranking_for(Request&& request) {
    const uint64_t hash = request.hash();
    Shard& shard = shards()[(hash >> 32) % shard_count];
    if (RankingRef known = shard.find(request, hash)) return known;
    // A cached plan would keep the application's own context alive.
    const bool cacheable = !request.engine->counted && shard_capacity() > 0;
    auto ranking = std::make_shared<Ranking>(std::move(request));
    ranking->best();
    if (cacheable) {
        shard.insert(ranking, hash);
        shard.trim(shard_capacity());
    }
    return ranking;
}

void set_cache_capacity(int capacity) {
    require(capacity >= 0, "the cache capacity is negative");
    settings().cache_capacity = capacity;
    for (Shard& shard : shards()) shard.trim(shard_capacity());
}

} // namespace plugdnn::core

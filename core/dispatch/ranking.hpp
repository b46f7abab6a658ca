// The ranked list of one request: the plans of the implementations that accept it, best first.
// It grows as `next_impl` walks it, and every descriptor made from the same request shares it.
#pragma once

#include <map>

#include "base/fork.hpp"
#include "dispatch/plan.hpp"
#include "registry/candidates.hpp"
#include "tuning/tuning.hpp"

namespace plugdnn::core {

class Ranking;
using RankingRef = std::shared_ptr<Ranking>;

// A place in a ranked list.
struct Choice {
    explicit Choice(std::unique_ptr<Plan> accepted) : plan(std::move(accepted)) {}

    const std::unique_ptr<Plan> plan;
    // What queries answer: the plan's problem, with the run-time dimensions that it was asked with.
    const Problem* problem = &plan->problem();
    ProblemView abi = plan->view();
    Desc scratchpad = zero_desc();    // Zero unless the application provides it.
    double seconds = plan->seconds(); // Measured by `plugdnn tune`, or else estimated.
    RankingRef forward;               // Of a backward pass that planned its own.
    size_t position = 0;

    mutable std::atomic<ptrdiff_t> shadow_row = -1; // In the ledger, once a shadow run has seen it.
    mutable std::once_flag identified;
    mutable std::string blob_id;
    mutable Mutex widening;
    mutable std::map<int, RankingRef> for_pools; // By their number of threads.

    struct Deferred {
        explicit Deferred(Problem described) : problem(std::move(described)) {}
        Problem problem;
        AbiProblem abi{problem};
    };
    std::unique_ptr<const Deferred> deferred; // Set if there are run-time dimensions.
};

class Ranking {
public:
    // Fails if the request is invalid. The list may be empty.
    explicit Ranking(Request request);

    const Request& request() const { return request_; }
    // The request's problem, completed.
    const Problem& asked() const { return asked_; }

    // The memory that its plans and kernels keep, roughly.
    size_t kept_bytes() const { return kept_bytes_.load(std::memory_order_relaxed); }

    // Null past the end.
    const Choice* at(size_t position);
    // Fails, with every refusal, if nothing accepts.
    const Choice& best();

    // Asks every candidate afresh. `refusal` is null for one that accepts.
    using Verdict =
        std::function<void(const Implementation& implementation, const char* refusal, double seconds)>;
    void explain(const Verdict& verdict) const;

private:
    Candidates candidates() const;
    std::unique_ptr<Choice> ask(const Implementation& implementation, std::unique_ptr<Plan>& blank,
                                bool wants_reason) const;
    std::unique_ptr<Choice> choice_of(std::unique_ptr<Plan> plan) const;

    const Request request_;
    const Problem asked_;
    const TunedChoice* const tuned_;
    std::atomic<const Choice*> best_ = nullptr;
    std::atomic<size_t> kept_bytes_ = 0;
    Mutex growing_;
    Candidates remaining_;
    std::vector<std::unique_ptr<Choice>> choices_;
};

// The ranked list of the forward pass that goes with a backward problem. With an owner, only that
// plugin is asked.
RankingRef forward_ranking(const Request& backward, const Problem& problem, Plugin* owner);

} // namespace plugdnn::core

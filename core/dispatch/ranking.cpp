#include "dispatch/ranking.hpp"

#include "dispatch/cache.hpp"
#include "dispatch/observer.hpp"
#include "dispatch/weighing.hpp"
#include "platform/log.hpp"
#include "problem/runtime_dims.hpp"
#include "problem/schema.hpp"
#include "text/text.hpp"

namespace plugdnn::core {
namespace {

// The plugin whose private layout or workspace the problem has, if any.
Plugin* owner_of(const Request& request, const Problem& problem) {
    Plugin* owner = request.owner;
    for (const auto& [id, desc] : problem.arguments) {
        if (!is_opaque(desc->tensor)) continue;
        const std::string_view name = desc->tensor.opaque.owner;
        Plugin* plugin = find_plugin(name);
        require_support(plugin != nullptr, "a tensor is in a layout of the plugin ", name,
                        ", which is not installed");
        if (owner && owner != plugin)
            fail(dnnl_unimplemented, "no plugin reads the private data of both ", owner->name(), " and ",
                 name);
        owner = plugin;
    }
    return owner;
}

// Room to align the start of a scratchpad that the application allocates.
constexpr Dim scratchpad_slack = 64;

} // namespace

Ranking::Ranking(Request request)
    : request_(std::move(request)),
      asked_(complete(request_.problem)),
      tuned_(find_tuned(asked_, *request_.engine, request_.threads)),
      remaining_(candidates()) {}

Candidates Ranking::candidates() const {
    std::string_view preferred;
    if (tuned_) preferred = tuned_->implementation;
    if (request_.preferred) preferred = request_.preferred->name;
    const bool is_overridden = asked_.attributes.backends.empty() && request_.default_backends;
    return {Selection::of(is_overridden ? request_.default_backends : asked_.attributes.backends),
            {asked_.kind, request_.engine->runtime(), owner_of(request_, asked_)},
            preferred};
}

std::unique_ptr<Choice> Ranking::ask(const Implementation& implementation, std::unique_ptr<Plan>& blank,
                                     bool wants_reason) const {
    const ForkDelay delay;
    Engine* engine = request_.engine.get();
    RankingRef forward;
    const dnnl_status_t status = guarded([&] {
        const bool offloads = engine->is_cpu() && implementation.plugin->runs_on_device();
        require_support(!offloads || asked_.kind != plugdnn_brgemm, "a ukernel runs on the calling thread");
        if (offloads) engine = &first_engine_of(implementation.plugin->manifest().runtime);
        if (request_.plans_own_forward) {
            forward = forward_ranking(request_, asked_, implementation.plugin);
            const Plan& hint = *forward->best().plan;
            Problem problem = asked_;
            problem.set(DNNL_ARG_WORKSPACE, hint.problem().find(DNNL_ARG_WORKSPACE));
            blank = std::make_unique<Plan>(std::move(problem), request_.threads, hint.workspace_format());
        } else if (!blank) {
            blank = std::make_unique<Plan>(asked_.has_runtime_values() ? with_example_dims(asked_) : asked_,
                                           request_.threads, request_.workspace_format);
        }
    });
    if (status == dnnl_out_of_memory) throw std::bad_alloc();
    if (status != dnnl_success || !blank->offer_to(implementation, *engine, wants_reason)) return nullptr;
    auto choice = choice_of(std::move(blank));
    choice->forward = forward;
    return choice;
}

std::unique_ptr<Choice> Ranking::choice_of(std::unique_ptr<Plan> accepted) const {
    const Plan& plan = *accepted;
    auto choice = std::make_unique<Choice>(std::move(accepted));
    if (tuned_ && tuned_->implementation == plan.implementation().name) choice->seconds = tuned_->seconds;
    if (asked_.has_runtime_values()) {
        choice->deferred = std::make_unique<Choice::Deferred>(with_runtime_dims_of(plan.problem(), asked_));
        choice->problem = &choice->deferred->problem;
        choice->abi = choice->deferred->abi.view();
        choice->seconds = 0;
    } else if (asked_.attributes.scratchpad_mode == dnnl_scratchpad_mode_user && plan.scratch_size() > 0 &&
               &plan.engine() == request_.engine) {
        choice->scratchpad = make_desc(row_major({Dim(plan.scratch_size()) + scratchpad_slack}, dnnl_u8));
    }
    return choice;
}

const Choice* Ranking::at(size_t position) {
    const std::lock_guard lock(growing_);
    const bool logging = logs(plugdnn_log_debug);
    const Observer* watcher = current_observer();
    const bool watched = watcher && watcher->wants_refusals();
    if (position < choices_.size()) return choices_[position].get();
    remaining_.peek(); // So that the loading of a plugin is not weighed.
    const Weighing weighing;
    std::unique_ptr<Plan> blank;
    while (choices_.size() <= position) {
        // Advanced only once the answer is in, so that running out of memory skips nobody.
        const Implementation* implementation = remaining_.peek();
        if (!implementation) return nullptr;
        auto choice = ask(*implementation, blank, logging || watched);
        if (watched && !choice) watcher->refused(asked_, *implementation, last_error());
        if (logging) {
            const std::string verdict = choice ? "accepts" : join("declines (", last_error(), ")");
            log_debug(implementation->name, " ", verdict, ": ", canonical_text(asked_));
        }
        if (choice) {
            choice->plan->charge_to(kept_bytes_);
            choice->position = choices_.size();
            choices_.push_back(std::move(choice));
        }
        remaining_.pop();
    }
    charge(kept_bytes_, weighing.finish());
    return choices_[position].get();
}

const Choice& Ranking::best() {
    if (const Choice* known = best_.load(std::memory_order_acquire)) return *known;
    if (const Choice* first = at(0)) return *(best_ = first);
    std::string refusals;
    explain([&](const Implementation& implementation, const char* refusal, double) {
        refusals += join(refusals.empty() ? "" : "; ", implementation.name, ": ",
                         refusal ? refusal : "changed its answer");
    });
    fail(dnnl_unimplemented, schema_of(asked_.kind).name, ": no implementation accepts the problem (",
         refusals.empty() ? "no selected plugin has one for this engine" : refusals, ")");
}

void Ranking::explain(const Verdict& verdict) const {
    std::unique_ptr<Plan> blank;
    for (Candidates all = candidates(); const Implementation* implementation = all.peek(); all.pop()) {
        const auto choice = ask(*implementation, blank, true);
        const std::string refusal = choice ? "" : last_error();
        verdict(*implementation, choice ? nullptr : refusal.c_str(), choice ? choice->seconds : 0);
    }
}

RankingRef forward_ranking(const Request& backward, const Problem& problem, Plugin* owner) {
    return ranking_for({.problem = forward_of(problem),
                        .engine = backward.engine,
                        .threads = backward.threads,
                        .default_backends = backward.default_backends,
                        .owner = owner});
}

} // namespace plugdnn::core

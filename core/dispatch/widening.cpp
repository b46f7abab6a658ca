#include "dispatch/widening.hpp"

#include "base/error.hpp"
#include "dispatch/cache.hpp"

namespace plugdnn::core {
namespace {

bool stands_in_for(const Plan& wide, const Plan& narrow) {
    const auto same = [](const ProblemArgument& a, const ProblemArgument& b) {
        return a.id == b.id && identical(a.desc, b.desc);
    };
    return &wide.implementation() == &narrow.implementation() &&
           wide.workspace_format() == narrow.workspace_format() &&
           std::ranges::equal(wide.problem().arguments, narrow.problem().arguments, same);
}

RankingRef plan_again(Request request, const Plan& narrow, int threads) {
    request.problem = narrow.problem();
    request.problem.attributes.scratchpad_mode = dnnl_scratchpad_mode_library;
    request.threads = threads;
    request.preferred = &narrow.implementation();
    request.plans_own_forward = false;
    if (request.problem.is_backward()) {
        request.workspace_format = narrow.workspace_format();
    } else {
        request.problem.set(DNNL_ARG_WORKSPACE, nullptr);
    }
    RankingRef wide;
    guarded([&] {
        const RankingRef ranking = ranking_for(std::move(request));
        const Plan& plan = *ranking->best().plan;
        if (!stands_in_for(plan, narrow)) return;
        plan.prepare();
        wide = ranking;
    });
    return wide;
}

} // namespace

RankingRef widened(const Ranking& ranking, const Choice& choice, int threads) {
    const Plan& plan = *choice.plan;
    if (threads <= plan.threads() || ranking.request().threads_are_limited || !plan.engine().is_cpu())
        return nullptr;
    const std::lock_guard lock(choice.widening);
    const auto [place, is_new] = choice.for_pools.try_emplace(threads);
    if (is_new) place->second = plan_again(ranking.request(), plan, threads);
    return place->second;
}

} // namespace plugdnn::core

#include "dispatch/request.hpp"

#include "base/error.hpp"

namespace plugdnn::core {

Request reorder_request(const Desc& from, Engine& from_engine, const Desc& to, Engine& to_engine) {
    const bool crosses = from_engine.is_cpu() != to_engine.is_cpu();
    require_support(crosses || from_engine.shares_memory_with(to_engine),
                    "a reorder cannot go from one device to another");
    Request request{.problem = {dnnl_reorder},
                    .engine = from_engine.is_cpu() ? &to_engine : &from_engine,
                    .source_on_host = crosses && from_engine.is_cpu(),
                    .destination_on_host = crosses && to_engine.is_cpu()};
    request.problem.set(DNNL_ARG_FROM, from);
    request.problem.set(DNNL_ARG_TO, to);
    return request;
}

} // namespace plugdnn::core

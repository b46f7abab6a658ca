// The function table through which plugins reach the core.
#include "base/sized.hpp"
#include "dispatch/primitive.hpp"
#include "platform/log.hpp"
#include "platform/processor.hpp"
#include "platform/profilers.hpp"

struct plugdnn_nested {
    dnnl_primitive_desc desc;
};

namespace plugdnn::core {
namespace {

void parallel(const plugdnn_execution* execution, int32_t workers, void (*task)(void*, int32_t),
              void* context) {
    run_parallel({task, context, workers}, execution->pool);
}

dnnl_status_t plan_nested(const plugdnn_plan* parent, const plugdnn_problem* given, const char* backends,
                          plugdnn_nested** nested, size_t* scratch_size) {
    return guarded([&] {
        const plugdnn_problem problem = copy_sized(given, "a nested problem");
        Request request{.problem = request_from(problem),
                        .engine = reinterpret_cast<const Question*>(parent)->engine,
                        .threads = parent->threads};
        request.problem.attributes.backends = backends && *backends ? backends : "*";
        const PrimitiveDesc desc(ranking_for(std::move(request)));
        const ProblemView theirs(problem);
        require_support(&desc.plan().engine() == &desc.engine(), "a nested primitive cannot be offloaded");
        require(desc.plan().bindings().size() == theirs.arguments().size(),
                "a nested problem must list each of its arguments once");
        // The parent passes data in its own order of arguments.
        for (size_t slot = 0; slot < theirs.arguments().size(); ++slot) {
            const Argument& argument = theirs.arguments()[slot];
            require(argument.id == desc.plan().bindings()[slot].id,
                    "a nested problem must list its arguments by ascending id");
            require(is_any(*argument.tensor) || same_layout(*argument.tensor, desc.problem()[argument.id]),
                    "the scales, zero points and slopes of a nested problem must be dense");
            *argument.tensor = desc.problem()[argument.id];
        }
        *scratch_size = desc.plan().scratch_size();
        *nested = new plugdnn_nested{desc};
    });
}

dnnl_status_t execute_nested(plugdnn_nested* nested, const plugdnn_execution* execution) {
    return guarded([&] {
        nested->desc.plan().prepare();
        nested->desc.plan().run(copy_sized(execution, "a nested execution"));
    });
}

} // namespace

const plugdnn_host& host_services() {
    static const plugdnn_host services{.struct_size = sizeof services,
                                       .abi_major = PLUGDNN_ABI_MAJOR,
                                       .abi_minor = PLUGDNN_ABI_MINOR,
                                       .max_isa = allowed_isa(),
                                       .log = write_log,
                                       .set_reason = set_last_error,
                                       .parallel = parallel,
                                       .plan_nested = plan_nested,
                                       .execute_nested = execute_nested,
                                       .destroy_nested = [](plugdnn_nested* nested) { delete nested; },
                                       .announce_code = announce_code};
    return services;
}

} // namespace plugdnn::core

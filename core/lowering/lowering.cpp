// The implementation that the core adds to a plugin which has matmul and softmax, but no attention.
#include <plugdnn/sdk/planner.hpp>

#include "lowering/attention.hpp"

namespace plugdnn::core {
namespace {

// The queries' own type, where the products can take all of their operands in it.
DataType fastest_type(ProblemView problem) {
    const DataType type = problem[PLUGDNN_ARG_QUERIES].type;
    const bool is_shared = type == problem[PLUGDNN_ARG_KEYS].type && type == problem[PLUGDNN_ARG_VALUES].type;
    return is_shared && bit_width(type) == 16 && !problem.has(PLUGDNN_ARG_STATISTICS) ? type : dnnl_f32;
}

dnnl_status_t plan(void* plugin, plugdnn_plan* answer) {
    const ProblemView problem(*answer->problem);
    const auto plan_in = [&](DataType type) {
        return guarded([&] {
            require_support(problem.all_tensors([](const Tensor& tensor) { return tensor.type != dnnl_f64; }),
                            "it computes in f32, and a tensor is f64");
            Planner(*answer).choose_default_layouts();
            auto steps =
                std::make_unique<Steps>(problem, *static_cast<Plugin*>(plugin),
                                        *reinterpret_cast<Question*>(answer)->engine, answer->threads);
            write_attention(*steps, problem, type);
            answer->scratch_size = steps->scratch_size();
            answer->seconds = steps->seconds();
            answer->state = steps.release();
        });
    };
    const dnnl_status_t status = plan_in(fastest_type(problem));
    return status == dnnl_unimplemented && fastest_type(problem) != dnnl_f32 ? plan_in(dnnl_f32) : status;
}

} // namespace

plugdnn_implementation lowered_attention(Plugin& plugin) {
    return {.struct_size = sizeof(plugdnn_implementation),
            .name = "lowered",
            .kind = plugdnn_attention,
            .features = features::quantization | plugdnn_feature_empty_tensors,
            .context = &plugin,
            .plan = plan,
            .prepare = [](void* steps, const void*,
                          size_t) { return guarded([&] { static_cast<Steps*>(steps)->prepare(); }); },
            .execute =
                [](const void* steps, const plugdnn_execution* execution) {
                    return guarded([&] { static_cast<const Steps*>(steps)->run(*execution); });
                },
            .destroy = [](void* steps) { delete static_cast<Steps*>(steps); }};
}

} // namespace plugdnn::core

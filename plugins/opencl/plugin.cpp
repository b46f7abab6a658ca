// opencl: the gpu engine, and every primitive on any OpenCL 1.2 device.
#include <climits>
#include <plugdnn/sdk/exactness.hpp>
#include <plugdnn/sdk/plugin.hpp>
#include <plugdnn/sdk/random.hpp>

#include "primitives/primitives.hpp"
#include "primitives/randomness.hpp"
#include "runtime/discovery.hpp"
#include "runtime/engine.hpp"
#include "schedule/task_writer.hpp"

namespace plugdnn::opencl {
namespace {

using Writer = std::function<void(Schedule&)>;

// Only a copy, a bare product and a bare binary operation keep an s32 out of the f32 arithmetic.
bool is_inexact(ProblemView problem) {
    const bool is_bare_product = is_sum_of_products(problem) && problem.post_ops().empty() &&
                                 !problem.has(DNNL_ARG_BIAS) && !problem.has(zero_points_of(DNNL_ARG_DST));
    const bool is_bare_binary =
        problem.kind() == dnnl_binary && !problem.has_feature(features::post_ops | features::quantization);
    return products_may_overflow_s32(problem) ||
           (f32_may_round_integers(problem) && !only_copies(problem) && !is_bare_product && !is_bare_binary);
}

bool is_readable(const Argument& argument) {
    return is_supported(argument.tensor->type) ||
           is_one_of(argument.id, DNNL_ARG_ATTR_DROPOUT_SEED, DNNL_ARG_ATTR_DROPOUT_OFFSET);
}

Outcome plan(const Planner& planner, std::optional<Style> style, const Writer& write) {
    if (!std::ranges::all_of(planner.problem().arguments(), is_readable))
        return planner.decline("its kernels compute in f32, and take no 64-bit elements");
    if (is_inexact(planner.problem())) return planner.decline("its integer results would not be exact");
    for (int most_workers = INT_MAX; most_workers > 0;) {
        try {
            Schedule schedule(planner, style, most_workers);
            schedule_random_streams(schedule);
            write(schedule);
            schedule_zero_padding(schedule);
            return schedule.into_kernel();
        } catch (const TooManyWorkers& limit) {
            most_workers = std::min(limit.most, most_workers / 2);
        }
    }
    return planner.decline("the device cannot run its work-groups");
}

Writer with_default_layouts(void (*write)(Schedule&)) {
    return [write](Schedule& schedule) {
        schedule.planner().choose_default_layouts();
        write(schedule);
    };
}

class Catalogue {
public:
    explicit Catalogue(PluginBuilder& plugin) : plugin_(plugin) {
        const std::vector<FoundDevice>& devices = discovery().devices;
        if (!devices.empty() && !has_vector_registers(devices.front().id)) std::swap(styles_[0], styles_[1]);
    }

    // One implementation, in the style of whichever device it is planned for.
    void add(dnnl_primitive_kind_t kind, const std::string& name, const Writer& write,
             std::optional<Style> style = {}) {
        constexpr uint32_t understood = features::post_ops | features::quantization | features::randomness |
                                        plugdnn_feature_empty_tensors;
        plugin_.add(kind, name, understood,
                    [=](const Planner& planner) { return plan(planner, style, write); });
    }

    // Both styles, with the one that suits the engines first.
    void add_styles(dnnl_primitive_kind_t kind, const std::string& name, const char* for_gpus,
                    const Writer& write) {
        for (const Style style : styles_)
            add(kind, name + ':' + (style == Style::vector ? "vector" : for_gpus), write, style);
    }

    void add_products(dnnl_primitive_kind_t kind, void (*write)(Schedule&, Method)) {
        add(kind, "direct", [write](Schedule& schedule) { write(schedule, Method::direct); });
        add_styles(kind, "gemm", "tiled", [write](Schedule& schedule) { write(schedule, Method::blocked); });
    }

    void add_reducing(dnnl_primitive_kind_t kind, void (*write)(Schedule&)) {
        add_styles(kind, "reduce", "workgroup", with_default_layouts(write));
    }

private:
    PluginBuilder& plugin_;
    std::array<Style, 2> styles_{Style::vector, Style::workgroup};
};

void describe(PluginBuilder& plugin) {
    plugin.provide_devices(device_api);
    Catalogue list(plugin);
    list.add(dnnl_binary, "map", with_default_layouts(schedule_binary));
    list.add(dnnl_concat, "map", with_default_layouts(schedule_concat));
    list.add(dnnl_eltwise, "map", with_default_layouts(schedule_eltwise));
    list.add(dnnl_reorder, "map", with_default_layouts(schedule_reorder));
    list.add(dnnl_shuffle, "map", with_default_layouts(schedule_shuffle));
    list.add(dnnl_sum, "map", with_default_layouts(schedule_sum));

    list.add(dnnl_lrn, "window", with_default_layouts(schedule_lrn));
    list.add(dnnl_pooling, "window", with_default_layouts(schedule_pooling));
    list.add(dnnl_resampling, "window", with_default_layouts(schedule_resampling));

    list.add_reducing(dnnl_batch_normalization, schedule_normalization);
    list.add_reducing(dnnl_group_normalization, schedule_normalization);
    list.add_reducing(dnnl_layer_normalization, schedule_normalization);
    list.add_reducing(dnnl_prelu, schedule_prelu);
    list.add_reducing(dnnl_reduction, schedule_reduction);
    list.add_reducing(dnnl_softmax, schedule_softmax);

    list.add_products(dnnl_convolution, schedule_convolution);
    list.add_products(dnnl_deconvolution, schedule_convolution);
    list.add_products(dnnl_inner_product, schedule_matrix_product);
    list.add_products(dnnl_matmul, schedule_matrix_product);
    list.add_styles(dnnl_rnn, "rnn", "tiled", with_default_layouts(schedule_rnn));
    list.add_styles(plugdnn_attention, "flash", "tiled", with_default_layouts(schedule_attention));
}

} // namespace
} // namespace plugdnn::opencl

PLUGDNN_PLUGIN(plugin) { plugdnn::opencl::describe(plugin); }

/* Hands each matmul to cpu_ref as a nested problem, with all of its attributes. */
#include <plugdnn/plugin.h>

static const plugdnn_host* host;

static dnnl_status_t plan(void* context, plugdnn_plan* answer) {
    return host->plan_nested(answer, answer->problem, context, (plugdnn_nested**)&answer->state,
                             &answer->scratch_size);
}

static dnnl_status_t execute(const void* nested, const plugdnn_execution* execution) {
    return host->execute_nested((plugdnn_nested*)nested, execution);
}

static void destroy(void* nested) { host->destroy_nested(nested); }

static const plugdnn_implementation matmul = {
    .struct_size = sizeof matmul,
    .name = "nested",
    .kind = dnnl_matmul,
    .features = plugdnn_feature_sum | plugdnn_feature_eltwise | plugdnn_feature_binary |
                plugdnn_feature_prelu | plugdnn_feature_scales | plugdnn_feature_zero_points,
    .context = "cpu_ref",
    .plan = plan,
    .execute = execute,
    .destroy = destroy};
static const plugdnn_implementation* const ranked[] = {&matmul};
static const plugdnn_plugin description = {sizeof description, PLUGDNN_ABI_MAJOR, PLUGDNN_ABI_MINOR, 1,
                                           ranked};

const plugdnn_plugin* plugdnn_plugin_start(const plugdnn_host* services) {
    host = services;
    return &description;
}

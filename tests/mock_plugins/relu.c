/* A plugin in plain C: ReLU on dense f32. Compile definitions give it the quirks that tests need. */
#include <plugdnn/plugin.h>

static const plugdnn_host* host;

/* With GROWN, every struct has a tail, as it would with a later minor version of the ABI. */
#ifdef GROWN
#define TAIL_SIZE 64
#else
#define TAIL_SIZE 1
#endif
#ifndef ABI_MAJOR
#define ABI_MAJOR PLUGDNN_ABI_MAJOR
#endif
#ifndef SLOPE
#define SLOPE 0.0F
#endif

static dnnl_dim_t element_count(const plugdnn_tensor* tensor) {
    dnnl_dim_t count = 1;
    for (int axis = 0; axis < tensor->rank; ++axis) count *= tensor->dims[axis];
    return count;
}

static int is_row_major_f32(const plugdnn_tensor* tensor) {
    dnnl_dim_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; stride *= tensor->dims[axis--])
        if (tensor->strides[axis] != stride) return 0;
    return tensor->type == dnnl_f32 && tensor->format == dnnl_blocked && tensor->block_count == 0;
}

static dnnl_status_t decline(const char* reason) {
    host->set_reason(reason);
    return dnnl_unimplemented;
}

static dnnl_status_t plan(void* context, plugdnn_plan* answer) {
    const plugdnn_problem* problem = answer->problem;
    if (context) return decline(context);
    if (problem->algorithm != dnnl_eltwise_relu || problem->parameters.alpha != 0 ||
        problem->propagation >= dnnl_backward)
        return decline("only forward ReLU");
    if (!is_row_major_f32(problem->arguments[0].tensor) || !is_row_major_f32(problem->arguments[1].tensor))
        return decline("only row-major f32");
    answer->state = problem->arguments[0].tensor;
    return dnnl_success;
}

static dnnl_status_t execute(const void* state, const plugdnn_execution* execution) {
    const float* source = execution->data[0];
    float* result = execution->data[1];
    const dnnl_dim_t count = element_count(state);
    for (dnnl_dim_t index = 0; index < count; ++index)
        result[index] = source[index] < 0 ? SLOPE * source[index] : source[index];
    return dnnl_success;
}

#define SIZED(type)           \
    struct {                  \
        type known;           \
        char tail[TAIL_SIZE]; \
    }
#define IMPLEMENTATION(name, refusal)                                                                       \
    {                                                                                                       \
        {sizeof(plugdnn_implementation) + TAIL_SIZE - 1, name, dnnl_eltwise, 0, refusal, plan, 0, execute}, \
        {                                                                                                   \
            -1                                                                                              \
        }                                                                                                   \
    }

static const SIZED(plugdnn_implementation) implementations[] = {
    IMPLEMENTATION("picky", "only on <b>Tuesdays</b>"), IMPLEMENTATION("relu:fast", 0),
    IMPLEMENTATION("relu:safe", 0)};
static const plugdnn_implementation* const ranked[] = {&implementations[0].known, &implementations[1].known,
                                                       &implementations[2].known};
static const SIZED(plugdnn_plugin) description = {
    {sizeof(plugdnn_plugin) + TAIL_SIZE - 1, ABI_MAJOR, TAIL_SIZE - 1, 3, ranked}, {-1}};

const plugdnn_plugin* plugdnn_plugin_start(const plugdnn_host* services) {
    host = services;
#ifdef REFUSES_TO_START
    host->set_reason("its licence has expired");
    if (host) return 0;
#endif
    return &description.known;
}

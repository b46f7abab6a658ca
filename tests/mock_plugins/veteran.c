/* A plugin that stays as it was written for ABI 1.0: an f32 matmul with scales, which has its weights
 * converted by a nested reorder, and a softmax. Each struct that it hands to the core is followed by bytes
 * that would be nonsense as newer fields. */
#include <math.h>
#include <plugdnn/plugin.h>
#include <stdlib.h>
#include <string.h>

#define WITH_TAIL(type) \
    struct {            \
        type known;     \
        char tail[256]; \
    }

static const plugdnn_host* host;

typedef struct {
    const plugdnn_problem* problem;
    plugdnn_tensor dense_weights;
    plugdnn_nested* reorder;
    size_t weights_offset; /* In scratch memory, after the reorder's own. */
} state;

static int slot_of(const plugdnn_problem* problem, int id) {
    for (size_t slot = 0; slot < problem->argument_count; ++slot)
        if (problem->arguments[slot].id == id) return (int)slot;
    return -1;
}

static const plugdnn_tensor* tensor_of(const plugdnn_problem* problem, int id) {
    return problem->arguments[slot_of(problem, id)].tensor;
}

static dnnl_dim_t element_count(const plugdnn_tensor* tensor) {
    dnnl_dim_t count = 1;
    for (int axis = 0; axis < tensor->rank; ++axis) count *= tensor->dims[axis];
    return count;
}

static void unravel(dnnl_dim_t position, const plugdnn_tensor* tensor, dnnl_dim_t* index) {
    for (int axis = tensor->rank - 1; axis >= 0; position /= tensor->dims[axis--])
        index[axis] = position % tensor->dims[axis];
}

static dnnl_dim_t offset_of(const plugdnn_tensor* tensor, const dnnl_dim_t* index) {
    dnnl_dim_t offset = 0;
    for (int axis = 0; axis < tensor->rank; ++axis)
        if (tensor->dims[axis] > 1) offset += index[axis] * tensor->strides[axis];
    return offset;
}

static dnnl_status_t decline(const char* reason) {
    host->set_reason(reason);
    return dnnl_unimplemented;
}

static int is_strided_f32(const plugdnn_problem* problem) {
    for (size_t slot = 0; slot < problem->argument_count; ++slot) {
        const plugdnn_tensor* tensor = problem->arguments[slot].tensor;
        if (tensor->format != dnnl_blocked) return 0;
        if (problem->arguments[slot].id == DNNL_ARG_WEIGHTS) continue;
        if (tensor->type != dnnl_f32 || tensor->block_count != 0) return 0;
    }
    return 1;
}

static dnnl_status_t plan_reorder(plugdnn_plan* answer, state* made) {
    plugdnn_tensor weights = *tensor_of(answer->problem, DNNL_ARG_WEIGHTS);
    plugdnn_tensor* dense = &made->dense_weights;
    *dense = (plugdnn_tensor){.rank = weights.rank, .type = dnnl_f32, .format = dnnl_blocked};
    dnnl_dim_t stride = 1;
    for (int axis = dense->rank - 1; axis >= 0; stride *= dense->dims[axis--]) {
        dense->dims[axis] = dense->padded_dims[axis] = weights.dims[axis];
        dense->strides[axis] = stride;
    }
    const plugdnn_argument arguments[] = {{DNNL_ARG_FROM, plugdnn_read, &weights},
                                          {DNNL_ARG_TO, plugdnn_write, dense}};
    WITH_TAIL(plugdnn_problem) problem;
    memset(&problem, 0x7f, sizeof problem);
    problem.known = (plugdnn_problem){.struct_size = sizeof problem.known,
                                      .kind = dnnl_reorder,
                                      .argument_count = 2,
                                      .arguments = arguments};
    size_t scratch_size = 0;
    const dnnl_status_t status =
        host->plan_nested(answer, &problem.known, "*", &made->reorder, &scratch_size);
    made->weights_offset = (scratch_size + 63) / 64 * 64;
    answer->scratch_size = made->weights_offset + (size_t)stride * sizeof(float);
    return status;
}

static dnnl_status_t plan_matmul(void* context, plugdnn_plan* answer) {
    const plugdnn_problem* problem = answer->problem;
    (void)context;
    if (!is_strided_f32(problem)) return decline("only strided f32");
    for (size_t slot = 0; slot < problem->argument_count; ++slot) {
        const plugdnn_argument* argument = &problem->arguments[slot];
        const int is_scale = (argument->id & DNNL_ARG_ATTR_SCALES) != 0;
        if (argument->id == DNNL_ARG_BIAS || argument->id == (DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST) ||
            (is_scale && element_count(argument->tensor) != 1 &&
             (argument->id != (DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS) ||
              argument->tensor->dims[argument->tensor->rank - 2] != 1)))
            return decline("no bias, and only the usual scales");
    }
    state* made = calloc(1, sizeof *made);
    if (!made) return dnnl_out_of_memory;
    made->problem = problem;
    const dnnl_status_t status = plan_reorder(answer, made);
    if (status == dnnl_success) {
        answer->state = made;
    } else {
        free(made);
    }
    return status;
}

static float scale_at(const plugdnn_problem* problem, const plugdnn_execution* execution, int id,
                      const dnnl_dim_t* index) {
    const int slot = slot_of(problem, DNNL_ARG_ATTR_SCALES | id);
    if (slot < 0) return 1;
    return ((const float*)execution->data[slot])[offset_of(problem->arguments[slot].tensor, index)];
}

static dnnl_status_t execute_matmul(const void* planned, const plugdnn_execution* execution) {
    const state* self = planned;
    const plugdnn_problem* problem = self->problem;
    float* weights = (float*)((char*)execution->scratch + self->weights_offset);
    void* const data[] = {execution->data[slot_of(problem, DNNL_ARG_WEIGHTS)], weights};
    WITH_TAIL(plugdnn_execution) step;
    memset(&step, 0x7f, sizeof step);
    step.known = *execution;
    step.known.struct_size = sizeof step.known;
    step.known.data = data;
    const dnnl_status_t status = host->execute_nested(self->reorder, &step.known);
    if (status != dnnl_success) return status;

    const plugdnn_tensor *src = tensor_of(problem, DNNL_ARG_SRC), *dst = tensor_of(problem, DNNL_ARG_DST);
    const float* source = execution->data[slot_of(problem, DNNL_ARG_SRC)];
    float* result = execution->data[slot_of(problem, DNNL_ARG_DST)];
    const int last = dst->rank - 1;
    for (dnnl_dim_t position = 0; position < element_count(dst); ++position) {
        dnnl_dims_t index = {0}, row = {0}, column = {0};
        unravel(position, dst, index);
        unravel(position, dst, row);
        unravel(position, dst, column);
        float sum = 0;
        for (dnnl_dim_t depth = 0; depth < src->dims[last]; ++depth) {
            row[last] = column[last - 1] = depth;
            sum += source[offset_of(src, row)] * weights[offset_of(&self->dense_weights, column)];
        }
        result[offset_of(dst, index)] = sum * scale_at(problem, execution, DNNL_ARG_SRC, index) *
                                        scale_at(problem, execution, DNNL_ARG_WEIGHTS, index);
    }
    return dnnl_success;
}

static void destroy_matmul(void* planned) {
    host->destroy_nested(((state*)planned)->reorder);
    free(planned);
}

static dnnl_status_t plan_softmax(void* context, plugdnn_plan* answer) {
    const plugdnn_problem* problem = answer->problem;
    (void)context;
    if (!is_strided_f32(problem) || problem->algorithm != dnnl_softmax_accurate ||
        problem->propagation >= dnnl_backward)
        return decline("only a forward softmax on strided f32");
    answer->state = (void*)problem;
    return dnnl_success;
}

static dnnl_status_t execute_softmax(const void* planned, const plugdnn_execution* execution) {
    const plugdnn_problem* problem = planned;
    const plugdnn_tensor *src = tensor_of(problem, DNNL_ARG_SRC), *dst = tensor_of(problem, DNNL_ARG_DST);
    const int axis = problem->parameters.axis;
    for (dnnl_dim_t position = 0; position < element_count(dst); ++position) {
        dnnl_dims_t index = {0};
        unravel(position, dst, index);
        if (index[axis] != 0) continue;
        const float* from = (const float*)execution->data[0] + offset_of(src, index);
        float* to = (float*)execution->data[1] + offset_of(dst, index);
        const dnnl_dim_t count = dst->dims[axis], from_step = src->strides[axis],
                         to_step = dst->strides[axis];
        float largest = -INFINITY, total = 0;
        for (dnnl_dim_t place = 0; place < count; ++place) largest = fmaxf(largest, from[place * from_step]);
        for (dnnl_dim_t place = 0; place < count; ++place) total += expf(from[place * from_step] - largest);
        for (dnnl_dim_t place = 0; place < count; ++place)
            to[place * to_step] = expf(from[place * from_step] - largest) / total;
    }
    return dnnl_success;
}

static const plugdnn_implementation matmul = {.struct_size = sizeof matmul,
                                              .name = "loops",
                                              .kind = dnnl_matmul,
                                              .features = plugdnn_feature_scales,
                                              .plan = plan_matmul,
                                              .execute = execute_matmul,
                                              .destroy = destroy_matmul};
static const plugdnn_implementation softmax = {.struct_size = sizeof softmax,
                                               .name = "loops",
                                               .kind = dnnl_softmax,
                                               .plan = plan_softmax,
                                               .execute = execute_softmax};
static const plugdnn_implementation* const ranked[] = {&matmul, &softmax};
static const plugdnn_plugin description = {sizeof description, PLUGDNN_ABI_MAJOR, PLUGDNN_ABI_MINOR, 2,
                                           ranked};

const plugdnn_plugin* plugdnn_plugin_start(const plugdnn_host* services) {
    host = services;
    return &description;
}

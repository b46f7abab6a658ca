#include "stream/formula.hpp"

#include <cmath>

#include "math/binary.hpp"
#include "math/doubles.hpp"
#include "vector/memory.hpp"

namespace plugdnn::jit::stream {

Value combine(dnnl_alg_kind_t algorithm, Value a, Value b) {
    return Formula::apply({.operation = Operation::binary, .algorithm = algorithm}, {a, b});
}

// Absent operands are the constants 0 and 1, which leave no trace in the code.
Value operator+(Value a, Value b) { return a.is(0) ? b : b.is(0) ? a : combine(dnnl_binary_add, a, b); }
Value operator-(Value a, Value b) { return b.is(0) ? a : combine(dnnl_binary_sub, a, b); }
Value operator*(Value a, Value b) { return a.is(1) ? b : b.is(1) ? a : combine(dnnl_binary_mul, a, b); }
Value operator/(Value a, Value b) { return b.is(1) ? a : combine(dnnl_binary_div, a, b); }

Value fma(Value a, Value b, Value c) {
    return a.is(1) || b.is(1) || c.is(0) ? a * b + c : Formula::apply({Operation::fma}, {a, b, c});
}

Value fnma(Value a, Value b, Value c) { return a.is(0) ? c : Formula::apply({Operation::fnma}, {a, b, c}); }
Value if_positive(Value x, Value yes, Value no) {
    return Formula::apply({Operation::if_positive}, {x, yes, no});
}
Value if_nonzero(Value x, Value yes, Value no) {
    return Formula::apply({Operation::if_nonzero}, {x, yes, no});
}
Value exp_decaying(Value x) { return Formula::apply({Operation::exp_decaying}, {x}); }

Value activate(dnnl_alg_kind_t algorithm, Value x, float alpha, float beta) {
    return Formula::apply(
        {.operation = Operation::activation, .algorithm = algorithm, .alpha = alpha, .beta = beta}, {x});
}

Value activation_slope(dnnl_alg_kind_t algorithm, Value x, float alpha, float beta) {
    return Formula::apply(
        {.operation = Operation::slope, .algorithm = algorithm, .alpha = alpha, .beta = beta}, {x});
}

Formula::Formula(ProblemView problem, const Tensor& model, Dim groups)
    : problem_(problem),
      model_(&model),
      group_size_(groups > 0 ? model.dims[1] / groups : 0),
      all_axes_(axes_of(model)),
      precision_(needs_doubles(problem) ? dnnl_f64 : dnnl_f32) {
    constexpr size_t usually_enough = 16;
    slots.reserve(usually_enough);
    stages.reserve(usually_enough / 2);
    nodes_.reserve(usually_enough * 4);
}

Axes Formula::axes_of(const Tensor& tensor, int first_axis) const {
    Axes axes = 0;
    for (int axis = first_axis; axis < first_axis + tensor.rank; ++axis) {
        Dim size = tensor.dims[axis - first_axis];
        if (axis == 1 && group_size_ > 1 && size == model_->dims[1]) {
            axes |= within_group;
            size /= group_size_;
        }
        if (size > 1) axes |= axis_bit(axis);
    }
    return axes;
}

Value Formula::apply(Step step, std::initializer_list<Value> inputs) {
    Formula& formula =
        *std::find_if(inputs.begin(), inputs.end(), [](Value x) { return x.formula_; })->formula_;
    // In both operations that integers have, the operands are the last two inputs.
    const bool is_binary = step.operation == Operation::binary;
    const bool has_integer_form =
        is_binary ? has_s32_form(step.algorithm) : step.operation == Operation::if_nonzero;
    const Value a = inputs.end()[has_integer_form ? -2 : -1], b = inputs.end()[-1];
    const bool exact = has_integer_form && formula.holds_integers(a) && formula.holds_integers(b) &&
                       (!may_overflow(step.algorithm) || (formula.holds_bytes(a) && formula.holds_bytes(b)));
    Node node{.step = step, .integer = exact && !is_comparison(step.algorithm)};
    if (exact && is_binary) node.step.operation = Operation::binary_s32;
    for (size_t place = 0; place < inputs.size(); ++place) {
        const bool stays_integer = exact && place + 2 >= inputs.size();
        const Value x = inputs.begin()[place];
        const int input = stays_integer ? formula.node_of(x) : formula.float_node_of(x);
        node.step.inputs[place] = static_cast<int16_t>(input);
        node.axes |= formula.nodes_[input].axes;
        node.reads |= formula.nodes_[input].reads;
    }
    return formula.add_node(node);
}

// Zero has the same bits as an integer.
bool Formula::holds_integers(Value x) const { return x.formula_ ? nodes_[x.node_].integer : x.is(0); }

bool Formula::holds_bytes(Value integer) const {
    if (!integer.formula_) return true;
    const Step& step = nodes_[integer.node_].step;
    return step.reads() && slots[step.slot].type != dnnl_s32;
}

// A ReLU passes on its input or zero.
bool Formula::holds_bf16(int node) const {
    const Step& step = nodes_[node].step;
    if (step.reads()) return slots[step.slot].type == dnnl_bf16;
    return step.operation == Operation::activation && step.alpha == 0 &&
           is_one_of(step.algorithm, dnnl_eltwise_relu, dnnl_eltwise_relu_use_dst_for_bwd) &&
           holds_bf16(step.inputs[0]);
}

Value Formula::add_node(const Node& node) {
    nodes_.push_back(node);
    return {this, static_cast<int>(nodes_.size()) - 1};
}

int Formula::node_of(Value x) {
    return x.formula_ ? x.node_ : add_node({{.operation = Operation::constant, .alpha = x.constant_}}).node_;
}

int Formula::float_node_of(Value x) {
    const int index = node_of(x);
    const Node& node = nodes_[index];
    if (!node.integer) return index;
    const Step conversion{.operation = Operation::to_f32, .inputs = {static_cast<int16_t>(index), -1, -1}};
    return add_node({conversion, node.axes, node.reads}).node_;
}

int Formula::add_slot(const Slot& slot) {
    const bool is_own_double = slot.type == precision_ && slot.home.row < 0;
    if (!is_own_double && (bit_width(slot.type) < 8 || !is_loadable(slot.type)))
        refusal = "a tensor's type is not f32, bf16, f16, f8, s32, s8 or u8";
    if (slots.size() == most_slots) {
        refusal = "it has more than 64 operands and temporaries";
    } else {
        slots.push_back(slot);
    }
    return static_cast<int>(slots.size()) - 1;
}

int Formula::add_tensor(Slot::Role role, const Tensor& given, Home home, int first_axis) {
    const Tensor& tensor = is_flat_ ? *model_ : given;
    for (int axis = 0; axis < tensor.rank; ++axis) {
        const Dim size = tensor.dims[axis];
        const Dim full = model_->dims[first_axis + axis];
        if (size != 1 && size != full && !(first_axis + axis == 1 && size * group_size_ == full))
            refusal = "an operand comes in groups";
    }
    if (!is_blocked(tensor)) refusal = "a tensor's layout is neither strided nor blocked";
    return add_slot({.role = role,
                     .type = given.type,
                     .axes = axes_of(tensor, first_axis),
                     .tensor = &tensor,
                     .first_axis = first_axis,
                     .home = home});
}

int Formula::add_argument(Slot::Role role, int id, int first_axis) {
    return add_tensor(role, problem_[id], {problem_.slot(id)}, first_axis);
}

Value Formula::read(int slot, Operation operation) {
    const Step step{operation, static_cast<uint8_t>(slot)};
    return add_node({step, slots[slot].axes, slot_bit(slot), operation == Operation::read_s32});
}

Value Formula::input(int id, int first_axis) { return read(add_argument(Slot::Role::input, id, first_axis)); }

Value Formula::input_or(float absent, int id, int first_axis) {
    return problem_.has(id) ? input(id, first_axis) : absent;
}

Value Formula::input_as(DataType type, int id) {
    const int slot = add_argument(Slot::Role::input, id);
    slots[slot].type = type;
    return read(slot);
}

Value Formula::input(const Tensor& tensor, Home home) {
    return read(add_tensor(Slot::Role::input, tensor, home));
}

Value Formula::integer_input(int id) {
    return precision_ == dnnl_f64 ? input(id)
                                  : read(add_argument(Slot::Role::input, id), Operation::read_s32);
}

Value Formula::number(double value) {
    numbers.push_back(float(value));
    const double rest = value - numbers.back();
    const Value rounded = add_node({{Operation::number, static_cast<uint8_t>(numbers.size() - 1)}});
    return precision_ == dnnl_f64 && std::isnormal(float(rest)) ? rounded + number(rest) : rounded;
}

// Leaves come last, so that none waits in registers while another input is computed.
int Formula::emit(int node) {
    const int stage = static_cast<int>(stages.size()) - 1;
    if (nodes_[node].stage == stage) return nodes_[node].index;
    Step step = nodes_[node].step;
    for (const int input : step.inputs)
        if (input >= 0 && nodes_[input].step.inputs[0] >= 0) emit(input);
    for (int16_t& input : step.inputs)
        if (input >= 0) input = static_cast<int16_t>(emit(input));
    if (step.has_slot()) step.type = static_cast<uint8_t>(slots[step.slot].type);
    if (step.reads()) stages.back().reads |= slot_bit(step.slot);
    stages.back().steps.push_back(step);
    nodes_[node].stage = stage;
    nodes_[node].index = static_cast<int>(stages.back().steps.size()) - 1;
    return nodes_[node].index;
}

Stage& Formula::stage_for(Axes axes, Axes sampled, Slots reads) {
    const auto suits = [&](const Stage& stage) {
        return stage.axes == axes && stage.sampled == sampled && !(stage.folds & reads);
    };
    if (std::ssize(stages) == retried_stages || !suits(stages.back()))
        stages.emplace_back(Stage{.axes = axes, .sampled = sampled}).steps.reserve(nodes_.size() + 1);
    return stages.back();
}

// Returns what reads the slot back.
Value Formula::write(int slot, Value x, Axes sampled) {
    if (refusal) return read(slot);
    const Slot& to = slots[slot];
    const int index = is_integer(to.type) ? node_of(x) : float_node_of(x);
    const Node value = nodes_[index];
    Stage& stage = stage_for(value.axes | to.axes, sampled, value.reads);
    stage.writes |= slot_bit(slot);
    Step step{.operation = value.integer ? Operation::write_s32 : Operation::write,
              .slot = static_cast<uint8_t>(slot),
              .fold = to.fold,
              .inputs = {static_cast<int16_t>(index), -1, -1}};
    if (to.type == dnnl_bf16 && holds_bf16(index)) step.operation = Operation::write_bf16;
    if (to.role == Slot::Role::folded) {
        stage.folds |= slot_bit(slot);
        step.operation = Operation::fold;
        const bool is_product =
            value.step.operation == Operation::binary && value.step.algorithm == dnnl_binary_mul;
        if (to.fold == Fold::sum && is_product) step.inputs = value.step.inputs;
    }
    emit(add_node({step}).node_);

    const Value result = read(slot, value.integer ? Operation::read_s32 : Operation::read);
    if (to.role != Slot::Role::folded) { // Within this stage, it is still in registers.
        nodes_.back().stage = nodes_[index].stage;
        nodes_.back().index = nodes_[index].index;
    }
    return result;
}

Value Formula::keep(Value x, Axes more) {
    if (!x.formula_) return x;
    const Node& node = nodes_[x.node_];
    if (node.step.reads() && (more & ~node.axes) == 0) return x;
    return write(add_slot({.role = Slot::Role::kept, .type = precision_, .axes = node.axes | more}), x);
}

Value Formula::keep_in(int id, Value x) { return write(add_argument(Slot::Role::output, id), x); }

Value Formula::fold(Fold fold, Value x, Axes remaining) {
    const Axes axes = nodes_[x.node_].axes;
    if ((axes & ~remaining) == 0) return x;
    const DataType type = fold >= Fold::sum_s32 ? dnnl_s32 : precision_;
    return write(add_slot({Slot::Role::folded, fold, type, axes & remaining}), x);
}

Value Formula::sample_mean(Value x, Axes remaining) {
    const Axes axes = nodes_[x.node_].axes;
    if ((axes & ~remaining) == 0) return x;
    const Value weight = number(0); // The schedule sets it, once it knows the sample's size.
    const Value mean =
        write(add_slot({.role = Slot::Role::folded, .type = precision_, .axes = axes & remaining}),
              x * weight, axes & ~remaining);
    if (!refusal) stages.back().sample_weight = static_cast<int>(numbers.size()) - 1;
    return mean;
}

Value Formula::unit(Axes axes) {
    if (precision_ == dnnl_f64) return number(1);
    unit_slot = add_slot({.role = Slot::Role::kept, .type = precision_, .axes = axes});
    return read(unit_slot);
}

// A second try leaves every unit as it is.
void Formula::retry_with(Value better) {
    if (unit_slot < 0) return;
    const Value present = read(unit_slot);
    write(unit_slot, if_nonzero(present - 1.f, present, better));
    retried_stages = static_cast<int>(stages.size());
}

void Formula::output(int id, Value x, int first_axis) {
    const int row = problem_.slot(id);
    if (row < 0) return;
    const auto used = std::find_if(slots.begin(), slots.end(), [&](const Slot& slot) {
        return slot.role == Slot::Role::output && slot.home.row == row;
    });
    const bool is_new = used == slots.end(); // Unless keep_in() came first.
    write(is_new ? add_argument(Slot::Role::output, id, first_axis) : int(used - slots.begin()), x);
}

void Formula::output(const Tensor& tensor, Home home, Value x) {
    write(add_tensor(Slot::Role::output, tensor, home), x);
}

} // namespace plugdnn::jit::stream

// A streaming primitive's mathematics, free of layouts, types and loops. Softmax is:
//
//     const Value x = formula.input(DNNL_ARG_SRC);
//     const Value e = formula.keep(exp_decaying(x - formula.fold(Fold::peak, x, other_axes)));
//     formula.output(DNNL_ARG_DST, e / formula.fold(Fold::sum, e, other_axes));
//
// A Value stands for a whole tensor, which is broadcast along the axes that it lacks. It is computed anew
// wherever it is used, unless it is kept or folded. Each output, keep and fold joins the stage before it if
// it can, and a stage is one sweep over memory.
#pragma once

#include <bit>
#include <plugdnn/sdk/kernel.hpp>
#include <vector>

#include "reorder/copies.hpp"
#include "stream/sweep.hpp"

namespace plugdnn::jit::stream {

// A set of axes, one bit each. Axes of size one are in no set.
using Axes = uint32_t;
constexpr Axes axis_bit(int axis) { return 1U << axis; }
// With channel groups, axis 1 counts the groups, and this counts the channels within each.
inline constexpr Axes within_group = axis_bit(DNNL_MAX_NDIMS);

template <class Visit>
void for_each_slot(Slots slots, const Visit& visit) {
    for (; slots != 0; slots &= slots - 1) visit(std::countr_zero(slots));
}

struct Slot {
    enum class Role : uint8_t { input, output, kept, folded } role;
    Fold fold = Fold::sum;
    DataType type = dnnl_f32;
    Axes axes = 0;
    // Of an input or output. The tensor's first axis is the formula's `first_axis`.
    const Tensor* tensor = nullptr;
    int first_axis = 0;
    Home home;
};

struct Stage {
    Axes axes = 0;
    Axes sampled = 0;       // It covers only the first part of these.
    int sample_weight = -1; // The number that must be set to one over the size of that part.
    Slots reads = 0, writes = 0, folds = 0;
    std::vector<Step> steps;
};

class Formula;

class Value {
public:
    Value(float constant) : constant_(constant) {}
    bool is(float constant) const { return !formula_ && constant_ == constant; }

private:
    friend Formula;
    Value(Formula* formula, int node) : formula_(formula), node_(node) {}

    Formula* formula_ = nullptr;
    int node_ = -1;
    float constant_ = 0;
};

Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
Value fma(Value a, Value b, Value c);
Value fnma(Value a, Value b, Value c);
Value combine(dnnl_alg_kind_t algorithm, Value a, Value b);
Value if_positive(Value x, Value yes, Value no);
Value if_nonzero(Value x, Value yes, Value no);
Value activate(dnnl_alg_kind_t algorithm, Value x, float alpha = 0, float beta = 0);
Value activation_slope(dnnl_alg_kind_t algorithm, Value x, float alpha, float beta);
Value exp_decaying(Value x);

class Formula {
public:
    // The loops follow the layout of `model`, which has every axis at full size and outlives the planning.
    Formula(ProblemView problem, const Tensor& model, Dim groups = 0);
    Formula(const Formula&) = delete;

    // Takes every argument as a tensor like the model, whatever its own shape.
    void flatten() { is_flat_ = true; }

    ProblemView problem() const { return problem_; }
    // Of its temporaries: f32, or f64 for the integers that need it.
    DataType precision() const { return precision_; }
    void use_doubles() { precision_ = dnnl_f64; } // before any value is made
    const Tensor& model() const { return *model_; }
    Dim group_size() const { return group_size_; } // Zero without groups.
    Axes all_axes() const { return all_axes_; }
    bool covers_all(const Stage& stage) const { return stage.axes == all_axes_ && !stage.sampled; }
    Axes axes_of(const Tensor& tensor, int first_axis = 0) const;

    Value input(int id, int first_axis = 0);
    Value input_or(float absent, int id, int first_axis = 0);
    Value input_as(DataType type, int id);
    Value input(const Tensor& tensor, Home home);
    // In s32 lanes, which stay exact through if_nonzero(), the folds named for them, output(), and a
    // combine() that cannot overflow.
    Value integer_input(int id);
    // Unlike a constant, it does not shape the code.
    Value number(double value);

    // Computes x once, into a temporary with its own axes and `more`.
    Value keep(Value x, Axes more = 0);
    // The same in the memory of an f32 output, which is overwritten later.
    Value keep_in(int id, Value x);
    Value fold(Fold fold, Value x, Axes remaining);
    // The mean of at least the first thirty-second of what fold() would combine.
    Value sample_mean(Value x, Axes remaining);

    // The cure for sums that leave the range of f32. A unit is a factor for each of `axes`, and is one at
    // first.
    Value unit(Axes axes);
    // Wherever `better` is not one, the stages so far run once more with that as the unit. So they must not
    // overwrite what they read.
    void retry_with(Value better);

    // Does nothing if the problem lacks the argument.
    void output(int id, Value x, int first_axis = 0);
    void output(const Tensor& tensor, Home home, Value x);

    // Null, or why no kernel can be made.
    const char* refusal = nullptr;
    std::vector<Slot> slots;
    std::vector<Stage> stages;
    std::vector<float> numbers;
    int unit_slot = -1;
    int retried_stages = 0;

    // What the operators above are made of.
    static Value apply(Step step, std::initializer_list<Value> inputs);

private:
    struct Node {
        Step step; // Its inputs are nodes.
        Axes axes = 0;
        Slots reads = 0;
        bool integer = false;
        int stage = -1, index = -1; // The step that computes it in the latest stage to use it.
    };

    bool holds_integers(Value x) const;
    bool holds_bytes(Value integer) const;
    bool holds_bf16(int node) const;
    Stage& stage_for(Axes axes, Axes sampled, Slots reads);
    Value add_node(const Node& node);
    int node_of(Value x);
    int float_node_of(Value x);
    int add_slot(const Slot& slot);
    int add_tensor(Slot::Role role, const Tensor& given, Home home, int first_axis = 0);
    int add_argument(Slot::Role role, int id, int first_axis = 0);
    Value read(int slot, Operation operation = Operation::read);
    Value write(int slot, Value x, Axes sampled = 0);
    int emit(int node);

    ProblemView problem_;
    const Tensor* model_;
    Dim group_size_;
    Axes all_axes_;
    DataType precision_;
    bool is_flat_ = false;
    std::vector<Node> nodes_;
};

} // namespace plugdnn::jit::stream

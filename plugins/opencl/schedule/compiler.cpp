#include "schedule/compiler.hpp"

#include <bit>
#include <map>

namespace plugdnn::opencl {
namespace {

// A chain of operations stays in the machine's value. Only what is needed again goes to a temporary.
class Compiler {
    using Node = Expression::Node;
    using Kind = Expression::Kind;

public:
    explicit Compiler(const PlaceView& place) : place_(place) {}

    void count_use(const Node& node) {
        if (states_[&node].uses++ > 0 || node.kind != Kind::operation) return;
        count_use(*node.left);
        count_use(*node.right);
    }

    // Call it once all uses are counted.
    void begin() {
        held_ = &Expression::result().node();
        if (states_[held_].uses > 0) keep(*held_);
    }

    // Makes `node` the value, as one of its uses.
    void compute(const Node& node) {
        if (&node == held_ && is_operand(node)) return release(node);
        if (is_operand(node)) {
            emit(op_take, node);
        } else {
            produce(node);
            if (--states_[&node].uses > 0) keep(node);
        }
        held_ = &node;
    }

    void store(const View& target) { code_.push_back(on_tensor(op_store, target)); }

    std::vector<Statement> finish() {
        std::vector<Statement> code;
        for (size_t number = 0; number < code_.size(); ++number)
            if (!is_unread_[number]) code.push_back(code_[number]);
        return code;
    }

private:
    // Where an instruction's operand stands. The machine's value takes the other side.
    enum class Side { left, right };

    struct State {
        int uses = 0;
        int temporary = -1;
        size_t kept_by = 0; // The number of the instruction that wrote the temporary.
    };

    // Whether an instruction can name it.
    bool is_operand(const Node& node) {
        const State& state = states_[&node];
        return node.kind == Kind::constant || state.temporary >= 0 ||
               (node.kind == Kind::tensor && state.uses == 1);
    }

    Statement on_tensor(Operation operation, const View& view) const {
        const auto [form, offsets] = place_(view);
        return {{operation, operand_tensor, false, 0, form}, 0, offsets};
    }

    void produce(const Node& node) {
        if (node.kind == Kind::tensor) return code_.push_back(on_tensor(op_take, node.view));
        const Node& left = *node.left;
        const Node& right = *node.right;
        if (is_operand(left) && &left != &right && (!is_operand(right) || &right == held_)) {
            compute(right);
            return emit(node.operation, left, Side::left);
        }
        ++states_[&left].uses; // Held on to, in case the right side needs the value's register.
        compute(left);
        if (is_operand(right)) {
            emit(node.operation, right);
            return release(left);
        }
        compute(right);
        emit(node.operation, left, Side::left);
    }

    void emit(Operation operation, const Node& operand, Side side = Side::right) {
        const State& state = states_[&operand];
        Statement statement{{operation, operand_constant}, operand.constant};
        if (state.temporary >= 0) {
            statement = {{operation, operand_temporary, false, state.temporary}};
            is_unread_[state.kept_by] = false;
        } else if (operand.kind == Kind::tensor) {
            statement = on_tensor(operation, operand.view);
        }
        statement.instruction.is_swapped = side == Side::left;
        code_.push_back(statement);
        release(operand);
    }

    void keep(const Node& node) {
        State& state = states_[&node];
        state.temporary = std::countr_one(busy_temporaries_);
        if (state.temporary >= temporary_count)
            throw Error(dnnl_unimplemented, "a formula needs too many temporaries");
        busy_temporaries_ |= 1U << state.temporary;
        state.kept_by = code_.size();
        is_unread_[state.kept_by] = true;
        code_.push_back({{op_store, operand_temporary, false, state.temporary}});
    }

    void release(const Node& node) {
        State& state = states_[&node];
        if (--state.uses == 0 && state.temporary >= 0) busy_temporaries_ &= ~(1U << state.temporary);
    }

    const PlaceView& place_;
    std::map<const Node*, State> states_;
    std::map<size_t, bool> is_unread_;
    std::vector<Statement> code_;
    const Node* held_ = nullptr;
    unsigned busy_temporaries_ = 0;
};

// A float would round a large s32, so a plain copy moves its bits as they are.
Store with_exact_copy(const Store& store) {
    const View* source = store.value.view();
    if (!source || source->type != dnnl_s32 || store.target.type != dnnl_s32) return store;
    return {store.target.as_type(dnnl_f32), source->as_type(dnnl_f32)};
}

} // namespace

std::vector<Statement> compile(const Stores& stores, const PlaceView& place) {
    Stores exact;
    Compiler compiler(place);
    for (const Store& store : stores)
        compiler.count_use(exact.emplace_back(with_exact_copy(store)).value.node());
    compiler.begin();
    for (const Store& store : exact) {
        if (bit_width(store.target.type) < 8)
            throw Error(dnnl_unimplemented, "only a reorder writes 4-bit elements");
        compiler.compute(store.value.node());
        compiler.store(store.target);
    }
    return compiler.finish();
}

std::vector<Statement> compile(const Expression& formula, const PlaceView& place) {
    Compiler compiler(place);
    compiler.count_use(formula.node());
    compiler.begin();
    compiler.compute(formula.node());
    return compiler.finish();
}

} // namespace plugdnn::opencl

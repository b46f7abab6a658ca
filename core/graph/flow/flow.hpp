// A partition at known sizes, as values and the nodes that compute them. A node is a view or a problem whose
// tensors have no layouts yet.
//
// Nodes are never changed. A pass builds new ones and lets their values replace old ones, and whatever no
// output depends on is then dead. Asking for a node that exists gives that one.
#pragma once

#include <boost/container/small_vector.hpp>
#include <deque>
#include <plugdnn/sdk/problem.hpp>
#include <unordered_map>
#include <utility>

#include "graph/model/op.hpp"

namespace plugdnn::core::graph {

class Flow;
struct Node;

struct Value {
    Dims dims;
    DataType type;
    Node* producer;
    size_t number; // Its place among the flow's values.
    int uses = 0;  // As the last `Flow::order` counted them.
    Value* replacement = nullptr;

    int rank() const { return dims.rank(); }
    Flow& flow() const;
    bool is_constant() const;
};

enum class Action {
    input,     // `numbers` is {port}.
    literal,   // `contents` has each element.
    index,     // Each element is its position along the axis in `numbers`.
    reshape,   //
    transpose, // `numbers` has, for each axis, the one that it was.
    slice,     // `numbers` is {axis, start, step}.
    broadcast, //
    gather,    // `numbers` is {axis}. The indices, DNNL_ARG_SRC_1, have one axis.
    scatter,   // Likewise. The updates are DNNL_ARG_SRC_2.
    softmax,   // With attention's flags and statistics, which the primitive lacks.
    primitive,
};

struct Operand {
    int id; // DNNL_ARG_...
    Value* value;

    bool operator==(const Operand&) const = default;
};

struct Node {
    Action action = Action::primitive;
    dnnl_primitive_kind_t kind = dnnl_undefined_primitive;
    dnnl_prop_kind_t propagation = dnnl_prop_kind_undef;
    dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
    Parameters parameters{};
    // Scales, zero points and the operands of post-ops are among them, as plugins see them.
    boost::container::small_vector<Operand, 4> inputs;
    std::vector<PostOp> post_ops;
    Dims numbers;
    std::vector<double> contents;
    bool rounds = false;   // The application asked for its result's type, so no post-op may skip that.
    bool constant = false; // Given for an input. Otherwise, whether all of its inputs are.

    // The flow's own.
    boost::container::small_vector<Operand, 1> outputs;
    const Op* origin = nullptr;
    Flow* flow = nullptr;
    size_t depth = 0;
    int visit = 0;

    // Null if absent.
    Value* operator[](int id) const;
    Value* source() const { return inputs.front().value; }
    Value* result() const { return outputs.front().value; }
    // Adds or replaces an input. Null adds none.
    Node& with(int id, Value* value);

    bool is(dnnl_primitive_kind_t forward_kind) const {
        return kind == forward_kind && !is_backward(propagation);
    }
    bool is_product() const { return is(dnnl_matmul) || is(dnnl_convolution) || is(dnnl_deconvolution); }
    // Whether it has no post-ops, scales, zero points or dropout.
    bool is_plain() const;
    // Whether it is this forward eltwise or binary algorithm and no more.
    bool applies(dnnl_alg_kind_t which) const {
        return algorithm == which && !is_backward(propagation) && is_plain();
    }
};

struct Result {
    int id;
    Dims dims;
    DataType type;
};

// What a program takes for granted about scalar inputs: the sum of `factor * input` is `sum`. An execution
// that breaks it runs another program.
struct Assumption {
    struct Term {
        size_t port;
        double factor;
    };
    std::vector<Term> terms;
    double sum = 0;
};

class Flow {
public:
    explicit Flow(unsigned disabled_passes, bool folds_constants)
        : disabled_passes_(disabled_passes), folds_constants_(folds_constants) {}
    Flow(const Flow&) = delete;
    Flow& operator=(const Flow&) = delete;

    std::vector<Value*> outputs;
    std::vector<Assumption> assumptions;
    const Op* origin = nullptr; // What new nodes are put down to.

    bool allows(unsigned pass) const { return (disabled_passes_ & pass) == 0; }
    size_t value_count() const { return values_.size(); }

    const Node& add(Node node, std::span<const Result> results);
    Value* add(Node node, const Dims& dims, DataType type);
    void replace(Value* old, Value* with);

    // The live nodes, each after its inputs, in an order that keeps few values alive at once.
    std::vector<Node*> order();

    // Offers each live node to `rule`, which gives a replacement for its result, or null.
    template <class Rule>
    void rewrite(Rule&& rule) {
        for (Node* node : order()) {
            follow_replacements(*node);
            origin = node->origin;
            on_behalf_of(origin, [&] {
                if (Value* better = rule(std::as_const(*node))) replace(node->result(), better);
            });
        }
    }

private:
    static void follow_replacements(Node& node);
    void derive_facts(Node& node) const;

    unsigned disabled_passes_;
    bool folds_constants_;
    int visits_ = 0;
    std::deque<Node> nodes_;
    std::deque<Value> values_;
    std::unordered_map<uint64_t, Node*> by_hash_;
};

inline Flow& Value::flow() const { return *producer->flow; }
inline bool Value::is_constant() const { return producer->constant; }

} // namespace plugdnn::core::graph

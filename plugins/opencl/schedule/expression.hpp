// A formula over the elements of views, written with ordinary operators. It is computed in f32.
//
// A variable that is used twice is computed, or loaded, once: at its first use.
#pragma once

#include <functional>

#include "runtime/program.hpp"
#include "schedule/view.hpp"

namespace plugdnn::opencl {

class Expression {
public:
    enum class Kind { constant, tensor, result, operation };

    struct Node {
        Kind kind;
        float constant = 0;
        View view;
        Operation operation = op_take;
        std::shared_ptr<const Node> left, right;
    };

    Expression(float constant);
    Expression(View view);
    Expression(Operation operation, const Expression& left, const Expression& right = 0);
    explicit Expression(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

    // What the kernel has computed before it runs the formula: a sum, a product or a window's value.
    static Expression result();

    const Node& node() const { return *node_; }
    bool is(float constant) const { return node_->kind == Kind::constant && node_->constant == constant; }
    // Null unless the formula is just a view.
    const View* view() const { return node_->kind == Kind::tensor ? &node_->view : nullptr; }

private:
    std::shared_ptr<const Node> node_;
};

// Adding 0 and multiplying by 1 cost nothing, so those can stand for arguments that are absent.
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression operator-(const Expression& a);

// Comparisons give 1 or 0.
Expression operator<(const Expression& a, const Expression& b);
Expression operator<=(const Expression& a, const Expression& b);
Expression operator>(const Expression& a, const Expression& b);
Expression operator>=(const Expression& a, const Expression& b);
Expression equal(const Expression& a, const Expression& b);

// Zero where `condition` is, even if `value` is infinite or NaN.
Expression only_if(const Expression& condition, const Expression& value);
Expression where(const Expression& condition, const Expression& then, const Expression& otherwise);

// `max` and `min` keep NaN.
Expression max(const Expression& a, const Expression& b);
Expression min(const Expression& a, const Expression& b);
Expression pow(const Expression& base, float exponent);
Expression square(const Expression& x);
Expression abs(const Expression& x);
Expression sqrt(const Expression& x);
Expression exp(const Expression& x);
Expression log(const Expression& x);
Expression tanh(const Expression& x);

struct Store {
    View target;
    Expression value;
};

// Stores that happen in this order at each index.
using Stores = std::vector<Store>;

using ViewChange = std::function<View(const View&)>;
Expression with_views(const Expression& formula, const ViewChange& change);
Stores with_views(const Stores& stores, const ViewChange& change);
// With `replacement` in place of `Expression::result()`.
Stores with_result(const Stores& stores, const Expression& replacement);

// Targets come before the views that their values read.
std::vector<View> views_of(const Stores& stores);
std::vector<View> views_of(const Expression& formula);

} // namespace plugdnn::opencl

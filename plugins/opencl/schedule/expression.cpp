#include "schedule/expression.hpp"

#include <map>

namespace plugdnn::opencl {
namespace {

// Replaces leaves, and keeps shared parts shared.
class Rewriter {
public:
    explicit Rewriter(std::function<Expression(const Expression&)> replace) : replace_(std::move(replace)) {}

    Expression operator()(const Expression& formula) {
        const Expression::Node& node = formula.node();
        if (const auto found = done_.find(&node); found != done_.end()) return found->second;
        if (node.kind != Expression::Kind::operation)
            return done_.emplace(&node, replace_(formula)).first->second;
        const Expression left = (*this)(Expression(node.left));
        const Expression right = (*this)(Expression(node.right));
        return done_.emplace(&node, Expression(node.operation, left, right)).first->second;
    }

private:
    std::function<Expression(const Expression&)> replace_;
    std::map<const Expression::Node*, Expression> done_;
};

Rewriter view_rewriter(const ViewChange& change) {
    return Rewriter(
        [&change](const Expression& leaf) { return leaf.view() ? Expression(change(*leaf.view())) : leaf; });
}

template <class Source>
std::vector<View> collect_views(const Source& source) {
    std::vector<View> views;
    with_views(source, [&views](const View& view) { return views.emplace_back(view); });
    return views;
}

} // namespace

Expression::Expression(float constant) : node_(std::make_shared<Node>(Node{Kind::constant, constant})) {}

Expression::Expression(View view) : node_(std::make_shared<Node>(Node{Kind::tensor, 0, std::move(view)})) {}

Expression::Expression(Operation operation, const Expression& left, const Expression& right)
    : node_(std::make_shared<Node>(Node{Kind::operation, 0, {}, operation, left.node_, right.node_})) {}

Expression Expression::result() {
    static const Expression& only = *new Expression(std::make_shared<const Node>(Node{Kind::result}));
    return only;
}

Expression operator+(const Expression& a, const Expression& b) {
    return b.is(0) ? a : a.is(0) ? b : Expression(op_add, a, b);
}
Expression operator-(const Expression& a, const Expression& b) {
    return b.is(0) ? a : Expression(op_subtract, a, b);
}
Expression operator*(const Expression& a, const Expression& b) {
    return b.is(1) ? a : a.is(1) ? b : Expression(op_multiply, a, b);
}
Expression operator/(const Expression& a, const Expression& b) {
    return b.is(1) ? a : Expression(op_divide, a, b);
}
Expression operator-(const Expression& a) { return a * -1; }

Expression operator<(const Expression& a, const Expression& b) { return {op_less, a, b}; }
Expression operator<=(const Expression& a, const Expression& b) { return {op_less_or_equal, a, b}; }
Expression operator>(const Expression& a, const Expression& b) { return b < a; }
Expression operator>=(const Expression& a, const Expression& b) { return b <= a; }
Expression equal(const Expression& a, const Expression& b) { return {op_equal, a, b}; }

Expression only_if(const Expression& condition, const Expression& value) {
    return condition.is(1) ? value : Expression(op_only_if, value, condition);
}

Expression where(const Expression& condition, const Expression& then, const Expression& otherwise) {
    return {op_merge, only_if(condition, then), {op_unless, otherwise, condition}};
}

Expression max(const Expression& a, const Expression& b) { return {op_max, a, b}; }
Expression min(const Expression& a, const Expression& b) { return {op_min, a, b}; }
Expression square(const Expression& x) { return x * x; }
Expression abs(const Expression& x) { return {op_abs, x}; }
Expression sqrt(const Expression& x) { return {op_sqrt, x}; }
Expression exp(const Expression& x) { return {op_exp, x}; }
Expression log(const Expression& x) { return {op_log, x}; }
Expression tanh(const Expression& x) { return {op_tanh, x}; }

Expression pow(const Expression& base, float exponent) {
    if (exponent == 1) return base;
    return exponent == 2 ? square(base) : Expression(op_pow, base, exponent);
}

Expression with_views(const Expression& formula, const ViewChange& change) {
    return view_rewriter(change)(formula);
}

Stores with_views(const Stores& stores, const ViewChange& change) {
    Rewriter rewrite = view_rewriter(change);
    Stores changed;
    for (const Store& store : stores) changed.push_back({change(store.target), rewrite(store.value)});
    return changed;
}

Stores with_result(const Stores& stores, const Expression& replacement) {
    Rewriter rewrite([&](const Expression& leaf) {
        return leaf.node().kind == Expression::Kind::result ? replacement : leaf;
    });
    Stores changed;
    for (const Store& store : stores) changed.push_back({store.target, rewrite(store.value)});
    return changed;
}

std::vector<View> views_of(const Stores& stores) { return collect_views(stores); }
std::vector<View> views_of(const Expression& formula) { return collect_views(formula); }

} // namespace plugdnn::opencl

#include "engine/analysis/exclusion.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Collects the constraints that predicates put on the values they test, to detect a contradiction.
class Constraints {
public:
    Constraints(const Graph& graph, const Analysis& analysis) : graph_(graph), analysis_(analysis) {}

    void require(const Condition& condition) {
        const double port = condition.port;
        if (!condition.isOfSwitch() || condition.value.port < 0)
            isOpaque_ = true;
        else if (condition.kind == Condition::Kind::Index)
            narrow({condition.value, {}}, {port, port});
        else
            pending_.emplace_back(condition.value, condition.port == 1);
        while (!pending_.empty()) {
            const auto [predicate, outcome] = pending_.back();
            pending_.pop_back();
            require(predicate, outcome);
        }
    }

    bool canHold() const {
        return !isOpaque_ &&
               std::ranges::none_of(ranges_, [](const auto& entry) { return entry.second.isEmpty(); });
    }

private:
    struct Range {
        double low = -HUGE_VAL;
        double high = HUGE_VAL;
        std::set<double> holes;
        bool isEmpty() const { return low > high || (low == high && holes.contains(low)); }
    };

    /// A value, or the difference of two.
    using Quantity = std::pair<Value, Value>;

    void require(Value predicate, bool outcome) {
        if (!seen_.emplace(predicate, outcome).second)
            return;
        narrow({predicate, {}}, {outcome ? 1.0 : 0.0, outcome ? 1.0 : 0.0});
        const Node& node = graph_.node(predicate.node);
        const bool passesOn = node.is("Identity") || node.is(own::switchNode) || node.is("Not");
        if (const std::optional<double> fixed = scalarOf(predicate)) {
            narrow({predicate, {}}, {*fixed, *fixed});
        } else if (passesOn && node.wire(0)) {
            pending_.emplace_back(*node.wire(0), outcome != node.is("Not"));
        } else if (node.is(outcome ? "And" : "Or")) {
            for (const int port : {0, 1}) {
                if (node.wire(port))
                    pending_.emplace_back(*node.wire(port), outcome);
            }
        } else if (node.is("And") || node.is("Or") || node.is("Xor") || node.is(own::merge) ||
                   node.is(own::bodyInput) || node.hasBody()) {
            isOpaque_ = true;
        } else {
            requireComparison(node, outcome);
        }
    }

    void requireComparison(const Node& node, bool outcome) {
        // What a true result says of A − B: whether it can be negative, zero and positive.
        static const std::map<std::string, std::array<bool, 3>> signs{{"Less", {true, false, false}},
                                                                      {"LessOrEqual", {true, true, false}},
                                                                      {"Equal", {false, true, false}},
                                                                      {"GreaterOrEqual", {false, true, true}},
                                                                      {"Greater", {false, false, true}}};
        const auto found = signs.find(node.op);
        if (found == signs.end() || !node.wire(0) || !node.hasInput(1))
            return;
        std::array<bool, 3> allowed = found->second;
        for (bool& sign : allowed)
            sign = sign == outcome;

        const std::optional<double> bound = scalarAt(node, 1);
        Quantity quantity{*node.wire(0), bound || !node.wire(1) ? Value() : *node.wire(1)};
        if (!bound && !node.wire(1))
            return;
        if (!bound && quantity.second < quantity.first) {
            std::swap(quantity.first, quantity.second);
            std::ranges::reverse(allowed);
        }
        const double pivot = bound.value_or(0);
        const ValueFacts* compared = analysis_.factsOf(*node.wire(0));
        const auto edge = [&](double direction) {
            if (allowed[1])
                return pivot;
            return compared && isInteger(compared->type.element)
                       ? pivot + direction
                       : std::nextafter(pivot, direction * HUGE_VAL);
        };
        narrow(quantity, {allowed[0] ? -HUGE_VAL : edge(1), allowed[2] ? HUGE_VAL : edge(-1)});
        if (!allowed[1])
            ranges_[quantity].holes.insert(pivot);
    }

    static std::optional<double> scalarIn(const Tensor& tensor) {
        if (tensor.size() != 1 || tensor.type().isTable())
            return std::nullopt;
        // Strings are only ever compared for equality, so any number that tells them apart will do.
        return isNumber(tensor.element())
                   ? tensor.at(0)
                   : static_cast<double>(std::hash<std::string_view>()(asText(tensor.serialised())));
    }

    std::optional<double> scalarOf(Value value) const {
        const ValueFacts* facts = analysis_.factsOf(value);
        return facts && facts->constant ? scalarIn(*facts->constant) : std::nullopt;
    }

    std::optional<double> scalarAt(const Node& node, int port) const {
        const Tensor* bound = graph_.boundTensor(node, port);
        return bound ? scalarIn(*bound) : scalarOf(*node.wire(port));
    }

    void narrow(const Quantity& quantity, const Range& allowed) {
        Range& range = ranges_[quantity];
        range.low = std::max(range.low, allowed.low);
        range.high = std::min(range.high, allowed.high);
    }

    const Graph& graph_;
    const Analysis& analysis_;
    std::set<std::pair<Value, bool>> seen_;
    std::vector<std::pair<Value, bool>> pending_;
    std::map<Quantity, Range> ranges_;
    bool isOpaque_ = false;
};

} // namespace

bool canCoincide(const Graph& graph, const Analysis& analysis, const Guard& a, const Guard& b) {
    Constraints constraints(graph, analysis);
    for (const Guard* guard : {&a, &b}) {
        for (const Condition& condition : *guard)
            constraints.require(condition);
    }
    return constraints.canHold();
}

} // namespace ty

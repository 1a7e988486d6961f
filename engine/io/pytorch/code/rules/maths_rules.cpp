// Arithmetic, logic, reductions and casts.

#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/ops/common/settings.h"

#include <algorithm>
#include <numeric>

namespace ty::pytorch {
namespace {

struct PatternRow {
    OperatorName op;
    std::string_view pattern;
};

constexpr auto functionRows = std::to_array<PatternRow>({
    {"Abs", "$0.abs()"},     {"Acos", "$0.acos()"},   {"Acosh", "$0.acosh()"},
    {"Asin", "$0.asin()"},   {"Asinh", "$0.asinh()"}, {"Atan", "$0.atan()"},
    {"Atanh", "$0.atanh()"}, {"BitwiseNot", "~$0"},   {"Ceil", "$0.ceil()"},
    {"Cos", "$0.cos()"},     {"Cosh", "$0.cosh()"},   {"Det", "torch.linalg.det($0)"},
    {"Erf", "$0.erf()"},     {"Exp", "$0.exp()"},     {"Floor", "$0.floor()"},
    {"IsNaN", "$0.isnan()"}, {"Log", "$0.log()"},     {"Neg", "-$0"},
    {"Not", "~$0"},          {"Round", "$0.round()"}, {"Reciprocal", "$0.reciprocal()"},
    {"Sign", "$0.sign()"},   {"Sin", "$0.sin()"},     {"Sinh", "$0.sinh()"},
    {"Sqrt", "$0.sqrt()"},   {"Tan", "$0.tan()"},     {{ownDomain, "StopGradient"}, "$0.detach()"},
});

constexpr auto operatorRows = std::to_array<PatternRow>({
    {"Add", "+"},
    {"Sub", "-"},
    {"Mul", "*"},
    {"And", "&"},
    {"Or", "|"},
    {"Xor", "^"},
    {"BitwiseAnd", "&"},
    {"BitwiseOr", "|"},
    {"BitwiseXor", "^"},
});

struct ComparisonRow {
    OperatorName op;
    std::string_view sign;
    std::string_view mirrored;
    std::string_view method;
};

constexpr auto comparisonRows = std::to_array<ComparisonRow>({
    {"Equal", "==", "==", "eq"},
    {"Greater", ">", "<", "gt"},
    {"GreaterOrEqual", ">=", "<=", "ge"},
    {"Less", "<", ">", "lt"},
    {"LessOrEqual", "<=", ">=", "le"},
});

/// In each pattern, $0 is the input and $1 the keywords for its axes.
constexpr auto reductionRows = std::to_array<PatternRow>({
    {"ReduceMax", "$0.amax(*$1)"},
    {"ReduceMin", "$0.amin(*$1)"},
    {"ReduceSum", "$0.sum(*$1)"},
    {"ReduceMean", "$0.mean(*$1)"},
    {"ReduceProd", "$0.prod(*$1)"},
    {"ReduceL1", "$0.abs().sum(*$1)"},
    {"ReduceL2", "torch.linalg.vector_norm($0, *$1)"},
    {"ReduceSumSquare", "$0.square().sum(*$1)"},
    {"ReduceLogSum", "$0.sum(*$1).log()"},
    {"ReduceLogSumExp", "$0.logsumexp(*$1)"},
});

std::vector<int> allPortsOf(const NodeWriter& writer) {
    std::vector<int> ports;
    for (int port = 0; port < writer.node().inputCount(); ++port) {
        if (writer.has(port))
            ports.push_back(port);
    }
    return ports;
}

void writeComparison(NodeWriter& writer, const ComparisonRow& row) {
    const Exprs sides = writer.operands({0, 1});
    // Linters object to comparing a name with itself, with NaN or with True.
    const bool isOdd = sides[0] == sides[1] || std::ranges::any_of(sides, [](const Expr& side) {
                           return side.text == "torch.nan" || side.text == "True" || side.text == "False";
                       });
    if (isOdd)
        writer.give(py("$0($1)", attributeExpr(writer.tensor(0), std::string(row.method)), sides[1]));
    else if (sides[0].is(Expr::Kind::Literal))
        writer.give(binary(sides[1], std::string(row.mirrored), sides[0]));
    else
        writer.give(binary(sides[0], std::string(row.sign), sides[1]));
}

void writeDiv(NodeWriter& writer) {
    const Exprs sides = writer.operands({0, 1});
    if (isFloat(writer.type(writer.context().has(0) ? 0 : 1).element))
        writer.give(binary(sides[0], "/", sides[1]));
    else
        writer.give(py("$0.div($1, rounding_mode=\"trunc\")", writer.tensor(0), sides[1]));
}

void writePow(NodeWriter& writer) {
    const Exprs sides = writer.operands({0, 1});
    const ElementType base = writer.type(0).element;
    const ElementType exponent = writer.type(1).element;
    if (base == exponent || (isFloat(base) && writer.isNumber(1) && !writer.isNumber(0)))
        writer.give(py("$0.pow($1)", writer.tensor(0), sides[1]));
    else
        writer.give(py("$0.double().pow($1).to($2)", writer.tensor(0), sides[1], dtypeOf(base)));
}

Rule extremeRule(std::string_view ofTensors, std::string_view withNumber) {
    return [=](NodeWriter& writer) {
        Expr result = writer.tensor(0);
        for (int port = 1; port < writer.node().inputCount(); ++port) {
            const bool isBound = writer.isNumber(port) && writer.rank(port) <= writer.rank(0);
            result = isBound ? py(withNumber, result, writer.numberOrTensor(port))
                             : py(ofTensors, result, writer.tensor(port));
        }
        writer.give(result);
    };
}

void writeSum(NodeWriter& writer) {
    const bool isMean = writer.node().is("Mean");
    const std::vector<int> ports = allPortsOf(writer);
    if (ports.size() == 1 && writer.type(ports[0]).isTable()) {
        writer.give(py(isMean ? "sum($0) / len($0)" : "sum($0)", writer.temporary(writer.tensor(ports[0]))));
        return;
    }
    const Exprs terms = writer.operands(ports);
    Expr total = terms.at(0);
    for (const Expr& term : terms | std::views::drop(1))
        total = binary(total, "+", term);
    writer.give(isMean ? py("$0 / $1", total, std::ssize(terms)) : total);
}

void writeWhere(NodeWriter& writer) {
    const Expr condition = writer.tensor(0);
    // Of two numbers PyTorch makes float32.
    const auto addsNoAxes = [&](int port) {
        return writer.isNumber(port) && writer.rank(port) <= writer.rank(0);
    };
    if (writer.context().has(0) && addsNoAxes(1) && addsNoAxes(2) &&
        writer.type(1).element == ElementType::F32) {
        const Expr chosen = writer.numberOrTensor(1);
        writer.give(py("torch.where($0, $1, $2)", condition, chosen, writer.numberOrTensor(2)));
    } else {
        writer.give(py("torch.where($0, *$1)", condition, writer.operands({1, 2})));
    }
}

void writeReduction(NodeWriter& writer, std::string_view pattern) {
    const Node& node = writer.node();
    const NodeContext& context = writer.context();
    const int rank = writer.rank();
    const ElementType element = writer.type().element;
    writer.requireFixed(1);
    const std::set<int> chosen = ops::chosenAxes(context);
    const bool isExtreme = node.is("ReduceMax") || node.is("ReduceMin");
    const bool keepsAxes = context.flag("keepdims");
    Expr result = writer.tensor();
    if (!isFloat(element) && !isExtreme && pattern.find(".sum(*$1)") == std::string_view::npos &&
        !node.is("ReduceProd"))
        fail("PyTorch reduces only floats in this way");
    const auto reduced = [&](const Expr& input, const Expr& axes, bool keeps) {
        return py(pattern, input, py("[dim=$0, keepdim=$1?False,]", axes, keeps));
    };
    const Integers axes = chosen.empty() ? ops::firstAxes(rank) : Integers(chosen.begin(), chosen.end());
    if (axes.empty() || (chosen.empty() && context.flag("noop_with_empty_axes"))) {
        result = reduced(py("$0[None]", result), toExpr(0), false);
    } else if (node.is("ReduceProd")) {
        for (const std::int64_t axis : axes | std::views::reverse)
            result = reduced(result, toExpr(axis), keepsAxes);
    } else if (node.is("ReduceMean") && keepsAxes && rank == 4 && axes == Integers{2, 3} &&
               writer.place().isTraced && writer.isLayerOfItsOwn()) {
        result = py("$0($1)", writer.layer(py("nn.AdaptiveAvgPool2d(1)")), result);
    } else {
        const Expr one = toExpr(axes[0] == rank - 1 ? -1 : axes[0]);
        result = reduced(result, axes.size() == 1 ? one : toExpr(axes), keepsAxes);
    }
    const ElementType summed = node.is("ReduceLogSum") ? ElementType::F32 : ElementType::I64;
    writer.give(inResultType(writer, result, isFloat(element) || isExtreme ? element : summed));
}

/// In the pattern, $0 is the input and $1 the keywords for its axis.
Rule positionRule(std::string_view pattern) {
    return [pattern](NodeWriter& writer) {
        const std::int64_t axis = writer.context().integer("axis");
        const Expr keywords = py("[dim=$0, keepdim=$1?False,]", axis, writer.context().flag("keepdims"));
        if (!writer.context().flag("select_last_index")) {
            writer.give(py(pattern, writer.tensor(), keywords));
            return;
        }
        const Expr input = writer.temporary(writer.tensor());
        writer.give(
            py("$0.shape[$1] - 1 - $2", input, axis, py(pattern, py("$0.flip($1)", input, axis), keywords)));
    };
}

void writeRunningTotal(NodeWriter& writer) {
    const bool isSum = writer.node().is("CumSum");
    const bool isReversed = writer.context().flag("reverse");
    const Expr axis = writer.integers(1).at(0);
    Expr result = py(isReversed ? "$0.flip($1)" : "$0", writer.tensor(), axis);
    if (writer.context().flag("exclusive")) {
        result = writer.temporary(result);
        const Expr start =
            py(isSum ? "torch.zeros_like($0.narrow($1, 0, 1))" : "torch.ones_like($0.narrow($1, 0, 1))",
               result, axis);
        result = py("torch.cat([$2, $0], dim=$1).narrow($1, 0, $0.shape[$1])", result, axis,
                    writer.temporary(start, "start"));
    }
    result = py(isSum ? "$0.cumsum(dim=$1)" : "$0.cumprod(dim=$1)", result, axis);
    const ElementType element = writer.type().element;
    writer.give(inResultType(writer, py(isReversed ? "$0.flip($1)" : "$0", result, axis),
                             isFloat(element) ? element : ElementType::I64));
}

void writeCast(NodeWriter& writer) {
    const ElementType target =
        writer.node().is("Cast") ? ops::elementNamedBy(writer.context(), "to") : writer.type(1).element;
    if (writer.context().has(0) && writer.type().element == target) {
        if (writer.isNumber(0) && writer.rank() == 0)
            writer.giveNumber(writer.numberOrTensor(0));
        else
            writer.give(writer.tensor());
        return;
    }
    static const std::map<ElementType, std::string_view> methods{
        {ElementType::Bool, "$0.bool()"}, {ElementType::I64, "$0.long()"}, {ElementType::F32, "$0.float()"}};
    writer.give(
        py(methods.contains(target) ? methods.at(target) : "$0.to($1)", writer.tensor(), dtypeOf(target)));
}

void writeEinsum(NodeWriter& writer) {
    std::string equation = writer.context().get<std::string>("equation");
    std::erase(equation, ' ');
    Exprs inputs;
    for (const int port : allPortsOf(writer))
        inputs.push_back(writer.tensor(port));
    writer.give(py("torch.einsum($0, *$1)", stringLiteral(equation), inputs));
}

} // namespace

void addMathsRules(Rules& rules) {
    for (const PatternRow& row : functionRows)
        rules[row.op] = patternRule(row.pattern);
    for (const PatternRow& row : operatorRows) {
        rules[row.op] = [&row](NodeWriter& writer) {
            const Exprs sides = writer.operands({0, 1});
            const bool isRedundant = writer.node().is("And") && sides[0] == toExpr(true);
            writer.give(isRedundant ? sides[1] : binary(sides[0], std::string(row.pattern), sides[1]));
        };
    }
    for (const ComparisonRow& row : comparisonRows)
        rules[row.op] = [&row](NodeWriter& writer) { writeComparison(writer, row); };
    for (const PatternRow& row : reductionRows)
        rules[row.op] = [&row](NodeWriter& writer) { writeReduction(writer, row.pattern); };
    rules.insert({
        {"Div", writeDiv},
        {"Pow", writePow},
        {"Max", extremeRule("torch.maximum($0, $1)", "$0.clamp(min=$1)")},
        {"Min", extremeRule("torch.minimum($0, $1)", "$0.clamp(max=$1)")},
        {"Sum", writeSum},
        {"Mean", writeSum},
        {"Where", writeWhere},
        {"ArgMax", positionRule("$0.argmax(*$1)")},
        {"ArgMin", positionRule("$0.argmin(*$1)")},
        {"CumSum", writeRunningTotal},
        {"CumProd", writeRunningTotal},
        {"Cast", writeCast},
        {"CastLike", writeCast},
        {"Einsum", writeEinsum},
    });
    rules["Mod"] = [](NodeWriter& writer) {
        const Expr divisor = writer.operands({0, 1})[1];
        writer.give(py(writer.context().flag("fmod") ? "$0.fmod($1)" : "$0 % $1", writer.tensor(0), divisor));
    };
    rules["IsInf"] = [](NodeWriter& writer) {
        constexpr std::array patterns{"torch.zeros_like($0, dtype=torch.bool)", "$0.isposinf()",
                                      "$0.isneginf()", "$0.isinf()"};
        const NodeContext& context = writer.context();
        writer.give(py(patterns.at((context.flag("detect_positive") ? 1 : 0) +
                                   (context.flag("detect_negative") ? 2 : 0)),
                       writer.tensor()));
    };
}

} // namespace ty::pytorch

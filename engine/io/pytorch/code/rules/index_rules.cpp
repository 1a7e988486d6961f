// Operators that pick or set parts of a tensor.

#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/ops/common/settings.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

/// Exporters write the largest i32 or i64 for "to the end".
constexpr std::int64_t endlessIndex = std::numeric_limits<std::int32_t>::max();

Exprs sliceBounds(NodeWriter& writer, int port, std::string_view attribute) {
    return writer.has(port) ? writer.integers(port)
                            : toExpr(ops::listFrom(writer.context(), port, attribute)).parts;
}

Expr sliceOf(const Expr& start, const Expr& end, std::int64_t step) {
    return {Expr::Kind::Slice,
            {},
            {integerIn(start) == 0 ? Expr() : start,
             integerIn(end).value_or(0) >= endlessIndex ? Expr() : end, step == 1 ? Expr() : toExpr(step)}};
}

/// PyTorch has no negative steps, so the axis is flipped, and the place i becomes −1 − i.
Expr mirroredBound(const Expr& bound) {
    const std::optional<std::int64_t> place = integerIn(bound);
    return place ? toExpr(-1 - *place) : py("-1 - $0", bound);
}

void writeSlice(NodeWriter& writer) {
    writer.requireFixed(3);
    writer.requireFixed(4);
    const Exprs starts = sliceBounds(writer, 1, "starts");
    const Exprs ends = sliceBounds(writer, 2, "ends");
    const Integers listed = ops::listFrom(writer.context(), 3, "axes");
    const Integers steps = writer.has(4) ? ops::integersAt(writer.context(), 4) : Integers(starts.size(), 1);
    const std::vector<int> axes =
        ops::resolveAxes(listed.empty() ? ops::firstAxes(starts.size()) : listed, writer.rank());
    const Expr whole = py("x[:]").parts[1];
    Expr input = writer.tensor();
    Exprs slices(writer.rank(), whole);
    for (std::size_t at = 0; at < axes.size(); ++at) {
        const std::int64_t step = std::clamp(steps.at(at), -endlessIndex, endlessIndex);
        const std::int64_t length = writer.type().shape[axes[at]].size();
        if (step < 0 && length >= 0 && integerIn(starts[at]).value_or(0) < -length)
            fail("PyTorch code cannot step backwards from before the start of an axis");
        input = step < 0 ? py("$0.flip($1)", input, axes[at]) : input;
        slices[axes[at]] = step < 0 ? sliceOf(mirroredBound(starts[at]), mirroredBound(ends[at]), -step)
                                    : sliceOf(starts[at], ends[at], step);
    }
    while (!slices.empty() && slices.back() == whole)
        slices.pop_back();
    if (axes.size() == 1 && !slices.empty())
        writer.give(indexedAlong(input, axes[0], writer.rank(), slices.back()));
    else
        writer.give(py(slices.empty() ? "$0" : "$0[*$1]", input, slices));
}

bool hasNegatives(const Tensor& indices) {
    return std::ranges::any_of(std::views::iota(std::int64_t{0}, indices.size()),
                               [&](std::int64_t at) { return indices.at(at) < 0; });
}

void writeLookUp(NodeWriter& writer, int tablePort, int idsPort) {
    const auto* padding = attributeOf<std::int64_t>(writer.node(), "padding_index");
    const Expr paddingRow = padding ? toExpr(*padding) : Expr();
    const Expr ids = writer.tensor(idsPort);
    if (const Weight* table = writer.weight(tablePort)) {
        const Extents& extents = table->tensor.extents();
        if (const auto layer =
                writer.layerWith(py("nn.Embedding($0, $1, padding_idx=$2)", hinted("vocabulary", extents[0]),
                                    hinted("features", extents[1]), paddingRow),
                                 {{"weight", writer.node().source(tablePort)}})) {
            writer.give(py("$0($1)", *layer, ids));
            return;
        }
    }
    writer.give(
        py("nn.functional.embedding($0, $1, padding_idx=$2)", ids, writer.tensor(tablePort), paddingRow));
}

void writeGather(NodeWriter& writer) {
    const std::int64_t stated = writer.context().integer("axis");
    const int axis = stated >= 0 ? static_cast<int>(stated) : ops::resolveAxis(stated, writer.rank());
    const Tensor* fixed = writer.fixed(1);
    const Weight* table = writer.weight(0);
    const bool pads = writer.node().attributes.contains("padding_index");
    if (axis == 0 && (table || pads) && !writer.fixed(0) && writer.rank() == 2 &&
        isFloat(writer.type().element) &&
        (pads || (!writer.isNumber(1) && !(fixed && hasNegatives(*fixed))))) {
        writeLookUp(writer, 0, 1);
        return;
    }
    if (pads)
        fail("PyTorch has a padding index only for the rows of a matrix");
    constexpr std::int64_t longestList = 8;
    const Expr input = writer.tensor(0);
    Expr index;
    if (writer.isNumber(1) && writer.rank(1) == 0)
        index = writer.numberOrTensor(1);
    else if (fixed && writer.rank(1) == 1 && fixed->size() > 0 && fixed->size() <= longestList)
        index = listOf(writer.integers(1));
    else
        index = writer.tensor(1);
    writer.give(indexedAlong(input, axis, writer.context().has(0) ? writer.rank() : 0, index));
}

/// gather() and scatter() take only int64, and nothing that counts from the end.
Expr positionsAlong(NodeWriter& writer, int axis) {
    const Expr indices =
        py(writer.type(1).element == ElementType::I64 ? "$0" : "$0.long()", writer.tensor(1));
    const Tensor* fixed = writer.fixed(1);
    const bool isFromStart =
        fixed ? !hasNegatives(*fixed)
              : writer.producer(1, "TopK") || writer.producer(1, "ArgMax") || writer.producer(1, "ArgMin");
    return isFromStart ? indices : py("$0 % $1", indices, writer.sizeOf(0, axis));
}

void writeGatherElements(NodeWriter& writer) {
    const int axis = ops::resolveAxis(writer.context().integer("axis"), writer.rank());
    const Expr input = writer.tensor(0);
    writer.give(py("$0.gather($1, $2)", input, axis, positionsAlong(writer, axis)));
}

void writeScatterElements(NodeWriter& writer) {
    const int axis = ops::resolveAxis(writer.context().integer("axis"), writer.rank());
    const std::string& reduction = writer.context().get<std::string>("reduction");
    const std::string_view pattern = reduction == "none"  ? "$0.scatter($1, $2, $3)"
                                     : reduction == "add" ? "$0.scatter_add($1, $2, $3)"
                                                          : "$0.scatter_reduce($1, $2, $3, $4)";
    const Expr input = writer.tensor(0);
    const Expr positions = positionsAlong(writer, axis);
    writer.give(py(pattern, input, axis, positions, writer.tensor(2),
                   stringLiteral(reduction == "mul" ? "prod" : "a" + reduction)));
}

void writeGatherNd(NodeWriter& writer) {
    const std::int64_t batchAxes = writer.context().integer("batch_dims");
    const Expr input = writer.tensor(0);
    const Expr indices = writer.temporary(writer.tensor(1));
    Exprs batches;
    for (int axis = 0; axis < batchAxes; ++axis) {
        Integers shape(writer.rank(1) - 1, 1);
        shape[axis] = -1;
        batches.push_back(writer.temporary(
            py("$0.reshape(*$1)",
               writer.made(py("torch.arange($0)", writer.sizeOf(1, axis)), ElementType::I64), shape),
            "samples"));
    }
    writer.give(py(batches.empty() ? "$0[$2.unbind(-1)]" : "$0[$3]", input, batches, indices,
                   py("(*$0, *$1.unbind(-1))", batches, indices)));
}

void writeScatterNd(NodeWriter& writer) {
    const std::string& reduction = writer.context().get<std::string>("reduction");
    if (reduction != "none" && reduction != "add")
        fail("PyTorch's index_put can only replace or add");
    const Expr input = writer.tensor(0);
    const Expr indices = writer.tensor(1);
    writer.give(py("$0.index_put($1.unbind(-1), $2, accumulate=$3?False)", input, indices, writer.tensor(2),
                   reduction == "add"));
}

void writeTopK(NodeWriter& writer) {
    const NodeContext& context = writer.context();
    const Expr count = hinted("k", writer.has(1) ? writer.integers(1).at(0) : toExpr(context.integer("k")));
    if (writer.context().has(0) && !isFloat(writer.type().element) && writer.node().outputCount() == 2) {
        // Integers are often equal, and topk() does not promise to take the first of those.
        const int axis = ops::resolveAxis(context.integer("axis"), writer.rank());
        const Expr sorted = writer.temporary(
            py("$0.sort(dim=$1, descending=$2, stable=True)", writer.tensor(), axis, context.flag("largest")),
            "ranked");
        writer.give(py("$0.values.narrow($1, 0, $2)", sorted, axis, count));
        writer.give(py("$0.indices.narrow($1, 0, $2)", sorted, axis, count), 1);
        return;
    }
    const Expr call = py("$0.topk($1, dim=$2?-1, largest=$3?True)", writer.tensor(), count,
                         context.integer("axis"), context.flag("largest"));
    if (writer.node().outputCount() == 2)
        writer.giveAll(call);
    else
        writer.give(py("$0.values", call));
}

void writeOneHot(NodeWriter& writer) {
    writer.requireFixed(1);
    const auto depth = static_cast<std::int64_t>(writer.fixed(1)->at(0));
    const Expr indices = writer.temporary(py("$0.long().unsqueeze(-1)", writer.tensor(0)), "index");
    const Expr classes =
        writer.temporary(writer.made(py("torch.arange($0)", depth), ElementType::I64), "classes");
    const Expr values = writer.temporary(writer.tensor(2), "values");
    const Expr isHot =
        writer.temporary(py("($0 == $1) | ($0 == $1 - $2)", indices, classes, depth), "is_hot");
    const std::int64_t axis = writer.context().integer("axis");
    writer.give(
        py(axis == -1 ? "torch.where($0, $1[1], $1[0])" : "torch.where($0, $1[1], $1[0]).movedim(-1, $2)",
           isHot, values, axis));
}

void writeCompress(NodeWriter& writer) {
    const auto* axis = attributeOf<std::int64_t>(writer.node(), "axis");
    const Expr input = py(axis ? "$0" : "$0.flatten()", writer.tensor(0));
    writer.give(py("$0.index_select($1, $2.nonzero()[:, 0])", input, axis ? *axis : 0, writer.tensor(1)));
}

} // namespace

void addIndexRules(Rules& rules) {
    rules.insert({
        {"Slice", writeSlice},
        {"Gather", writeGather},
        {"GatherElements", writeGatherElements},
        {"GatherND", writeGatherNd},
        {"Scatter", writeScatterElements},
        {"ScatterElements", writeScatterElements},
        {"ScatterND", writeScatterNd},
        {"TopK", writeTopK},
        {"OneHot", writeOneHot},
        {"Compress", writeCompress},
        {"NonZero", patternRule("$0.nonzero().T")},
    });
    rules[own::embedding] = [](NodeWriter& writer) { writeLookUp(writer, 1, 0); };
    rules["Trilu"] = [](NodeWriter& writer) {
        writer.give(py(writer.context().flag("upper") ? "$0.triu(diagonal=$1?0)" : "$0.tril(diagonal=$1?0)",
                       writer.tensor(), writer.has(1) ? writer.integers(1).at(0) : Expr()));
    };
}

} // namespace ty::pytorch

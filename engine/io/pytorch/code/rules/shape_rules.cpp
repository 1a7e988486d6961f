// Operators that reshape, join, split or make tensors, and tables, which are lists.

#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ops/common/settings.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

bool keepsShape(const NodeWriter& writer) {
    const ValueFacts* result = writer.translation().analysis.factsOf({writer.node().id, 0});
    return result && writer.context().has(0) && isExact(result->type) && result->type == writer.type();
}

void giveFlattened(NodeWriter& writer) {
    if (writer.isListedLayer())
        writer.give(py("$0($1)", writer.layer(py("nn.Flatten()")), writer.tensor()));
    else
        writer.give(py("$0.flatten(1)", writer.tensor()));
}

void writeFlatten(NodeWriter& writer) {
    const int rank = writer.rank();
    const std::int64_t stated = writer.context().integer("axis");
    const std::int64_t axis = stated < 0 ? stated + rank : stated;
    if (axis == 1 && rank > 1)
        giveFlattened(writer);
    else if (axis == 0 || axis == rank)
        writer.give(py(axis == 0 ? "$0.reshape(1, -1)" : "$0.reshape(-1, 1)", writer.tensor()));
    else
        writer.give(py("$0.flatten($1).flatten(0, $2)", writer.tensor(), axis, axis - 1));
}

void writeReshape(NodeWriter& writer) {
    if (keepsShape(writer)) {
        writer.give(writer.tensor());
        return;
    }
    if (const Node* merge = mergeBeforeTranspose(writer)) {
        writer.give(py("$0.transpose(-2, -1)", NodeWriter(writer.translation(), *merge).tensor()));
        return;
    }
    Exprs sizes = writer.integers(1);
    if (writer.context().has(0) && writer.rank() > 2 && sizes.size() == 2 &&
        writer.type().shape[0].isExact() && writer.resultType().shape[0] == writer.type().shape[0]) {
        giveFlattened(writer);
        return;
    }
    const Expr input = writer.temporary(writer.tensor());
    const Shape elements = writer.context().elements(1);
    for (int axis = 0; axis < std::ssize(sizes) && !writer.context().flag("allowzero"); ++axis) {
        // A zero stands for the input's size, also where a run computes it.
        if (integerIn(sizes[axis]) == 0)
            sizes[axis] = writer.context().has(0) ? writer.sizeOf(0, axis) : py("$0.shape[$1]", input, axis);
        else if (!elements[axis].isExact() && axis < writer.rank())
            sizes[axis] = py("$0 or $1.shape[$2]", sizes[axis], input, axis);
    }
    writer.give(py(sizes.empty() ? "$0.reshape($1)" : "$0.reshape(*$1)", input, sizes));
}

void writeSqueeze(NodeWriter& writer) {
    writer.requireFixed(1);
    Integers axes = ops::listFrom(writer.context(), 1, "axes");
    const bool isListed = !axes.empty();
    if (!isListed && writer.context().flag("keep_batch")) {
        for (int axis = 1; axis < writer.rank(); ++axis)
            axes.push_back(axis);
    }
    const bool isWhole = !isListed && !writer.context().flag("keep_batch");
    writer.give(py("$0.squeeze($1)", writer.tensor(),
                   isWhole            ? Expr()
                   : axes.size() == 1 ? toExpr(axes[0])
                                      : toExpr(axes)));
}

void writeUnsqueeze(NodeWriter& writer) {
    writer.requireFixed(1);
    const Integers listed = ops::listFrom(writer.context(), 1, "axes");
    if (listed.size() == 1) {
        writer.give(py("$0.unsqueeze($1)", writer.tensor(), listed[0]));
        return;
    }
    Exprs indices;
    for (const int axis : ops::resolveAxes(listed, writer.resultType().rank())) {
        indices.resize(std::max<std::size_t>(indices.size(), axis + 1), py("x[:]").parts[1]);
        indices[axis] = nameExpr("None");
    }
    writer.give(py(indices.empty() ? "$0" : "$0[*$1]", writer.tensor(), indices));
}

void writeTranspose(NodeWriter& writer) {
    const auto* stated = attributeOf<Integers>(writer.node(), "perm");
    Integers order = stated && !stated->empty() ? *stated : ops::firstAxes(writer.rank());
    if (!stated || stated->empty())
        std::ranges::reverse(order);
    writer.give(permuted(writer.tensor(), order));
}

/// ONNX also broadcasts the target to the input, and PyTorch does not.
void writeExpand(NodeWriter& writer) {
    if (keepsShape(writer)) {
        writer.give(writer.tensor());
        return;
    }
    const Exprs stated = writer.integers(1);
    const Shape targets = writer.context().elements(1);
    const Shape& input = writer.type().shape;
    Exprs sizes;
    for (std::ptrdiff_t back = std::max(std::ssize(input), std::ssize(targets)); back > 0; --back) {
        const Dim target = back <= std::ssize(targets) ? targets.end()[-back] : Dim(1);
        const Dim own = back <= std::ssize(input) ? input.end()[-back] : Dim(1);
        if (back <= std::ssize(input) &&
            (target == Dim(1) || (own.isExact() && own == target) || own.size() > 1)) {
            sizes.push_back(toExpr(-1));
        } else if (own == Dim(1) || target.isKnown()) {
            sizes.push_back(stated.end()[-back]);
        } else {
            writer.give(py("$0.expand(torch.broadcast_shapes($0.shape, $1))",
                           writer.temporary(writer.tensor()), stated));
            return;
        }
    }
    if (writer.isNumber(0) && input.size() <= stated.size())
        writer.give(
            writer.made(py("torch.full($0, $1)", stated, writer.numberOrTensor(0)), writer.type().element));
    else
        writer.give(py("$0.expand(*$1)", writer.tensor(), sizes));
}

void writeDepthToSpace(NodeWriter& writer) {
    const std::int64_t block = writer.context().integer("blocksize");
    // PyTorch has the channels of a block together, and ONNX by default the blocks of a channel.
    const Expr input = py(writer.context().get<std::string>("mode") == "CRD"
                              ? "$0"
                              : "$0.unflatten(1, ($1, -1)).transpose(1, 2).flatten(1, 2)",
                          writer.tensor(), block * block);
    writer.give(py("$0($1)", writer.layer(py("nn.PixelShuffle($0)", hinted("factor", block))), input));
}

void writeSpaceToDepth(NodeWriter& writer) {
    const std::int64_t block = writer.context().integer("blocksize");
    const Expr shuffled =
        py("$0($1)", writer.layer(py("nn.PixelUnshuffle($0)", hinted("factor", block))), writer.tensor());
    writer.give(py("$0.unflatten(1, (-1, $1)).transpose(1, 2).flatten(1, 2)", shuffled, block * block));
}

void writePad(NodeWriter& writer) {
    const NodeContext& context = writer.context();
    const int rank = writer.rank();
    writer.requireFixed(3);
    const Exprs stated = writer.has(1) ? writer.integers(1) : toExpr(context.get<Integers>("pads")).parts;
    const std::vector<int> axes =
        ops::resolveAxes(writer.has(3) ? ops::integersAt(context, 3) : ops::firstAxes(rank), rank);
    // PyTorch lists the last axis first, each with its start and end.
    Exprs pads(2 * static_cast<std::size_t>(rank), toExpr(0));
    for (std::size_t at = 0; at < axes.size(); ++at) {
        pads[2 * (rank - 1 - axes[at])] = stated.at(at);
        pads[2 * (rank - 1 - axes[at]) + 1] = stated.at(at + axes.size());
    }
    const std::string& mode = context.get<std::string>("mode");
    const int leastAxes = mode == "constant" ? 1 : std::max(rank - 2, 1);
    while (std::ssize(pads) > 2 * leastAxes && integerIn(pads.back()) == 0 && integerIn(pads.end()[-2]) == 0)
        pads.resize(pads.size() - 2);
    if (mode == "constant") {
        writer.requireFixed(2);
        const Expr fill = writer.has(2) ? writer.numberOrTensor(2) : toExpr(context.real("value"));
        writer.give(py("nn.functional.pad($0, $1, value=$2?0.0)", writer.tensor(), pads, fill));
        return;
    }
    if (std::ssize(pads) > 2 * std::min(rank - 1, 3) ||
        std::ranges::any_of(pads, [](const Expr& pad) { return integerIn(pad).value_or(0) < 0; }))
        fail("in the mode {}, PyTorch only adds to the last three axes, and never to the first", mode);
    writer.give(py("nn.functional.pad($0, $1, mode=$2)", writer.tensor(), pads,
                   stringLiteral(mode == "edge"   ? "replicate"
                                 : mode == "wrap" ? "circular"
                                                  : mode)));
}

Exprs inputTensorsOf(NodeWriter& writer) {
    Exprs inputs;
    for (int port = 0; port < writer.node().inputCount(); ++port) {
        if (writer.has(port))
            inputs.push_back(writer.tensor(port));
    }
    return inputs;
}

void writeConcat(NodeWriter& writer) {
    const Exprs inputs = inputTensorsOf(writer);
    const std::int64_t axis = writer.context().integer("axis");
    if (inputs.size() > 1)
        writer.give(py("torch.cat($0, dim=$1?0)", listOf(inputs), axis));
    else
        writer.give(writer.type().isTable() ? py("torch.cat($0, dim=$1?0)", inputs[0], axis) : inputs[0]);
}

void writeSplit(NodeWriter& writer) {
    const std::int64_t axis = writer.context().integer("axis");
    const auto* stated = attributeOf<Integers>(writer.node(), "split");
    const Expr input = writer.tensor();
    if (writer.has(1) || stated)
        writer.giveAll(py("$0.split($1, dim=$2?0)", input,
                          listOf(writer.has(1) ? writer.integers(1) : toExpr(*stated).parts), axis));
    else
        writer.giveAll(py("$0.chunk($1, dim=$2?0)", input, writer.node().outputCount(), axis));
}

void writeShape(NodeWriter& writer) {
    const auto* end = attributeOf<std::int64_t>(writer.node(), "end");
    const std::int64_t start = writer.context().integer("start");
    const Translation& translation = writer.translation();
    const ValueFacts* result = translation.analysis.factsOf({writer.node().id, 0});
    // Its readers take such sizes from the analysis, and its input may be one that a layer has absorbed.
    if (result && writer.context().has(0) && std::ranges::all_of(writer.type().shape, [&](const Dim& size) {
            return translation.canExpress(size);
        })) {
        writer.giveNumber({});
        return;
    }
    writer.give(
        writer.made(py(start == 0 && !end ? "torch.tensor($0.shape)" : "torch.tensor($0.shape[$1:$2])",
                       writer.tensor(), start, end ? toExpr(*end) : Expr()),
                    ElementType::I64));
}

void writeFill(NodeWriter& writer) {
    const auto* stated = attributeOf<Tensor>(writer.node(), "value");
    const Tensor fill = stated ? *stated : Tensor();
    const std::string_view pattern = fill.at(0) == 0   ? "torch.zeros($0)"
                                     : fill.at(0) == 1 ? "torch.ones($0)"
                                                       : "torch.full($0, $1)";
    writer.give(writer.made(py(pattern, writer.integers(0), elementLiteral(fill, 0)), fill.element()));
}

void writeRange(NodeWriter& writer) {
    Exprs bounds;
    for (const int port : {0, 1, 2})
        bounds.push_back(py(writer.isNumber(port) ? "$0" : "$0.item()", writer.numberOrTensor(port)));
    if (writer.isFilledWith(2, 1))
        bounds.pop_back();
    if (bounds.size() == 2 && writer.isFilledWith(0, 0))
        bounds.erase(bounds.begin());
    writer.give(writer.made(py("torch.arange(*$0)", bounds), writer.type(0).element));
}

void writeRandom(NodeWriter& writer) {
    const NodeContext& context = writer.context();
    const bool isUniform = writer.node().op.starts_with("RandomUniform");
    const ElementType element = writer.resultType().element;
    const Expr shape =
        writer.has(0) ? py("$0.shape", writer.tensor()) : toExpr(toExtents(writer.resultType().shape));
    const float scale = isUniform ? context.real("high") - context.real("low") : context.real("scale");
    const float shift = context.real(isUniform ? "low" : "mean");
    Expr result = writer.made(py(isUniform ? "torch.rand($0)" : "torch.randn($0)", shape), element);
    result = scale == 1 ? result : py("$0 * $1", result, scale);
    writer.give(shift == 0 ? result : py("$0 + $1", result, shift));
}

void writeTableSplit(NodeWriter& writer) {
    const std::int64_t axis = writer.context().integer("axis");
    const Expr input = writer.tensor();
    if (!writer.has(1)) {
        writer.give(
            py(writer.context().flag("keepdims") ? "list($0.split(1, dim=$1))" : "list($0.unbind($1))", input,
               axis));
        return;
    }
    const Exprs lengths = writer.integers(1);
    writer.give(
        py("list($0.split($1, dim=$2))", input, writer.rank(1) == 0 ? lengths[0] : listOf(lengths), axis));
}

/// A table is a value, so it is copied and never changed in place.
void writeTableEdit(NodeWriter& writer) {
    const bool inserts = writer.node().is("SequenceInsert");
    const int positionPort = inserts ? 2 : 1;
    const Expr table = writer.temporary(writer.tensor());
    const Expr entry = inserts ? writer.tensor(1) : Expr();
    if (!writer.has(positionPort))
        writer.give(py(inserts ? "[*$0, $1]" : "$0[:-1]", table, entry));
    else
        writer.give(py(inserts ? "[*$0[:$2], $1, *$0[$2:]]" : "[*$0[:$2], *$0[$2:][1:]]", table, entry,
                       writer.integers(positionPort).at(0)));
}

} // namespace

void addShapeRules(Rules& rules) {
    rules.insert({
        {"Flatten", writeFlatten},
        {"Reshape", writeReshape},
        {"Squeeze", writeSqueeze},
        {"Unsqueeze", writeUnsqueeze},
        {"Transpose", writeTranspose},
        {"Expand", writeExpand},
        {"DepthToSpace", writeDepthToSpace},
        {"SpaceToDepth", writeSpaceToDepth},
        {"Pad", writePad},
        {"Concat", writeConcat},
        {"Split", writeSplit},
        {"Shape", writeShape},
        {"ConstantOfShape", writeFill},
        {"Range", writeRange},
        {"RandomUniform", writeRandom},
        {"RandomUniformLike", writeRandom},
        {"RandomNormal", writeRandom},
        {"RandomNormalLike", writeRandom},
        {"SplitToSequence", writeTableSplit},
        {"SequenceInsert", writeTableEdit},
        {"SequenceErase", writeTableEdit},
        {"SequenceEmpty", patternRule("[]")},
    });
    rules["Size"] = [](NodeWriter& writer) { writer.giveNumber(py("$0.numel()", writer.tensor())); };
    rules["Tile"] = [](NodeWriter& writer) {
        writer.give(py("$0.repeat($1)", writer.tensor(), writer.integers(1)));
    };
    rules["Constant"] = [](NodeWriter& writer) {
        writer.give(writer.constantTensor(evaluate(writer.context()).at(0), {}));
    };
    rules["SequenceConstruct"] = [](NodeWriter& writer) { writer.give(listOf(inputTensorsOf(writer))); };
    rules["SequenceLength"] = [](NodeWriter& writer) { writer.giveNumber(py("len($0)", writer.tensor())); };
    rules["SequenceAt"] = [](NodeWriter& writer) {
        writer.give(py("$0[$1]", writer.temporary(writer.tensor()), writer.numberOrTensor(1)));
    };
    rules["ConcatFromSequence"] = [](NodeWriter& writer) {
        writer.give(
            py(writer.context().flag("new_axis") ? "torch.stack($0, dim=$1?0)" : "torch.cat($0, dim=$1?0)",
               writer.tensor(), writer.context().integer("axis")));
    };
}

} // namespace ty::pytorch

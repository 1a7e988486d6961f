// Joining tensors along an axis, and splitting one into a table.

#include "engine/ops/common/moves.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <numeric>

namespace ty::ops {
namespace {

bool stacks(const NodeContext& context) {
    return context.definition().attribute("new_axis") != nullptr && context.flag("new_axis");
}

int joinedAxis(const NodeContext& context, const Part& first) {
    return resolveAxis(context.integer("axis"), first.type.rank() + (stacks(context) ? 1 : 0));
}

/// Stacking is concatenation along a new axis of size 1.
Shape shapeToJoin(const NodeContext& context, const Part& part, int axis) {
    Shape shape = part.type.shape;
    if (stacks(context))
        shape.insert(shape.begin() + std::min(axis, part.type.rank()), 1);
    return shape;
}

void linkJoin(ChannelLinks& links) {
    const int joined = axisOf(links.context());
    std::int64_t offset = 0;
    for (int port = 0; port < links.context().node().inputCount(); ++port) {
        if (!links.context().has(port))
            continue;
        const ChannelRange piece = links.input(port, joined);
        links.tieAxes(port, 0, [&](int axis) { return axis != joined; });
        links.tie(piece, links.output(0, joined).part(offset, piece.count));
        offset += piece.count;
    }
}

Types inferJoin(const NodeContext& context) {
    const std::vector<Part> parts = tensorsOf(context);
    const int joined = joinedAxis(context, parts[0]);
    TensorType result{parts[0].type.element, shapeToJoin(context, parts[0], joined)};
    for (const Part& part : parts | std::views::drop(1)) {
        const Shape next = shapeToJoin(context, part, joined);
        bool fits = next.size() == result.shape.size();
        for (int axis = 0; fits && axis < result.rank(); ++axis) {
            Dim& dim = result.shape[axis];
            if (axis == joined)
                dim = dim + next[axis];
            else if (dim.conflictsWith(next[axis]))
                fits = false;
            else if (next[axis].isKnown() || !dim.isExact())
                dim = next[axis];
        }
        if (!fits)
            failAt(part.port, "{} and {} must agree on every axis{}", toString(parts[0].type.shape),
                   toString(part.type.shape), stacks(context) ? "" : std::format(" but {}", joined));
    }
    return {result};
}

Moves joinMoves(const NodeContext& context) {
    const std::vector<Part> parts = tensorsOf(context);
    const int axis = joinedAxis(context, parts[0]);
    const AxisSplit whole = splitAtAxis(context.outputExtents(), axis);
    const std::size_t sliceBytes = whole.inner * bytesOf(parts[0].type.element);
    Moves moves;
    std::size_t start = 0;
    for (const Part& part : parts) {
        const std::size_t bytes = shapeToJoin(context, part, axis)[axis].size() * sliceBytes;
        moves.push_back(
            {part.port, part.offset, start, bytes, whole.outer, bytes, whole.length * sliceBytes});
        start += bytes;
    }
    return moves;
}

int splitAxis(const NodeContext& context) {
    if (context.type(0).isTable())
        failAt(0, "it is a table already");
    return axisOf(context);
}

/// The length of each piece along the axis.
Integers pieceLengths(const NodeContext& context) {
    const std::int64_t length = context.shape(0)[splitAxis(context)].size();
    Integers stated{1};
    if (context.has(1)) {
        requireIndices(context, 1);
        stated.resize(context.constant(1)->size());
        for (std::int64_t at = 0; at < std::ssize(stated); ++at)
            stated[at] = loadIndex(context.element(1), context.constant(1)->bytes().data(), at);
    }
    const bool isList = context.has(1) && context.type(1).rank() > 0;
    const auto isOutOfRange = [&](std::int64_t piece) {
        return isList ? piece < 0 || piece > length : piece < 1;
    };
    if (std::ranges::any_of(stated, isOutOfRange) ||
        (isList && std::reduce(stated.begin(), stated.end()) != length))
        failAt(1, "an axis of {} cannot be split into pieces of {}", length, formatAttribute(stated));
    if (isList)
        return stated;
    if (length / stated[0] > maxTableEntries)
        fail("it would give {} entries; the limit is {}", length / stated[0], maxTableEntries);
    Integers pieces(length / stated[0], stated[0]);
    if (length % stated[0] != 0)
        pieces.push_back(length % stated[0]);
    return pieces;
}

Types inferSplit(const NodeContext& context) {
    const int axis = splitAxis(context);
    Types entries;
    for (const std::int64_t length : pieceLengths(context)) {
        Shape& shape = entries.emplace_back(context.type(0)).shape;
        shape[axis] = length;
        if (!context.has(1) && !context.flag("keepdims"))
            shape.erase(shape.begin() + axis);
    }
    return {tableType(std::move(entries))};
}

Moves splitMoves(const NodeContext& context) {
    const AxisSplit whole = splitAtAxis(context.extents(0), splitAxis(context));
    const std::size_t sliceBytes = whole.inner * bytesOf(context.element());
    const std::vector<std::size_t> offsets = entryOffsets(context.outputTypes()[0]);
    Moves moves;
    std::size_t start = 0;
    for (const std::int64_t length : pieceLengths(context)) {
        const std::size_t bytes = length * sliceBytes;
        moves.push_back(
            {0, start, offsets[moves.size()], bytes, whole.outer, whole.length * sliceBytes, bytes});
        start += bytes;
    }
    return moves;
}

std::string summariseAxis(const NodeContext& context) {
    return std::format("axis {}", context.integer("axis"));
}

} // namespace

void addConcat(Registry& registry) {
    registry.add(moving({.type = "Concat",
                         .traits = {.isShapeArithmetic = true, .int8 = Int8Rule::Requantises},
                         .title = "Concat",
                         .namePrefix = "concat",
                         .category = Category::Combine,
                         .aliases = {"cat", "concatenate", "JoinTable"},
                         .help = "Joins any number of tensors along one axis, or the entries of one table.",
                         .inputs = {{.name = "inputs", .variadic = true}},
                         .attributes = {startingAs(
                             1, {.name = "axis",
                                 .label = "Axis",
                                 .help = "Counted from 0, or from the end if negative; 1 joins channels."})},
                         .infer = inferJoin,
                         .channels = linkJoin,
                         .summary = summariseAxis},
                        joinMoves));
    registry.add(moving(
        {.type = "SplitToSequence",
         .title = "Split to table",
         .namePrefix = "split",
         .category = Category::Tables,
         .aliases = {"SplitTable", "toSeq", "unbind", "rows"},
         .help = "Splits a tensor along an axis: a matrix into rows, or a row into elements.",
         .inputs = {{"X"}, {.name = "lengths", .kind = PortKind::Setting, .optional = true}},
         .attributes = {integerAttribute("axis", "Axis", 0, "Counted from 0; 0 gives a matrix's rows."),
                        startingAs(std::int64_t{0},
                                   flagAttribute("keepdims", "Keep axis", true,
                                                 "Without lengths, the axis stays, with size 1."))},
         .infer = inferSplit,
         .dependsOnRun =
             [](const NodeContext& context) { return !context.shape(0)[splitAxis(context)].isKnown(); },
         .summary = summariseAxis},
        splitMoves));
    registry.add(moving(
        {.type = "ConcatFromSequence",
         .title = "Stack table",
         .namePrefix = "stack",
         .category = Category::Tables,
         .aliases = {"toArray2D", "stack"},
         .help = "Makes one tensor of a table's entries, which undoes Split to table.",
         .inputs = {{"table"}},
         .attributes =
             {startingAs(std::int64_t{0}, {.name = "axis", .label = "Axis", .help = "Counted from 0."}),
              startingAs(
                  1, flagAttribute(
                         "new_axis", "New axis", false,
                         "Stacks them along a new axis, rather than join them along one that they have."))},
         .infer =
             [](const NodeContext& context) {
                 entriesAt(context, 0);
                 return inferJoin(context);
             },
         .summary = summariseAxis,
         .stepKind = "concat"},
        joinMoves));
}

} // namespace ty::ops

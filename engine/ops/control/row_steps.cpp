// The internal operators that divideRows() turns a Switch and a Merge into. The executor runs RouteRows and
// JoinRows itself, since they set and read its flags.

#include "engine/analysis/rows.h"
#include "engine/ir/routing.h"
#include "engine/kernels/row_copies.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

Types inferRouteRows(const NodeContext& context) {
    Types lists;
    for (const Dim& count : context.get<Shape>("counts"))
        lists.push_back({ElementType::I64, {count}});
    return lists;
}

RowAxes rowAxesIn(const NodeContext& context) {
    return {static_cast<int>(context.integer("first")), static_cast<int>(context.integer("axes"))};
}

Types inferTakeRows(const NodeContext& context) {
    if (!fitsRows(context.shape(0), rowAxesIn(context), context.shape(rowSpacePort)))
        fail("the predicate is {}, but a value that it must divide is {}",
             toString(context.shape(rowSpacePort)), toString(context.shape(0)));
    return {{context.element(),
             shapeOfRows(context.shape(0), rowAxesIn(context), context.shape(rowListPort)[0])}};
}

/// Finds the row of the data that a position in the predicate stands for.
class RowLocator {
public:
    explicit RowLocator(const NodeContext& context) : rows_(context.extents(rowListPort)[0]) {
        const auto [first, count] = rowAxesIn(context);
        const Extents data = context.extents(0);
        const Extents space = context.extents(rowSpacePort);
        const Extents dataStrides = rowMajorStrides(data);
        const Extents spaceStrides = rowMajorStrides(space);
        width_ = elementCount(std::span(data).subspan(count));
        for (int axis = 0; axis < count; ++axis) {
            if (data[axis] > 1)
                axes_.push_back({spaceStrides[first + axis], data[axis], dataStrides[axis]});
        }
    }

    std::int64_t rows() const { return rows_; }
    std::int64_t width() const { return width_; }

    /// In elements.
    std::int64_t offsetOf(std::int64_t position) const {
        std::int64_t offset = 0;
        for (const Axis& axis : axes_)
            offset += position / axis.spaceStride % axis.size * axis.dataStride;
        return offset;
    }

private:
    struct Axis {
        std::int64_t spaceStride;
        std::int64_t size;
        std::int64_t dataStride;
    };

    std::int64_t rows_;
    std::int64_t width_ = 0;
    std::vector<Axis> axes_;
};

Kernel takeRowsKernel(const NodeContext& context) {
    return [rows = RowLocator(context), bytes = bytesOf(context.element())](const KernelBuffers& buffers) {
        const std::size_t rowBytes = rows.width() * bytes;
        kernels::forEachRow(rows.rows(), rowBytes, [&](std::int64_t row) {
            std::copy_n(buffers.inputs[0] + rows.offsetOf(buffers.in<std::int64_t>(rowListPort)[row]) * bytes,
                        rowBytes, buffers.outputs[0] + row * rowBytes);
        });
    };
}

/// It adds, since a row that is broadcast or chosen twice is taken more than once.
template <class T>
BackwardKernel takeRowsBackward(const NodeContext& context) {
    return [rows = RowLocator(context)](const BackwardBuffers& buffers) {
        for (std::int64_t row = 0; row < rows.rows(); ++row) {
            T* total = buffers.gradient<T>() + rows.offsetOf(buffers.in<std::int64_t>(rowListPort)[row]);
            const T* part = buffers.gradOutput<T>() + row * rows.width();
#pragma omp simd
            for (std::int64_t at = 0; at < rows.width(); ++at)
                total[at] += part[at];
        }
    };
}

/// A part that is dead may have no type.
Types inferJoinRows(const NodeContext& context) {
    std::optional<TensorType> joined;
    for (int port = 0; port < context.node().inputCount(); port += portsOfRowPart) {
        if (!context.has(port) || !context.has(port + rowSpacePort))
            continue;
        const TensorType type{context.element(port),
                              shapeWhenJoined(context.shape(port), context.shape(port + rowSpacePort),
                                              static_cast<int>(context.integer("axes")))};
        if (joined && (!haveSameForm(*joined, type) ||
                       !std::ranges::equal(joined->shape, type.shape, std::not_fn(&Dim::conflictsWith))))
            fail("one branch's rows make {}, but another's make {}", toString(*joined), toString(type));
        if (joined)
            forgetDifferences(*joined, type);
        else
            joined = type;
    }
    if (!joined)
        fail("no branch has any rows");
    return {*joined};
}

void differentiateJoinRows(GradientBuilder& builder) {
    const NodeContext& context = builder.context();
    for (const int port : builder.wantedPorts()) {
        if (port % portsOfRowPart != 0)
            continue;
        builder.give(port, [&] {
            const Value taken =
                builder.addNode("TakeRows",
                                {builder.gradOutputIfLive(port), builder.input(port + rowListPort),
                                 builder.input(port + rowSpacePort)},
                                {{"axes", context.integer("axes")}});
            const bool isRepeated = context.has(port) && isOneRow(context.shape(port));
            return builder.shapedLike(isRepeated ? "SumLike" : "ReshapeLike", taken, port);
        });
    }
}

Kernel rowShareKernel(const NodeContext& context) {
    const Extents space = context.extents(rowSpacePort);
    const double share = static_cast<double>(context.extents(rowListPort)[0]) /
                         static_cast<double>(elementCount(std::span(space).first(context.integer("axes"))));
    return onFloats(context.element(),
                    [share](const FloatBuffers& buffers) { buffers.out().set(0, buffers.in(0)[0] * share); });
}

} // namespace

void addRowSteps(Registry& registry) {
    const std::vector<InputPort> rowPart{
        {"data"}, {"list", PortKind::Predicate}, {"predicate", PortKind::Predicate}};
    const AttributeSpec axes = integerAttribute("axes", "", 1, {});

    // Lists the positions in the predicate that choose each port. It has a Switch's inputs.
    registry.add({
        .type = "RouteRows",
        .domain = std::string(ownDomain),
        .title = "Switch",
        .inputs = {{"data"}, {"predicate", PortKind::Predicate}, optionalPort({"weights"})},
        .outputs = {{.name = "list", .variadic = true}},
        .attributes = {{.name = "counts", .kind = AttributeKind::Dimensions}, {.name = "ports"}},
        .takes = anyValue,
        .infer = inferRouteRows,
        .unreadPorts = {0, switchWeightsPort},
        .isInternal = true,
    });

    // Stacks the listed rows of its data.
    registry.add({
        .type = "TakeRows",
        .domain = std::string(ownDomain),
        .traits = {.readsOnlySelectedElements = true},
        .title = "Switch",
        .inputs = rowPart,
        .attributes = {integerAttribute("first", "", 0, {}), axes},
        .takes = {.strings = true, .halves = true},
        .infer = inferTakeRows,
        .kernel = takeRowsKernel,
        .unreadPorts = {rowSpacePort},
        .gradient = byKernel({.inputs = {rowListPort}}),
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return takeRowsBackward<T>(context); }),
        .stepKind = "take_rows",
        .isInternal = true,
    });

    // Puts each part's rows in the listed places, or adds them there.
    registry.add({
        .type = "JoinRows",
        .domain = std::string(ownDomain),
        .title = "Merge",
        .inputs = {{.name = "inputs", .optional = true, .variadic = true}},
        .attributes = {axes, flagAttribute("sums", "", false, {})},
        .takes = {.strings = true, .halves = true},
        .infer = inferJoinRows,
        .gradient = differentiateJoinRows,
        .stepKind = "merge",
        .isInternal = true,
    });

    // Multiplies a number by the share of the rows that the list holds.
    registry.add({
        .type = "ScaleByRowShare",
        .domain = std::string(ownDomain),
        .title = "Loss",
        .inputs = rowPart,
        .attributes = {axes},
        .infer = [](const NodeContext& context) { return Types{context.type(0)}; },
        .kernel = rowShareKernel,
        .unreadPorts = {rowListPort, rowSpacePort},
        .gradient =
            [](GradientBuilder& builder) {
                builder.give(0, [&] {
                    return builder.addNode(
                        "ScaleByRowShare",
                        {builder.gradOutput(), builder.input(rowListPort), builder.input(rowSpacePort)},
                        builder.context().node().attributes);
                });
            },
        .stepKind = "loss",
        .isInternal = true,
    });
}

} // namespace ty::ops

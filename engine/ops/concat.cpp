#include "engine/ops/families.h"
#include "engine/ops/rules.h"

#include <algorithm>

namespace ty::ops {
namespace {

int concatAxis(const NodeContext& context) {
    return resolveAxis(context.integer("axis"), context.type(0).rank());
}

Types inferConcat(const NodeContext& context) {
    requireOneElementType(context);
    const int joined = concatAxis(context);
    TensorType result = context.type(0);
    for (int port = 1; port < context.node().inputCount(); ++port) {
        const Shape& next = context.shape(port);
        bool fits = next.size() == result.shape.size();
        for (int axis = 0; fits && axis < result.rank(); ++axis) {
            Dim& dim = result.shape[axis];
            if (axis == joined)
                dim = dim.isKnown() && next[axis].isKnown() ? Dim(dim.size() + next[axis].size()) : Dim();
            else if (dim.conflictsWith(next[axis]))
                fits = false;
            else if (next[axis].isKnown())
                dim = next[axis];
        }
        if (!fits)
            failAt(port, "{} and {} must agree on every axis but {}", toString(context.shape(0)),
                   toString(next), joined);
    }
    return {result};
}

Kernel concatKernel(const NodeContext& context) {
    const int axis = concatAxis(context);
    std::vector<std::size_t> rowBytes;
    for (int port = 0; port < context.node().inputCount(); ++port) {
        const AxisSplit split = splitAtAxis(context.extents(port), axis);
        rowBytes.push_back(split.length * split.inner * bytesOf(context.element()));
    }
    return [rowBytes, rows = splitAtAxis(context.extents(0), axis).outer](const KernelBuffers& buffers) {
        std::byte* result = buffers.outputs[0];
        for (std::int64_t row = 0; row < rows; ++row) {
            for (std::size_t port = 0; port < rowBytes.size(); ++port)
                result = std::copy_n(buffers.inputs[port] + row * rowBytes[port], rowBytes[port], result);
        }
    };
}

} // namespace

void addConcat(Registry& registry) {
    registry.add({
        .type = "Concat",
        .title = "Concat",
        .namePrefix = "concat",
        .category = Category::Combine,
        .aliases = {"cat", "concatenate", "JoinTable"},
        .help = "Joins any number of tensors along one axis.",
        .inputs = {{.name = "inputs", .variadic = true}},
        .attributes = {{.name = "axis",
                        .label = "Axis",
                        .initial = std::int64_t{1},
                        .help = "Counted from 0; 1 joins channels."}},
        .infer = inferConcat,
        .kernel = concatKernel,
        .summary = [](const NodeContext& context) { return std::format("axis {}", context.integer("axis")); },
    });
}

} // namespace ty::ops

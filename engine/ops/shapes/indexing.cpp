// Operators that rearrange elements of any type.

#include "engine/core/strided_walk.h"
#include "engine/ops/families.h"
#include "engine/ops/rules.h"

#include <algorithm>
#include <numeric>

namespace ty::ops {
namespace {

int gatherAxis(const NodeContext& context) {
    return resolveAxis(context.integer("axis"), context.type(0).rank());
}

/// Counts a negative index from the end.
std::int64_t resolveIndex(std::int64_t index, std::int64_t length) {
    if (index < -length || index >= length)
        fail("there is no index {} on an axis of {}", index, length);
    return index < 0 ? index + length : index;
}

Types inferGather(const NodeContext& context) {
    requireIndices(context, 1);
    const Dim& length = context.shape(0)[gatherAxis(context)];
    const Tensor* indices = length.isKnown() ? context.constant(1) : nullptr;
    for (std::int64_t at = 0; indices && at < indices->size(); ++at)
        resolveIndex(loadIndex(indices->element(), indices->bytes().data(), at), length.size());
    TensorType result = context.type(0);
    const auto place = result.shape.erase(result.shape.begin() + gatherAxis(context));
    result.shape.insert(place, context.shape(1).begin(), context.shape(1).end());
    return {result};
}

class GatherWalk {
public:
    explicit GatherWalk(const NodeContext& context)
        : split_(splitAtAxis(context.extents(0), gatherAxis(context))),
          count_(elementCount(context.extents(1))),
          indexType_(context.element(1)) {}

    /// Calls `visit(inputStart, resultStart, length)` for each run of elements.
    template <class Visit>
    void run(const std::byte* indices, const Visit& visit) const {
        for (std::int64_t slice = 0; slice < split_.outer * count_; ++slice) {
            const std::int64_t index = loadIndex(indexType_, indices, slice % count_);
            const std::int64_t row = slice / count_ * split_.length + resolveIndex(index, split_.length);
            visit(row * split_.inner, slice * split_.inner, split_.inner);
        }
    }

private:
    AxisSplit split_;
    std::int64_t count_;
    ElementType indexType_;
};

Kernel gatherKernel(const NodeContext& context) {
    return [walk = GatherWalk(context), size = bytesOf(context.element())](const KernelBuffers& buffers) {
        walk.run(buffers.inputs[1], [&](std::int64_t from, std::int64_t to, std::int64_t length) {
            std::copy_n(buffers.inputs[0] + from * size, length * size, buffers.outputs[0] + to * size);
        });
    };
}

template <class T>
BackwardKernel gatherBackward(const NodeContext& context) {
    return [walk = GatherWalk(context)](const BackwardBuffers& buffers) {
        walk.run(buffers.inputs[1], [&](std::int64_t from, std::int64_t to, std::int64_t length) {
            T* gradient = buffers.gradient<T>() + from;
            std::transform(gradient, gradient + length, buffers.delta<T>() + to, gradient, std::plus());
        });
    };
}

Integers permutationOf(const NodeContext& context) {
    Integers reversed(context.shape(0).size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    const auto* stated = context.find<Integers>("perm");
    if (stated && !std::ranges::is_permutation(*stated, reversed))
        fail("the order [{}] must name each axis of {} once", formatAttribute(*stated),
             toString(context.shape(0)));
    return stated ? *stated : reversed;
}

Types inferTranspose(const NodeContext& context) {
    TensorType result{context.element()};
    for (const std::int64_t axis : permutationOf(context))
        result.shape.push_back(context.shape(0)[axis]);
    return {result};
}

/// Visits the result in order, with the input's offset in bytes.
StridedWalk<1> transposeWalk(const NodeContext& context) {
    const Extents stored = rowMajorStrides(context.extents(0));
    Extents strides;
    for (const std::int64_t axis : permutationOf(context))
        strides.push_back(stored[axis] * static_cast<std::int64_t>(bytesOf(context.element())));
    return {context.outputExtents(), {strides}};
}

Kernel transposeKernel(const NodeContext& context) {
    return [walk = transposeWalk(context), size = bytesOf(context.element())](const KernelBuffers& buffers) {
        std::byte* result = buffers.outputs[0];
        walk.run([&](const auto& at) { result = std::copy_n(buffers.inputs[0] + at[0], size, result); });
    };
}

BackwardKernel transposeBackward(const NodeContext& context) {
    return
        [walk = transposeWalk(context), size = bytesOf(context.element())](const BackwardBuffers& buffers) {
            const auto* delta = buffers.delta<std::byte>();
            walk.run([&](const auto& at) {
                delta = std::ranges::copy_n(delta, size, buffers.gradients[0] + at[0]).in;
            });
        };
}

} // namespace

void addIndexing(Registry& registry) {
    registry.add({
        .type = "Gather",
        .title = "Gather",
        .namePrefix = "gather",
        .category = Category::Reshape,
        .aliases = {"index_select", "take", "Embedding", "lookup"},
        .help = "Picks the slices at the given indices along an axis. Negative ones count from the end.",
        .inputs = {{"X", PortKind::Operand}, indexPort("indices", 0)},
        .attributes = {integerAttribute("axis", "Axis", 0, "Counted from 0.")},
        .takes = anyTensor,
        .infer = inferGather,
        .kernel = gatherKernel,
        .gradient = byKernel({.inputs = {1}}),
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return gatherBackward<T>(context); }),
    });
    registry.add({
        .type = "Transpose",
        .title = "Transpose",
        .namePrefix = "transpose",
        .category = Category::Reshape,
        .aliases = {"permute"},
        .help = "Puts the axes in another order.",
        .inputs = {{"X"}},
        .attributes = {{.name = "perm",
                        .label = "Order",
                        .kind = AttributeKind::IntegerList,
                        .help = "The input's axis for each of the result's. Reversed, if empty."}},
        .takes = anyTensor,
        .infer = inferTranspose,
        .kernel = transposeKernel,
        .gradient = byKernel({}),
        .backward = transposeBackward,
    });
}

} // namespace ty::ops

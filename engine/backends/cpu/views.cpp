#include "engine/backends/cpu/views.h"

#include "engine/ops/common/padding.h"
#include "engine/ops/common/settings.h"
#include "engine/runtime/plan_builder.h"

#include <algorithm>
#include <numeric>

namespace ty::cpu {
namespace {

using Views = std::vector<StridedView>;

/// Slice and Split describe their results as views of a row-major input. This converts those views to an
/// input with these strides.
Views slicesOf(const NodeContext& node, const Extents& strides) {
    const Extents plain = rowMajorStrides(node.extents(0));
    Views views = node.definition().views(node);
    for (StridedView& view : views) {
        std::int64_t rest = std::exchange(view.offset, 0);
        for (std::size_t axis = 0; axis < plain.size(); ++axis) {
            view.offset += rest / plain[axis] * strides[axis];
            rest %= plain[axis];
            view.strides[axis] =
                view.extents[axis] == 1 ? strides[axis] : view.strides[axis] / plain[axis] * strides[axis];
        }
    }
    return views;
}

Views transposed(const NodeContext& node, const Extents& strides) {
    StridedView view{node.outputExtents()};
    for (const std::int64_t axis : ops::permutationOf(node))
        view.strides.push_back(strides[axis]);
    return {view};
}

bool lowerTransposeGradient(const NodeContext& context, PlanBuilder& builder) {
    const Node& node = context.node();
    if (!node.backwardOf->node.is("Transpose") || context.element() != ElementType::F32)
        return false;
    const Slot gradOutput = builder.inputInCurrentLayout(node, node.backwardOf->gradOutputPort());
    const std::optional<Extents> strides = stridesOf(gradOutput);
    if (!strides)
        return false;
    StridedView view{context.extents(0), *strides};
    for (std::size_t from = 0; const std::int64_t axis : ops::permutationOf(context.forward()))
        view.strides[axis] = (*strides)[from++];
    const std::optional<Slot> slot = viewOf(gradOutput, view);
    if (slot)
        builder.define({node.id, 0}, *slot);
    return slot.has_value();
}

/// Exporters join lists of one tensor, and pad to a multiple of a size that is one already.
bool changesNothing(const NodeContext& node) {
    if (node.node().is("Concat"))
        return node.node().inputCount() == 1 && !node.type(0).isTable();
    return node.node().is("Pad") && std::ranges::all_of(ops::marginsOf(node), [](ops::Margins margins) {
               return margins.before == 0 && margins.after == 0;
           });
}

Views scalarGatherView(const NodeContext& node, Extents strides) {
    const Tensor* index = node.constant(1);
    const int axis = ops::axisOf(node);
    const std::int64_t length = node.extents(0)[axis];
    if (!index || !index->extents().empty() || std::abs(index->at(0) + 0.5) > static_cast<double>(length))
        return {};
    const std::int64_t offset =
        ops::resolveIndex(static_cast<std::int64_t>(index->at(0)), length) * strides[axis];
    strides.erase(strides.begin() + axis);
    return {{node.outputExtents(), strides, offset}};
}

Views viewsOf(const NodeContext& node, const Extents& strides) {
    if (node.node().is("Transpose"))
        return transposed(node, strides);
    if (node.node().is("Gather"))
        return scalarGatherView(node, strides);
    if (!node.traits().isView)
        return slicesOf(node, strides);
    const std::optional<Extents> reshaped = reshapedStrides(node.extents(0), strides, node.outputExtents());
    if (!reshaped)
        return {};
    return {{node.outputExtents(), *reshaped}};
}

/// A Reshape that only regroups the channels needs a copy, but its result can stay channels-last.
bool regroupChannels(const NodeContext& node, const Slot& input, const Extents& strides,
                     PlanBuilder& builder) {
    const Extents extents = node.outputExtents();
    if (extents.size() != 4 || input.extents.size() < 4 || strides.back() == 1 ||
        !std::equal(extents.rbegin(), extents.rbegin() + 2, input.extents.rbegin()))
        return false;

    const std::optional<Extents> wanted =
        reshapedStrides(extents, channelsLastStrides(extents), input.extents);
    if (!wanted)
        return false;
    const Slot copy = builder.convert(input, denseLike(input.extents, *wanted));
    builder.define({node.node().id, 0}, {.extents = extents,
                                         .layout = channelsLastLayout(extents),
                                         .buffer = copy.buffer,
                                         .offset = copy.offset});
    return true;
}

} // namespace

std::optional<Extents> reshapedStrides(const Extents& extents, const Extents& strides,
                                       const Extents& wanted) {
    // From the innermost axis outwards, each new axis takes a factor from a contiguous run of old axes.
    Extents result(wanted.size());
    std::size_t unused = extents.size();
    std::int64_t runLeft = 1;
    std::int64_t stride = 1;
    for (std::size_t axis = wanted.size(); axis-- > 0;) {
        while (runLeft % wanted[axis] != 0) {
            if (extents[--unused] == 1)
                continue;
            if (runLeft == 1)
                stride = strides[unused];
            else if (strides[unused] != stride * runLeft)
                return std::nullopt;
            runLeft *= extents[unused];
        }
        result[axis] = stride;
        stride *= wanted[axis];
        runLeft /= wanted[axis];
    }
    return result;
}

Extents denseStridesLike(const Extents& extents, const Extents& strides) {
    Extents order(extents.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int64_t axis) { return strides[axis]; });
    Extents dense(extents.size());
    for (std::int64_t stride = 1; const std::int64_t axis : order)
        dense[axis] = std::exchange(stride, stride * extents[axis]);
    return dense;
}

LayoutPtr denseLike(const Extents& extents, const Extents& strides) {
    const std::optional<LayoutPtr> layout =
        extents.empty() ? LayoutPtr() : stridedLayout(extents, denseStridesLike(extents, strides));
    if (!layout)
        throw std::logic_error("dense strides have no layout");
    return *layout;
}

LayoutPtr usualLayoutNear(const Slot& slot) {
    const std::size_t rank = slot.extents.size();
    const bool hasChannelsLast = slot.layout && rank >= 3 && rank <= 5 && slot.extents[1] > 1 &&
                                 stridesOf(slot).value_or(Extents(rank))[1] == 1;
    return hasChannelsLast ? channelsLastLayout(slot.extents) : nullptr;
}

Slot asView(Slot slot) {
    if (const LayoutPtr usual = usualLayoutNear(slot); !slot.hasLayout(usual))
        slot.usualLayout = usual;
    return slot;
}

std::optional<Slot> viewOf(const Slot& whole, const StridedView& view) {
    if (view.extents.empty() || view.extents.size() > maxLayoutRank || elementCount(view.extents) == 0 ||
        std::ranges::min(view.strides) <= 0)
        return std::nullopt;
    const std::optional<LayoutPtr> layout = stridedLayout(view.extents, view.strides);
    if (!layout)
        return std::nullopt;
    return asView({.extents = view.extents,
                   .layout = *layout,
                   .buffer = whole.buffer,
                   .offset = whole.offset + view.offset * sizeof(float)});
}

bool lowerAsView(const NodeContext& node, PlanBuilder& builder) {
    if (node.node().is(own::backward))
        return lowerTransposeGradient(node, builder);
    if (changesNothing(node)) {
        builder.define({node.node().id, 0}, builder.inputInCurrentLayout(node.node(), 0));
        return true;
    }
    const bool reshapes = node.traits().isView && node.node().outputCount() == 1;
    const bool picks = node.node().is("Transpose") || node.node().is("Slice") || node.node().is("Split") ||
                       node.node().is("Gather");
    if ((!reshapes && !picks) || !node.node().wire(0) || node.element() != ElementType::F32 ||
        elementCount(node.extents(0)) == 0)
        return false;
    const Slot input = builder.inputInCurrentLayout(node.node(), 0);
    const std::optional<Extents> strides = stridesOf(input);
    if (!strides || builder.constantIn(input) || (reshapes && !input.layout))
        return false;
    std::vector<Slot> results;
    for (const StridedView& view : viewsOf(node, *strides)) {
        const std::optional<Slot> slot = viewOf(input, view);
        if (!slot)
            return false;
        results.push_back(*slot);
    }
    if (std::ssize(results) < node.node().outputCount())
        return reshapes && regroupChannels(node, input, *strides, builder);
    for (int port = 0; port < node.node().outputCount(); ++port)
        builder.define({node.node().id, port}, results[port]);
    return true;
}

} // namespace ty::cpu

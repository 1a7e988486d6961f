// A Concat copies only the parts that are not in their places already.

#include "engine/backends/cpu/native/concat.h"

#include "engine/backends/cpu/native/chain_draft.h"
#include "engine/backends/cpu/views.h"
#include "engine/ops/common/settings.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

bool mayJoinInPlace(const NodeContext& concat, const NativeTools& tools) {
    return tools.uses(Optimisation::InPlace) && tools.uses(Optimisation::Views) &&
           tools.uses(Optimisation::Kernels) && concat.type(0).rank() > 2 && ops::axisOf(concat) == 1;
}

/// Whether `part` is the channels of `whole` from `first` on.
bool isInPlace(const Slot& part, const Slot& whole, const Extents& strides, Size first) {
    const std::optional<Slot> place = viewOf(whole, {part.extents, strides, first});
    return place && part.buffer == place->buffer && part.offset == place->offset &&
           part.hasLayout(place->layout);
}

/// Parts may be neighbours in a wider Concat's result, as in a dense block.
std::optional<Slot> asNeighbours(const std::vector<Slot>& parts, const Extents& extents) {
    const Extents strides = stridesOf(parts.front()).value_or(Extents());
    std::optional<Slot> whole =
        usualLayoutNear(parts.front()) ? viewOf(parts.front(), {extents, strides}) : std::nullopt;
    for (Size first = 0; const Slot& part : parts) {
        if (!whole || !isInPlace(part, *whole, strides, first))
            return std::nullopt;
        first += part.extents[1];
    }
    return whole;
}

} // namespace

std::optional<PlaceInConcat> placeInConcat(const Node& node, const NativeTools& tools) {
    const NodeContext* concat = tools.builder.lastConcatOf(node);
    if (!concat || !mayJoinInPlace(*concat, tools))
        return std::nullopt;
    const Value joined{concat->node().id, 0};
    const Extents extents = concat->outputExtents();
    int port = 0;
    Size first = 0;
    while (concat->node().source(port) != Source(Value{node.id, 0}))
        first += concat->extents(port++)[1];
    const std::optional<Slot> part = viewOf(tools.builder.defineInParts(joined, channelsLastLayout(extents)),
                                            {concat->extents(port), channelsLastStrides(extents), first});
    return part ? std::optional(PlaceInConcat{*part, extents[1]}) : std::nullopt;
}

bool lowerConcat(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    if (!node.node().is("Concat") || chain.size() > 1)
        return false;
    std::vector<Slot> parts;
    for (int port = 0; port < node.node().inputCount(); ++port) {
        if (!stridesOf(parts.emplace_back(tools.builder.inputInCurrentLayout(node.node(), port))))
            return false;
    }
    const Value joined{node.node().id, 0};
    const std::optional<Slot> begun = tools.builder.findDefined(joined);
    if (const std::optional<Slot> view = !begun && mayJoinInPlace(node, tools)
                                             ? asNeighbours(parts, node.outputExtents())
                                             : std::nullopt) {
        tools.builder.define(joined, *view);
        return true;
    }

    NativeStep step(tools, "concat", "copy");
    if (begun)
        step.write(*begun);
    const Extents strides = begun ? channelsLastStrides(begun->extents)
                                  : writeDense(step, node, std::ranges::any_of(parts, [](const Slot& part) {
                                                   return usualLayoutNear(part) != nullptr;
                                               }));
    const int axis = ops::axisOf(node);
    std::vector<ChainDraft> drafts;
    for (Size first = 0; const Slot& part : parts) {
        if (!begun || !isInPlace(part, *begun, strides, first))
            drafts.push_back({step,
                              part,
                              part.extents,
                              stridesOf(part).value_or(Extents()),
                              strides,
                              {},
                              first * strides[axis]});
        first += part.extents[axis];
    }
    if (!drafts.empty())
        addChains(step, std::move(drafts));
    return true;
}

} // namespace ty::cpu::native

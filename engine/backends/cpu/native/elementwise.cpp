// Lowers chains of elementwise nodes, and copies, which are chains without post-ops.

#include "engine/backends/cpu/native/chain_draft.h"
#include "engine/backends/cpu/views.h"
#include "engine/core/text.h"

namespace ty::cpu::native {
namespace {

/// The strides that view a tensor as batch × channels × rows × block × columns × block. With `isFine`, the
/// blocks are in its spatial axes. Otherwise they are in its channel axis: innermost if `hasBlocksLast` (CRD
/// mode), or else outermost (DCR mode).
Extents blockStrides(const Extents& strides, Size block, bool isFine, Size channels, bool hasBlocksLast) {
    if (isFine)
        return {strides[0], strides[1], block * strides[2], strides[2], block * strides[3], strides[3]};
    const Size inBlock = strides[1] * (hasBlocksLast ? 1 : channels);
    return {strides[0], strides[1] * (hasBlocksLast ? block * block : 1),
            strides[2], block * inBlock,
            strides[3], inBlock};
}

} // namespace

bool lowerElementwise(Chain chain, const NativeTools& tools) {
    const bool expands = chain.front().node().is("Expand");
    const std::optional<ChainSource> source =
        expands ? sourceAfterHead(chain, tools.builder) : sourceOf(chain, tools.builder);
    if (!source)
        return false;
    const auto& [input, strides, postOps] = *source;
    const Extents extents = chain.front().outputExtents();
    NativeStep step(tools,
                    expands                       ? "expand"
                    : postOps.front().operandPort ? "binary"
                                                  : "eltwise",
                    expands ? "copy" : "elementwise");
    const Extents resultStrides =
        writeDense(step, chain.back(), input.extents.size() == extents.size() && usualLayoutNear(input));
    addChains(step, {{step, input, extents, strides, resultStrides, postOps}});
    return true;
}

bool lowerBlockShuffle(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    const bool isDepthToSpace = node.node().is("DepthToSpace");
    if ((!isDepthToSpace && !node.node().is("SpaceToDepth")) || chain.size() > 1)
        return false;
    const Slot input = tools.builder.inputInCurrentLayout(node.node(), 0);
    const std::optional<Extents> strides = stridesOf(input);
    if (!strides)
        return false;
    const Size block = node.integer("blocksize");
    const bool hasBlocksLast = isDepthToSpace && node.get<std::string>("mode") == "CRD";
    const Extents fine = isDepthToSpace ? node.outputExtents() : input.extents;
    NativeStep step(tools, lowerCase(node.node().op), "copy");
    const Extents resultStrides = writeDense(step, node, usualLayoutNear(input) != nullptr);
    addChains(step, {{step,
                      input,
                      {fine[0], fine[1], fine[2] / block, block, fine[3] / block, block},
                      blockStrides(*strides, block, !isDepthToSpace, fine[1], hasBlocksLast),
                      blockStrides(resultStrides, block, isDepthToSpace, fine[1], hasBlocksLast)}});
    return true;
}

bool addNativeCopy(const Slot& from, const Slot& to, const NativeTools& tools) {
    const std::optional<Extents> fromStrides = stridesOf(from);
    const std::optional<Extents> toStrides = stridesOf(to);
    if (!fromStrides || !toStrides || !tools.uses(Optimisation::Kernels))
        return false;
    NativeStep step(tools, "reorder", "copy");
    step.write(to);
    addChains(step, {{step, from, from.extents, *fromStrides, *toStrides}});
    return true;
}

} // namespace ty::cpu::native

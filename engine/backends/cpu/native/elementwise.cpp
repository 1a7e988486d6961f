// Lowers chains of elementwise nodes, and copies, which are chains without post-ops.

#include "engine/kernels/elementwise.h"
#include "engine/backends/cpu/native/post_ops.h"
#include "engine/backends/cpu/views.h"
#include "engine/ops/common/settings.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

/// Sorts the axes into the result's memory order, and merges those that are contiguous in every operand.
/// strides[0] belongs to the result and strides[1] to the input; all are rewritten. Returns the new sizes, of
/// at least two axes.
Extents joinAxes(const Extents& extents, const std::vector<Extents*>& strides) {
    Integers order = ops::firstAxes(extents.size());
    std::erase_if(order, [&](std::int64_t axis) { return extents[axis] == 1; });
    std::ranges::sort(order, std::greater(), [&](std::int64_t axis) { return (*strides[0])[axis]; });
    Extents sizes;
    std::vector<Extents> joined(strides.size());
    for (const std::int64_t axis : order) {
        bool continues = !sizes.empty();
        for (std::size_t at = 0; continues && at < strides.size(); ++at)
            continues = joined[at].back() == (*strides[at])[axis] * extents[axis];
        if (!continues) {
            sizes.push_back(1);
            for (Extents& operand : joined)
                operand.emplace_back();
        }
        sizes.back() *= extents[axis];
        for (std::size_t at = 0; at < strides.size(); ++at)
            joined[at].back() = (*strides[at])[axis];
    }
    // The kernel writes contiguous columns. If the result has no axis of stride 1, as a part of a Concat may
    // not, an axis of size 1 serves as the columns.
    if (!sizes.empty() && joined[0].back() != 1) {
        sizes.push_back(1);
        for (Extents& operand : joined)
            operand.push_back(0);
    }
    for (Extents& operand : joined)
        operand.insert(operand.begin(), 2 - std::min<std::size_t>(sizes.size(), 2), 0);
    sizes = paddedToRank(sizes, joined[0].size());

    // For a transposing copy, the row axis must be the axis along which the input is contiguous.
    const std::size_t rowAxis = sizes.size() - 2;
    if (const std::size_t near = std::ranges::find(joined[1], 1) - joined[1].begin();
        near < rowAxis && sizes.back() > 1) {
        std::swap(sizes[near], sizes[rowAxis]);
        for (Extents& operand : joined)
            std::swap(operand[near], operand[rowAxis]);
    }
    for (std::size_t at = 0; at < strides.size(); ++at)
        *strides[at] = joined[at];
    return sizes;
}

/// One pass over some extents, which writes the step's result or a part of it.
class ChainDraft {
public:
    ChainDraft(NativeStep& step, const Slot& input, const Extents& extents, Extents inputStrides,
               Extents resultStrides, const std::vector<NodePostOp>& postOps = {}, Size resultOffset = 0)
        : input_(step.read(input)), resultOffset_(resultOffset) {
        postOps_.reserve(postOps.size());
        std::vector strides{&resultStrides, &inputStrides};
        for (const NodePostOp& postOp : postOps) {
            if (postOps_.emplace_back(postOp, extents, resultStrides, step).operand)
                strides.push_back(&postOps_.back().strides);
        }
        const Extents sizes = joinAxes(extents, strides);
        const auto outer = [](const Extents& all) { return Extents(all.begin(), all.end() - 2); };
        const std::size_t rowAxis = sizes.size() - 2;
        chain_ = {.processor = step.processorFor(0, elementCount(extents) * (2 + 2 * std::ssize(postOps))),
                  .outerSizes = outer(sizes),
                  .rows = sizes[rowAxis],
                  .columns = sizes.back(),
                  .input = {{nullptr, inputStrides[rowAxis], inputStrides.back()}, outer(inputStrides)},
                  .result = {nullptr, resultStrides[rowAxis]},
                  .resultOuter = outer(resultStrides)};
        std::ranges::transform(postOps_, std::back_inserter(chain_.postOps), &PostOpDraft::batched);
    }

    void run(const KernelBuffers& buffers) {
        chain_.input.first.data = input_.in(buffers);
        chain_.result.data = buffers.out<float>() + resultOffset_;
        pointAtOperands(chain_.postOps, postOps_, buffers);
        chain_();
    }

private:
    Address input_;
    Size resultOffset_;
    std::vector<PostOpDraft> postOps_;
    kernels::ElementwiseChain chain_;
};

void addChains(NativeStep& step, std::vector<ChainDraft> drafts) {
    step.add(0, [chains = std::move(drafts)](const KernelBuffers& buffers, float*) mutable {
        for (ChainDraft& chain : chains)
            chain.run(buffers);
    });
}

/// Allocates the step's result, row-major or channels-last, and returns its strides.
Extents writeDense(NativeStep& step, const NodeContext& last, bool hasChannelsLast) {
    const Extents extents = last.outputExtents();
    step.writeResult(last, hasChannelsLast ? channelsLastLayout(extents) : nullptr);
    return hasChannelsLast ? channelsLastStrides(extents) : rowMajorStrides(extents);
}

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

/// The input port whose layout the result follows. Port 1 is chosen when it has the result's shape and port 0
/// is broadcast, bound or row-major.
int valuePortOf(const NodeContext& node, PlanBuilder& builder) {
    const auto isFull = [&](int port) {
        return node.node().wire(port) && node.extents(port) == node.outputExtents();
    };
    return node.node().inputCount() == 2 && isFull(1) &&
                   (!isFull(0) || !builder.inputInCurrentLayout(node.node(), 0).layout) && postOpOf(node, 1)
               ? 1
               : 0;
}

} // namespace

bool lowerElementwise(Chain chain, const NativeTools& tools) {
    const NodeContext& head = chain.front();
    if (head.node().outputCount() != 1 || !head.has(0))
        return false;
    const bool expands = head.node().is("Expand");
    const int port = expands ? 0 : valuePortOf(head, tools.builder);
    const std::optional<NodePostOp> first = postOpOf(head, port);
    std::optional<std::vector<NodePostOp>> postOps =
        first || expands ? postOpsAfterHead(chain) : std::nullopt;
    if (!postOps)
        return false;
    const Extents extents = head.outputExtents();
    const Slot input = tools.builder.inputInCurrentLayout(head.node(), port);
    const std::optional<Extents> strides = broadcastStridesOf(input, extents.size());
    if (!strides || elementCount(extents) == 0)
        return false;
    if (first)
        postOps->insert(postOps->begin(), *first);
    NativeStep step(tools,
                    !first               ? "expand"
                    : first->operandPort ? "binary"
                                         : "eltwise",
                    first ? "elementwise" : "copy");
    const Extents resultStrides =
        writeDense(step, chain.back(), input.extents.size() == extents.size() && usualLayoutNear(input));
    addChains(step, {{step, input, extents, *strides, resultStrides, *postOps}});
    return true;
}

bool lowerConcat(Chain chain, const NativeTools& tools) {
    const NodeContext& node = chain.front();
    if (!node.node().is("Concat") || chain.size() > 1)
        return false;
    std::vector<std::pair<Slot, Extents>> parts;
    for (int port = 0; port < node.node().inputCount(); ++port) {
        const Slot slot = tools.builder.inputInCurrentLayout(node.node(), port);
        const std::optional<Extents> strides = stridesOf(slot);
        if (!strides)
            return false;
        parts.emplace_back(slot, *strides);
    }
    NativeStep step(tools, "concat", "copy");
    const Extents resultStrides = writeDense(step, node, std::ranges::any_of(parts, [](const auto& part) {
                                                 return usualLayoutNear(part.first) != nullptr;
                                             }));
    const int axis = ops::axisOf(node);
    std::vector<ChainDraft> drafts;
    for (Size start = 0; const auto& [slot, strides] : parts) {
        drafts.push_back({step, slot, slot.extents, strides, resultStrides, {}, start * resultStrides[axis]});
        start += slot.extents[axis];
    }
    addChains(step, std::move(drafts));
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

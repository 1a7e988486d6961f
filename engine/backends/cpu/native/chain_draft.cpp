#include "engine/backends/cpu/native/chain_draft.h"

#include "engine/ops/common/settings.h"

#include <algorithm>

namespace ty::cpu::native {
namespace {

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

std::optional<ChainSource> sourceOnPort(Chain chain, int port, PlanBuilder& builder) {
    const Extents extents = chain.front().outputExtents();
    std::optional<std::vector<NodePostOp>> postOps = postOpsAfterHead(chain);
    if (!postOps || elementCount(extents) == 0)
        return std::nullopt;
    const Slot input = builder.inputInCurrentLayout(chain.front().node(), port);
    const std::optional<Extents> strides =
        broadcastStridesOf(input, std::max(extents.size(), input.extents.size()));
    return strides ? std::optional(ChainSource{input, *strides, std::move(*postOps)}) : std::nullopt;
}

} // namespace

std::optional<ChainSource> sourceOf(Chain chain, PlanBuilder& builder) {
    const NodeContext& head = chain.front();
    if (head.node().outputCount() != 1 || !head.has(0) || !head.traits().postOp)
        return std::nullopt;
    const int port = valuePortOf(head, builder);
    const std::optional<NodePostOp> first = postOpOf(head, port);
    if (!first)
        return std::nullopt;
    std::optional<ChainSource> source = sourceOnPort(chain, port, builder);
    if (source)
        source->postOps.insert(source->postOps.begin(), *first);
    return source;
}

std::optional<ChainSource> sourceAfterHead(Chain chain, PlanBuilder& builder) {
    return sourceOnPort(chain, 0, builder);
}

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

ChainDraft::ChainDraft(NativeStep& step, const Slot& input, const Extents& extents, Extents inputStrides,
                       Extents resultStrides, const std::vector<NodePostOp>& postOps, Size resultOffset,
                       Extents others)
    : input_(step.read(input)), resultOffset_(resultOffset) {
    postOps_.reserve(postOps.size());
    std::vector strides{&resultStrides, &inputStrides};
    if (!others.empty())
        strides.push_back(&others);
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

kernels::ElementwiseChain& ChainDraft::in(const KernelBuffers& buffers) {
    chain_.input.first.data = input_.in(buffers);
    chain_.result.data = buffers.out<float>() + resultOffset_;
    pointAtOperands(chain_.postOps, postOps_, buffers);
    return chain_;
}

void addChains(NativeStep& step, std::vector<ChainDraft> drafts) {
    step.add(0, [chains = std::move(drafts)](const KernelBuffers& buffers, float*) mutable {
        for (ChainDraft& chain : chains)
            chain.in(buffers)();
    });
}

Extents writeDense(NativeStep& step, const NodeContext& last, bool hasChannelsLast) {
    const Extents extents = last.outputExtents();
    step.writeResult(last, hasChannelsLast ? channelsLastLayout(extents) : nullptr);
    return hasChannelsLast ? channelsLastStrides(extents) : rowMajorStrides(extents);
}

} // namespace ty::cpu::native

// Sums, means and extremes, with the elementwise nodes before them, and the gradients of sums and means.

#include "engine/backends/cpu/native/chain_draft.h"
#include "engine/backends/cpu/views.h"
#include "engine/kernels/reduction.h"
#include "engine/ops/common/settings.h"

namespace ty::cpu::native {
namespace {

using kernels::Reduction;

struct Reducer {
    Reduction kind{};
    bool averages = false;
    Extents kept; ///< The input's extents, with 1 for each axis that is reduced.

    /// Whether it takes the mean of each channel of a picture.
    bool pools() const {
        return averages && kept.size() > 2 && elementCount(std::span(kept).subspan(2)) == 1;
    }
};

std::optional<Reducer> reducerOf(const NodeContext& context) {
    const Node& node = context.node();
    if (node.is(own::sumLike))
        return Reducer{.kept = paddedToRank(context.extents(1), context.shape(0).size())};
    if (node.is("GlobalAveragePool"))
        return context.flag("divide")
                   ? std::optional(Reducer{.averages = true, .kept = context.outputExtents()})
                   : std::nullopt;
    if (!context.traits().isLinearReduction && !node.is("ReduceMax") && !node.is("ReduceMin"))
        return std::nullopt;
    Reducer reducer{node.is("ReduceMax")   ? Reduction::Maximum
                    : node.is("ReduceMin") ? Reduction::Minimum
                                           : Reduction::Sum,
                    node.is("ReduceMean"), context.extents(0)};
    for (const int axis : ops::reducedAxes(context))
        reducer.kept[axis] = 1;
    return reducer;
}

/// Whether the joined axes are reduced down the columns. Empty unless just the rows or just the columns are
/// reduced, and the totals follow each other.
std::optional<bool> directionOf(const Extents& sizes, const Extents& totalStrides) {
    const bool isDownColumns = totalStrides.back() != 0;
    Extents kept = sizes;
    kept[sizes.size() - (isDownColumns ? 2 : 1)] = 1;
    return broadcastStrides(kept, kept.size()) == totalStrides && kept != sizes ? std::optional(isDownColumns)
                                                                                : std::nullopt;
}

/// The strides of the node's result, which may lack the axes that were reduced.
Extents resultStridesOf(const Extents& result, const Extents& kept, const Extents& totalStrides) {
    Extents strides(result.size());
    for (std::size_t axis = 0, from = 0; axis < result.size(); ++axis) {
        if (result[axis] == 1)
            continue;
        while (kept[from] == 1)
            ++from;
        strides[axis] = totalStrides[from++];
    }
    return strides;
}

std::string kernelNameOf(const Reducer& reducer, bool isDownColumns) {
    if (isDownColumns && reducer.pools())
        return "channel_means";
    return std::format("{}_{}", isDownColumns ? "column" : "row",
                       reducer.kind == Reduction::Sum ? "sums" : "extremes");
}

} // namespace

bool lowerReduction(Chain chain, const NativeTools& tools) {
    const NodeContext& last = chain.back();
    const std::optional<Reducer> reducer = reducerOf(last);
    if (!reducer)
        return false;
    const Extents extents = last.extents(0);
    const std::optional<ChainSource> source = chain.size() > 1
                                                  ? sourceOf(chain.first(chain.size() - 1), tools.builder)
                                                  : sourceAfterHead(chain, tools.builder);
    if (!source)
        return false;

    // The values and the totals both follow the input's order in memory.
    const Extents order = source->input.extents == extents ? source->strides : rowMajorStrides(extents);
    const Extents valueStrides = denseStridesLike(extents, order);
    Extents totalStrides = denseStridesLike(reducer->kept, order);
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
        totalStrides[axis] = reducer->kept[axis] == 1 ? 0 : totalStrides[axis];
    std::vector trial{valueStrides, source->strides, totalStrides};
    for (const auto& [node, postOp, port] : source->postOps) {
        if (!port)
            continue;
        const std::optional<Extents> strides =
            stridesAsOperand(tools.builder.inputInCurrentLayout(node->node(), *port), extents, valueStrides);
        if (!strides)
            return false;
        trial.push_back(*strides);
    }
    std::vector<Extents*> joined(trial.size());
    std::ranges::transform(trial, joined.begin(), [](Extents& strides) { return &strides; });
    const Extents sizes = joinAxes(extents, joined);
    const std::optional<bool> isDownColumns = directionOf(sizes, trial[2]);
    if (!isDownColumns)
        return false;

    NativeStep step(tools, reducer->pools() ? "pooling" : "reduction",
                    kernelNameOf(*reducer, *isDownColumns));
    ChainDraft draft(step, source->input, extents, source->strides, valueStrides, source->postOps, 0,
                     totalStrides);
    const Extents result = last.outputExtents();
    step.writeResult(last, denseLike(result, resultStridesOf(result, reducer->kept, totalStrides)));
    const kernels::ChainReduction kernel(draft.sizes(), {reducer->kind, *isDownColumns, reducer->averages});
    step.add(kernel.scratchSize(), [kernel, draft](const KernelBuffers& buffers, float* scratch) mutable {
        kernel(draft.in(buffers), buffers.out<float>(), scratch);
    });
    return true;
}

bool lowerSumGradient(const NodeContext& context, const NativeTools& tools) {
    const NodeContext forward = context.forward();
    const std::optional<Reducer> reducer = reducerOf(forward);
    if (!reducer || reducer->kind != Reduction::Sum)
        return false;
    const Node& node = context.node();
    const Extents extents = forward.extents(0);
    const Slot gradOutput = tools.builder.convert(
        tools.builder.inputInCurrentLayout(node, node.backwardOf->gradOutputPort()), nullptr);
    NativeStep step(tools, reducer->pools() ? "pooling" : "reduction", "copy");
    const Extents resultStrides = writeDense(step, context, reducer->pools() && extents.size() > 3);
    ChainDraft draft(step, gradOutput, extents, broadcastStrides(reducer->kept, extents.size()),
                     resultStrides);
    const Size totals = elementCount(reducer->kept);
    const Size terms = reducer->averages ? elementCount(extents) / totals : 1;
    step.add(totals, [draft, totals, divisor = static_cast<float>(terms)](const KernelBuffers& buffers,
                                                                          float* shares) mutable {
        kernels::ElementwiseChain& spread = draft.in(buffers);
        spread.processor.table->apply({.operation = kernels::Operation::Divide, .operand = {&divisor}},
                                      {spread.input.first.data}, {shares}, 1, totals);
        spread.input.first.data = shares;
        spread();
    });
    return true;
}

} // namespace ty::cpu::native

#include "engine/prune/refitting.h"

#include "engine/ir/weights.h"

namespace ty {
namespace {

/// `weights` has a row for each input channel of one group, of which the first is at `first` in the Gram
/// matrix.
FloatMatrix refitted(FloatMatrix weights, const FloatMatrix& products, const std::vector<bool>& removed,
                     std::int64_t first) {
    Integers kept;
    Integers lost;
    for (std::int64_t row = 0; row < weights.rows(); ++row)
        (removed[first + row] ? lost : kept).push_back(row);
    if (kept.empty() || lost.empty())
        return weights;
    const auto group = products.block(first, first, weights.rows(), weights.rows());
    const Eigen::LLT<FloatMatrix> factor(group(kept, kept));
    const FloatMatrix shares = group(kept, lost);
    const FloatMatrix missing = weights(lost, Eigen::indexing::all);
    // Solving costs most, so it gets the narrower of the two matrices.
    const FloatMatrix change = missing.cols() < shares.cols()
                                   ? FloatMatrix(factor.solve(productOf(shares, missing)))
                                   : productOf(factor.solve(shares), missing);
    if (factor.info() == Eigen::Success && change.allFinite())
        weights(kept, Eigen::indexing::all) += change;
    return weights;
}

} // namespace

void refitReaders(Graph& graph, const ChannelGraph& channels, const RemovedChannels& removed,
                  const Grams& grams) {
    for (const ChannelLayer& layer : channels.layers() | std::views::values) {
        const std::string* name = graph.node(layer.id).boundWeight(1);
        const auto gram = grams.find(layer.input);
        if (!name || !removed.contains(layer.weightInputs) || !removed.contains(layer.input) ||
            gram == grams.end() || gram->second.products.size() == 0 || graph.isShared(*name))
            continue;
        const Tensor weights = graph.weights().at(*name).tensor;
        FloatMatrix rows = unfolded(weights, layer.weightInputs.axis);
        const std::int64_t groups = layer.projection.groups;
        for (std::int64_t group = 0; group < groups; ++group) {
            auto own = layer.projection.hasInputsFirst
                           ? rows.block(group * rows.rows() / groups, 0, rows.rows() / groups, rows.cols())
                           : rows.block(0, group * rows.cols() / groups, rows.rows(), rows.cols() / groups);
            own = refitted(own, gram->second.products, removed.at(layer.input), group * own.rows());
        }
        setWeightValues(graph, *name, folded(rows, weights, layer.weightInputs.axis));
    }
}

} // namespace ty

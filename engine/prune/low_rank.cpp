#include "engine/prune/low_rank.h"

#include "engine/core/random.h"
#include "engine/edit/modules.h"

namespace ty {
namespace {

/// Subspace iteration. A whole eigendecomposition would take a hundred times as long, to sort what is kept
/// anyway.
FloatMatrix leadingDirections(const FloatMatrix& products, std::int64_t rank) {
    constexpr int iterations = 5;
    FloatMatrix directions =
        FloatMatrix::NullaryExpr(products.rows(), rank, [&](Eigen::Index row, Eigen::Index column) {
            return static_cast<float>(uniformAt(1, row * rank + column) - 0.5);
        });
    for (int iteration = 0; iteration < iterations; ++iteration) {
        const Eigen::HouseholderQR<Eigen::MatrixXf> factors(productOf(products, directions));
        directions = factors.householderQ() * Eigen::MatrixXf::Identity(products.rows(), rank);
    }
    return directions;
}

/// A layer without attributes takes these: a 1×1 kernel, or else inputs × outputs.
Tensor mixingWeights(const FloatMatrix& directions, const Tensor& weights) {
    const bool isKernel = weights.type().rank() > 2;
    Extents extents(weights.type().rank(), 1);
    extents[isKernel ? 1 : 0] = directions.cols();
    return folded(directions, Tensor::generate(weights.element(), extents, [](auto) { return 0; }),
                  isKernel ? 0 : 1);
}

} // namespace

double breakEvenRank(const Graph& graph, const ChannelLayer& layer) {
    const Node& node = graph.node(layer.id);
    const Tensor* weights = graph.boundTensor(node, 1);
    if (!weights || !isFloat(weights->element()) || weights->size() == 0 || layer.projection.groups > 1 ||
        (layer.projection.hasInputsFirst && weights->type().rank() > 2))
        return 0;
    const std::int64_t outputs = weights->extents()[1 - layer.weightInputs.axis];
    const Tensor* bias = graph.boundTensor(node, 2);
    if (node.hasInput(2) && (!bias || bias->extents() != Extents{outputs}))
        return 0;
    const std::int64_t features = weights->size() / outputs;
    return static_cast<double>(weights->size()) / static_cast<double>(outputs + features);
}

void factorLayer(Graph& graph, const ChannelLayer& layer, std::int64_t rank, FloatMatrix outputProducts) {
    const Node whole = graph.node(layer.id);
    const double limit = breakEvenRank(graph, layer);
    if (limit == 0)
        fail("{} cannot be factored; that takes a linear layer or an ungrouped convolution with weights of "
             "its own",
             whole.name);
    if (rank < 1 || static_cast<double>(rank) >= limit)
        fail("the factors of {} are smaller than it only up to rank {}", whole.name, std::ceil(limit) - 1);
    if (!counterpartsOf(graph, whole.id).empty())
        fail("{} is in a module with other instances, which would have to be factored too; rename this "
             "instance's module first",
             whole.name);
    const int axis = 1 - layer.weightInputs.axis;
    const Weight weights = graph.weights().at(*whole.boundWeight(1));
    const FloatMatrix rows = unfolded(weights.tensor, axis);
    if (outputProducts.size() == 0)
        outputProducts = productOf(rows, rows.transpose());
    const FloatMatrix directions = leadingDirections(outputProducts, rank);

    Node narrow = whole;
    narrow.name += "_factor";
    narrow.outputs = Texts(1);
    narrow.attributes.erase("width");
    for (const char* count : {"filters", "units"}) {
        narrow.expressions.erase(count);
        if (narrow.attributes.contains(count))
            narrow.attributes[count] = rank;
    }
    const NodeId first = graph.add(narrow);
    const std::string name = graph.node(first).name;
    graph.bind({first, 1}, name + ".weight",
               {folded(productOf(directions.transpose(), rows), weights.tensor, axis), weights.role});
    if (const std::string* bound = whole.boundWeight(2)) {
        const Weight bias = graph.weights().at(*bound);
        graph.bind({first, 2}, name + ".bias",
                   {folded(directions.transpose() * unfolded(bias.tensor, 0), bias.tensor, 0), bias.role});
    }
    graph.update(whole.id, [&](Node& mixer) {
        mixer.inputs = {Value{first, 0}, whole.source(1)};
        mixer.attributes.clear();
        mixer.expressions.clear();
        mixer.sizesParameters = false;
    });
    graph.bind({whole.id, 1}, whole.name + ".mixing",
               {mixingWeights(directions, weights.tensor), weights.role});
    graph.removeUnusedWeights();
}

} // namespace ty

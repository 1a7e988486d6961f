#include "engine/prune/importance.h"

#include "engine/ir/topology.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

/// Units are chosen in this many steps, each of which costs a pass over every Gram matrix.
constexpr std::int64_t rankingSteps = 96;

const Tensor* weightsOf(const ChannelGraph& channels, NodeId layer) {
    return channels.flat().boundTensor(channels.flat().node(layer), 1);
}

Eigen::VectorXf sharesOf(const Eigen::VectorXf& values) { return values / std::max(values.sum(), 1e-30F); }

/// The squared norm of the weights at each position of an axis, repeated for each group.
Eigen::VectorXf squaredNorms(const Tensor& weights, int axis, std::int64_t positions) {
    const Eigen::VectorXf norms = unfolded(weights, axis).rowwise().squaredNorm();
    return norms.replicate(positions / norms.size(), 1);
}

/// How large a layer's channels are likely to be. A batch norm after it sets that alone.
Eigen::VectorXf likelySquares(const ChannelGraph& channels, const Readers& readers, const ChannelLayer& layer,
                              std::int64_t count) {
    const Graph& graph = channels.flat();
    const std::vector<InputRef>& next = readers.of({layer.id, 0});
    const bool isNormalised = next.size() == 1 && graph.node(next[0].node).is("BatchNormalization") &&
                              graph.boundTensor(graph.node(next[0].node), 1);
    const Node& last = graph.node(isNormalised ? next[0].node : layer.id);
    Eigen::VectorXf squares =
        squaredNorms(*graph.boundTensor(last, 1), isNormalised ? 0 : 1 - layer.weightInputs.axis, count);
    if (const Tensor* bias = graph.boundTensor(last, 2); bias && bias->extents() == Extents{count})
        squares += unfolded(*bias, 0).col(0).cwiseMax(0).cwiseAbs2();
    return squares;
}

Eigen::VectorXf likelySquaresOfUnits(const ChannelGraph& channels, const Coupling& coupling) {
    const Readers readers(channels.flat());
    Eigen::VectorXf squares = Eigen::VectorXf::Zero(coupling.units);
    for (const ChannelLayer& layer : channels.layers() | std::views::values) {
        const auto units = coupling.unitAt.find(layer.output);
        if (units == coupling.unitAt.end() || !weightsOf(channels, layer.id))
            continue;
        const Eigen::VectorXf shares =
            sharesOf(likelySquares(channels, readers, layer, std::ssize(units->second)));
        for (Eigen::Index at = 0; at < shares.size(); ++at) {
            if (units->second[at] != Coupling::noUnit)
                squares[units->second[at]] += shares[at];
        }
    }
    return squares.isZero(0) ? Eigen::VectorXf::Ones(coupling.units) : squares;
}

/// What the units that are chosen so far leave unexplained of one value that layers read.
struct Unexplained {
    Integers unitAt;
    Gram gram;
    Eigen::VectorXf weights; ///< What the readers lose with each position, for each unit of its square.

    /// One step of a Cholesky factorisation.
    void explainBy(const std::set<std::int64_t>& units) {
        Integers chosen;
        for (std::int64_t at = 0; at < std::ssize(unitAt); ++at) {
            if (units.contains(unitAt[at]))
                chosen.push_back(at);
        }
        if (gram.products.size() == 0 || chosen.empty())
            return;
        const Eigen::LLT<FloatMatrix> factor(gram.products(chosen, chosen));
        if (factor.info() != Eigen::Success)
            return;
        FloatMatrix explained = gram.products(chosen, Eigen::indexing::all);
        factor.matrixL().solveInPlace(explained);
        addTransposedProduct(gram.products, -1, explained, explained);
        gram.squares = gram.squares.cwiseMin(gram.products.diagonal()).cwiseMax(0);
    }

    void addLosses(std::vector<double>& byUnit) const {
        for (std::int64_t at = 0; at < std::ssize(unitAt); ++at) {
            if (const float loss = gram.squares[at] * weights[at];
                unitAt[at] != Coupling::noUnit && std::isfinite(loss))
                byUnit[unitAt[at]] += loss;
        }
    }
};

std::map<ChannelAxis, Unexplained> valuesRead(const ChannelGraph& channels, const Coupling& coupling,
                                              const Grams& grams) {
    std::optional<Eigen::VectorXf> likely;
    std::map<ChannelAxis, Unexplained> values;
    const auto valueAt = [&](const ChannelAxis& axis) -> Unexplained& {
        const Integers& unitAt = coupling.unitAt.at(axis);
        const auto [entry, isNew] =
            values.try_emplace(axis, unitAt, Gram(), Eigen::VectorXf::Zero(std::ssize(unitAt)));
        if (isNew && grams.contains(axis)) {
            entry->second.gram = grams.at(axis);
        } else if (isNew) {
            if (!likely)
                likely = likelySquaresOfUnits(channels, coupling);
            entry->second.gram.squares =
                Eigen::VectorXf::NullaryExpr(std::ssize(unitAt), [&](Eigen::Index at) {
                    return unitAt[at] == Coupling::noUnit ? likely->mean() : (*likely)[unitAt[at]];
                });
        }
        return entry->second;
    };
    for (const ChannelLayer& reader : readersOf(channels, coupling)) {
        Unexplained& value = valueAt(reader.input);
        const Eigen::VectorXf norms =
            squaredNorms(*weightsOf(channels, reader.id), reader.weightInputs.axis, value.weights.size());
        value.weights += norms / std::max(norms.dot(value.gram.squares), 1e-30F);
    }
    if (values.empty())
        valueAt(coupling.own).weights.setOnes();
    return values;
}

/// Each axis needs a position, so its best unit goes to the front.
void protectLastUnits(const Coupling& coupling, Integers& order) {
    Integers places(order.size());
    for (std::int64_t place = 0; const std::int64_t unit : order)
        places[unit] = place++;
    std::set<std::int64_t> needed;
    for (const Integers& units : coupling.unitAt | std::views::values) {
        if (std::ranges::count(units, Coupling::noUnit) == 0)
            needed.insert(std::ranges::min(units, {}, [&](std::int64_t unit) { return places[unit]; }));
    }
    std::ranges::stable_partition(order, [&](std::int64_t unit) { return needed.contains(unit); });
}

} // namespace

std::vector<ChannelLayer> readersOf(const ChannelGraph& channels, const Coupling& coupling) {
    std::vector<ChannelLayer> readers;
    for (const ChannelLayer& layer : channels.layers() | std::views::values) {
        if (weightsOf(channels, layer.id) && coupling.unitAt.contains(layer.weightInputs) &&
            coupling.unitAt.contains(layer.input))
            readers.push_back(layer);
    }
    return readers;
}

UnitRanking rankUnits(const ChannelGraph& channels, const Coupling& coupling, const Grams& grams) {
    std::map<ChannelAxis, Unexplained> values = valuesRead(channels, coupling, grams);
    UnitRanking ranking{Integers(coupling.units)};
    std::iota(ranking.units.begin(), ranking.units.end(), 0);
    const std::int64_t step = (coupling.units + rankingSteps - 1) / rankingSteps;
    std::set<std::int64_t> chosen{Coupling::noUnit};
    for (std::span rest(ranking.units); !rest.empty(); rest = rest.subspan(chosen.size())) {
        std::vector<double> losses(coupling.units);
        for (Unexplained& value : values | std::views::values) {
            value.explainBy(chosen);
            value.addLosses(losses);
        }
        const auto lossOf = [&](std::int64_t unit) { return losses[unit]; };
        std::ranges::stable_sort(rest, std::greater(), lossOf);
        double error = std::transform_reduce(rest.begin(), rest.end(), 0.0, std::plus(), lossOf);
        chosen.clear();
        for (const std::int64_t unit : rest | std::views::take(step)) {
            chosen.insert(unit);
            ranking.errors.push_back(error);
            error -= losses[unit];
        }
    }
    ranking.errors.push_back(0);
    protectLastUnits(coupling, ranking.units);
    return ranking;
}

} // namespace ty

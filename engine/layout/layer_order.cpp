#include "engine/layout/layers.h"

#include <algorithm>
#include <ranges>
#include <span>

namespace ty {
namespace {

constexpr int mostSweeps = 8;

/// Counts inversions with a merge sort, which leaves `values` sorted.
std::int64_t countInversions(std::span<double> values) {
    if (values.size() < 2)
        return 0;
    const std::span left = values.first(values.size() / 2);
    const std::span right = values.subspan(left.size());
    std::int64_t count = countInversions(left) + countInversions(right);
    for (const double value : right)
        count += left.end() - std::ranges::upper_bound(left, value);
    std::ranges::inplace_merge(values, values.begin() + std::ssize(left));
    return count;
}

std::int64_t countCrossings(const Layers& layers) {
    std::int64_t count = 0;
    std::vector<std::pair<double, double>> ends;
    std::vector<double> lowerEnds;
    for (const std::vector<Layers::Link>& links : layers.links) {
        ends.clear();
        for (const Layers::Link& link : links) {
            if (!link.isConstant)
                ends.emplace_back(layers.vertices[link.upper].rank + link.upperPort,
                                  layers.vertices[link.lower].rank + link.lowerPort);
        }
        std::ranges::sort(ends);
        lowerEnds.clear();
        std::ranges::copy(ends | std::views::values, std::back_inserter(lowerEnds));
        count += countInversions(lowerEnds);
    }
    return count;
}

/// Sorts a row by the barycentre heuristic: the mean rank of each vertex's neighbours in the row above or
/// below. A vertex without such neighbours keeps its rank.
void sortRow(Layers& layers, std::size_t index, bool byRowAbove) {
    struct Barycentre {
        double sum = 0;
        int count = 0;
    };
    std::vector<int>& row = layers.rows[index];
    if (row.size() < 2)
        return;
    std::vector<Barycentre> barycentres(row.size());
    for (const Layers::Link& link : layers.links[byRowAbove ? index - 1 : index]) {
        if (byRowAbove && link.isConstant)
            continue;
        Barycentre& barycentre = barycentres[layers.vertices[byRowAbove ? link.lower : link.upper].rank];
        barycentre.sum += byRowAbove ? layers.vertices[link.upper].rank + link.upperPort
                                     : layers.vertices[link.lower].rank + link.lowerPort;
        ++barycentre.count;
    }
    const auto barycentreOf = [&](int vertex) { return barycentres[layers.vertices[vertex].rank]; };
    std::vector<int> movable;
    std::ranges::copy_if(row, std::back_inserter(movable),
                         [&](int vertex) { return barycentreOf(vertex).count > 0; });
    std::ranges::stable_sort(
        movable, {}, [&](int vertex) { return barycentreOf(vertex).sum / barycentreOf(vertex).count; });
    auto next = movable.begin();
    for (int rank = 0; rank < std::ssize(row); ++rank) {
        if (barycentres[rank].count > 0)
            row[rank] = *next++;
        layers.vertices[row[rank]].rank = rank;
    }
}

} // namespace

void orderLayers(Layers& layers) {
    std::int64_t fewest = countCrossings(layers);
    std::pair best(layers.rows, layers.vertices);
    for (int sweep = 0; sweep < mostSweeps && fewest > 0; ++sweep) {
        const bool goesDown = sweep % 2 == 0;
        for (std::size_t step = 1; step < layers.rows.size(); ++step)
            sortRow(layers, goesDown ? step : layers.rows.size() - 1 - step, goesDown);
        if (const std::int64_t count = countCrossings(layers); count < fewest) {
            fewest = count;
            best = {layers.rows, layers.vertices};
        }
    }
    std::tie(layers.rows, layers.vertices) = std::move(best);
}

} // namespace ty

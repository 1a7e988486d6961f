#include "widgets/profile/size_plot.h"

#include <algorithm>
#include <cmath>

namespace ty::ui {
namespace {

/// Joins the figures of several sets of sizes. Percentiles cannot be joined, so they come from the plotted
/// runs.
class SizePool {
public:
    void add(const std::vector<std::int64_t>& runsNs, const Summary& latency, const Padding& padding) {
        runsNs_.insert(runsNs_.end(), runsNs.begin(), runsNs.end());
        padding_.add(padding);
        if (latency.count > 0)
            measured_.push_back(latency);
    }

    const std::vector<std::int64_t>& runsNs() const { return runsNs_; }
    const Padding& padding() const { return padding_; }

    Summary latency() const {
        if (measured_.size() == 1)
            return measured_.front();
        Series series(std::max<std::size_t>(runsNs_.size(), 1));
        for (const std::int64_t latencyNs : runsNs_)
            series.add(latencyNs);
        Summary pooled = series.summary();
        pooled.count = 0;
        for (const Summary& part : measured_)
            pooled.count += part.count;
        return pooled;
    }

private:
    std::vector<std::int64_t> runsNs_;
    std::vector<Summary> measured_;
    Padding padding_;
};

SizePlot::Bin binOf(std::span<const SizePlot::Column> columns) {
    SizePool pool;
    double sum = 0;
    for (const SizePlot::Column& column : columns) {
        pool.add(column.runsNs, column.latency, column.padding);
        sum += column.size * static_cast<double>(column.runsNs.size());
    }
    const double middle =
        pool.runsNs().empty() ? columns.front().size : sum / static_cast<double>(pool.runsNs().size());
    return {columns.front().size, columns.back().size, middle, pool.latency(), pool.padding()};
}

} // namespace

SizePlot::SizePlot(const std::vector<SizeProfile>& sizes, const std::vector<double>& places) {
    std::map<double, SizePool> pools;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
        const SizeProfile& size = sizes[index];
        std::vector<std::int64_t> runsNs = size.latestNs;
        if (runsNs.empty() && size.latency.count > 0) // A recording may have no single runs.
            runsNs.push_back(std::llround(size.latency.medianNs));
        pools[places[index]].add(runsNs, size.latency, size.padding);
    }
    for (const auto& [size, pool] : pools)
        columns.push_back({size, pool.runsNs(), pool.latency(), pool.padding()});

    const auto binIndexOf = [this](std::size_t column) {
        if (columns.size() <= maxBins)
            return column;
        const double fraction =
            (columns[column].size - columns.front().size) / (columns.back().size - columns.front().size);
        return std::min(static_cast<std::size_t>(fraction * maxBins), maxBins - 1);
    };
    for (std::size_t first = 0, end = 0; first < columns.size(); first = end) {
        while (end < columns.size() && binIndexOf(end) == binIndexOf(first))
            ++end;
        bins.push_back(binOf(std::span(columns).subspan(first, end - first)));
    }
}

std::size_t SizePlot::columnNear(double size) const {
    const auto distanceOf = [size](const Column& column) { return std::abs(column.size - size); };
    return std::ranges::min_element(columns, {}, distanceOf) - columns.begin();
}

} // namespace ty::ui

#pragma once

#include "engine/profile/recorder.h"

namespace ty::ui {

/// A profile's latencies, arranged by size for a chart.
struct SizePlot {
    /// Everything of one size. Sets of sizes share a column if they differ only off the axis.
    struct Column {
        double size = 0;
        std::vector<std::int64_t> runsNs;
        Summary latency;
        Padding padding;
    };

    /// Neighbouring columns taken together, so that percentiles rest on enough runs.
    struct Bin {
        double low = 0;
        double high = 0;
        double middle = 0; ///< The mean size of its plotted runs.
        Summary latency;
        Padding padding;
    };

    static constexpr std::size_t maxBins = 16;

    SizePlot() = default;

    /// `places` has the size along the axis of each of `sizes`.
    SizePlot(const std::vector<SizeProfile>& sizes, const std::vector<double>& places);

    /// The index of the nearest column. There must be one.
    std::size_t columnNear(double size) const;

    std::vector<Column> columns; ///< Ascending.
    std::vector<Bin> bins;       ///< Ascending. A bin may have no runs yet.
};

} // namespace ty::ui

#pragma once

#include "engine/profile/node_timings.h"

#include <QColor>
#include <QString>

namespace ty::ui {

enum class HeatMetric : std::uint8_t { None, Time, Flops, Memory, Efficiency };

/// Maps one metric of the displayed nodes to a heat from 0 to 1. The hottest node has the most time, FLOPs,
/// or memory, or the lowest efficiency.
class HeatScale {
public:
    HeatScale() = default;
    HeatScale(HeatMetric metric, const NodeTimings& timings, const std::vector<NodeId>& shown);

    bool isEmpty() const { return largest_ <= 0; }
    double heatOf(const NodeTiming& timing) const;

    /// The metric as text, so that colour is not the only cue. With HeatMetric::None, it is the time.
    QString figureOf(const NodeTiming& timing) const;

    /// What the cold and the hot end stand for. Empty while there is nothing to colour.
    QString coldText() const;
    QString hotText() const;

    bool operator==(const HeatScale&) const = default;

private:
    std::optional<double> amountOf(const NodeTiming& timing) const;

    HeatMetric metric_ = HeatMetric::None;
    double largest_ = 0;
};

/// A node's fill colour for a heat from 0 to 1. Text stays readable on all of them.
QColor heatedFill(double heat);

} // namespace ty::ui

#pragma once

#include "engine/profile/node_timings.h"

#include <QColor>
#include <QString>

namespace ty::ui {

enum class HeatMetric : std::uint8_t { None, Time, Flops, Memory, Efficiency, Error };

/// Each node's numerical error, relative to its f32 result.
using NodeErrors = std::map<NodeId, double>;

/// Maps one metric of the displayed nodes to a heat from 0 to 1. The hottest node has the most time, FLOPs,
/// memory or error, or the lowest efficiency.
class HeatScale {
public:
    HeatScale() = default;
    HeatScale(HeatMetric metric, const NodeTimings& timings, const std::vector<NodeId>& shown);

    static HeatScale ofErrors(const NodeErrors& errors);

    bool isEmpty() const { return largest_ <= 0; }
    double heatOf(const NodeTiming& timing) const;
    double heatOfError(double error) const { return isEmpty() ? 0 : error / largest_; }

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

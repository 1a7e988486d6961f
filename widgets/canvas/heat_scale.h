#pragma once

#include "engine/profile/node_timings.h"

#include <QColor>
#include <QString>

namespace ty::ui {

enum class HeatMetric : std::uint8_t { None, Time, Flops, Memory, Efficiency, Error };

/// Relative to f32.
using NodeErrors = std::map<NodeId, double>;

/// Turns one figure of the nodes that are shown together into heat, from 0 to 1. Hot is where to look: the
/// most time, work or memory, or the least efficiency.
class HeatScale {
public:
    HeatScale() = default;
    HeatScale(HeatMetric metric, const NodeTimings& timings, const std::vector<NodeId>& shown);

    static HeatScale ofErrors(const NodeErrors& errors);

    bool isEmpty() const { return largest_ <= 0; }
    double heatOf(const NodeTiming& timing) const;
    double heatOfError(double error) const { return isEmpty() ? 0 : error / largest_; }

    /// The figure in words, so that colour is not all that tells it. Without a metric, it is the time.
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

/// A node's fill, which its text can still be read on.
QColor heatedFill(double heat);

} // namespace ty::ui

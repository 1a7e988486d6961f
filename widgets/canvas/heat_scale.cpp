#include "widgets/canvas/heat_scale.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <algorithm>

namespace ty::ui {

HeatScale::HeatScale(HeatMetric metric, const NodeTimings& timings, const std::vector<NodeId>& shown)
    : metric_(metric) {
    for (const NodeId id : shown) {
        if (const auto timing = timings.find(id); timing != timings.end())
            largest_ = std::max(largest_, amountOf(timing->second).value_or(0));
    }
}

std::optional<double> HeatScale::amountOf(const NodeTiming& timing) const {
    if (!timing.leads || !timing.hasRun)
        return std::nullopt;
    switch (metric_) {
    case HeatMetric::Time: return timing.share;
    case HeatMetric::Flops: return timing.flops;
    case HeatMetric::Memory: return static_cast<double>(timing.heldBytes);
    case HeatMetric::Efficiency: return timing.efficiency;
    default: return std::nullopt;
    }
}

double HeatScale::heatOf(const NodeTiming& timing) const {
    const std::optional<double> amount = amountOf(timing);
    if (!amount || isEmpty())
        return 0;
    return std::clamp(metric_ == HeatMetric::Efficiency ? 1 - *amount : *amount / largest_, 0.0, 1.0);
}

QString HeatScale::figureOf(const NodeTiming& timing) const {
    switch (metric_) {
    case HeatMetric::Flops: return toQt(formatQuantity(timing.flops, "FLOP"));
    case HeatMetric::Memory: return toQt(formatQuantity(static_cast<double>(timing.heldBytes), "B"));
    case HeatMetric::Efficiency: return timing.efficiency ? formatPercent(*timing.efficiency) : "";
    default: return toQt(formatDuration(timing.medianNs));
    }
}

QString HeatScale::coldText() const {
    if (isEmpty())
        return {};
    return metric_ == HeatMetric::Efficiency ? "100%" : "0";
}

QString HeatScale::hotText() const {
    if (isEmpty())
        return {};
    switch (metric_) {
    case HeatMetric::Time: return formatPercent(largest_) + " share";
    case HeatMetric::Efficiency: return "0% of ceiling";
    default: return toQt(formatQuantity(largest_, metric_ == HeatMetric::Flops ? "FLOP" : "B"));
    }
}

QColor heatedFill(double heat) {
    return mix(theme().control, theme().isDark ? QColor(0x8a4a12) : QColor(0xffc078), heat);
}

} // namespace ty::ui

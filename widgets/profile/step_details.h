#pragma once

#include "engine/profile/step_groups.h"

#include <QString>

namespace ty::ui {

/// The details of a step or a group of steps, as lines of plain text for a card or a tooltip.
struct StepDetails {
    QString title;
    QString share;   ///< "12% of the time"
    QString verdict; ///< Whether compute or memory bounds the step.
    QString work;    ///< Its times, FLOPs and bytes.
    QString kernel;  ///< The primitive kind, kernel, element type and layouts.
    QString warning; ///< Why that kernel is a slow one, if it is.
    std::optional<Bound> bound;

    QString whole() const;
    bool operator==(const StepDetails&) const = default;
};

StepDetails detailsOf(const StepProfile& step, const std::optional<Ceilings>& ceilings);
StepDetails detailsOf(const StepGroup& group, const Profile& profile,
                      const std::optional<Ceilings>& ceilings);

/// The input and output layouts, as in "nchw, OIhw8i8o to nChw8c", or a single layout if all are the same.
std::string layoutsOf(const StepInfo& step);

/// The `kernel` line of a step that is described at one sample's sizes, with the type of its result there.
QString describeKernelAtSample(const StepInfo& step);

} // namespace ty::ui

#pragma once

#include "engine/profile/step_groups.h"

#include <QString>

namespace ty::ui {

/// All that is known of a step or a group, in a few lines of plain text.
struct StepAccount {
    QString title;
    QString share;   ///< "12% of the time"
    QString verdict; ///< What bounds it.
    QString work;    ///< Its times, FLOPs and bytes.
    QString kernel;  ///< What runs it, and on what.
    QString warning; ///< Why that kernel is a slow one, if it is.
    std::optional<Bound> bound;

    QString whole() const;
    bool operator==(const StepAccount&) const = default;
};

StepAccount accountOf(const StepProfile& step, const std::optional<Ceilings>& ceilings);
StepAccount accountOf(const StepGroup& group, const Profile& profile,
                      const std::optional<Ceilings>& ceilings);

/// "nchw, OIhw8i8o to nChw8c", or one layout if nothing that it reads has another.
std::string layoutsOf(const StepInfo& step);

} // namespace ty::ui

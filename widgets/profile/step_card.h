#pragma once

#include "widgets/profile/step_account.h"

#include <QWidget>

namespace ty::ui {

/// Tells all about one step or group, under a view of many.
class StepCard : public QWidget {
public:
    StepCard();

    /// With nothing selected it shows what takes the most time, and says so.
    void setAccount(std::optional<StepAccount> account, bool isSelected);

    /// Leaves the times, FLOPs and bytes to the tooltip.
    void setCompact(bool isCompact);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::optional<StepAccount> account_;
    bool isSelected_ = false;
    bool isCompact_ = false;
};

} // namespace ty::ui

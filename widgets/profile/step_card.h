#pragma once

#include "widgets/profile/step_details.h"

#include <QWidget>

namespace ty::ui {

/// A card below a table or chart that shows the details of one step or group.
class StepCard : public QWidget {
public:
    StepCard();

    /// If `isSelected` is false, the card is captioned "Slowest:". Empty details hide the card.
    void setDetails(std::optional<StepDetails> account, bool isSelected);

    /// A compact card shows the times, FLOPs and bytes only in its tooltip.
    void setCompact(bool isCompact);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::optional<StepDetails> details_;
    bool isSelected_ = false;
    bool isCompact_ = false;
};

} // namespace ty::ui

#pragma once

#include "widgets/profile/live_view.h"

namespace ty::ui {

class RooflineChart;
class StepCard;

/// The Roofline tab: the roofline chart for this machine, and a card with the details of one step.
class RooflinePanel : public LiveView {
    Q_OBJECT

public:
    RooflinePanel(const Document& document, const LiveRun& live);

signals:
    void ceilingsWanted();

protected:
    void showResults(bool isNewPlan) override;
    void showSelection() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void showStep();

    QWidget* legend_;
    QToolButton* measure_;
    RooflineChart* chart_;
    StepCard* card_;

    /// A node may have several steps, and the selection does not tell which was clicked.
    std::optional<std::size_t> clickedStep_;
};

} // namespace ty::ui

#pragma once

#include "widgets/profile/live_view.h"
#include "widgets/profile/timeline_strip.h"

class QButtonGroup;
class QLabel;

namespace ty::ui {

/// The steps of one real run with timers: the latest, the slowest, or one picked from the history.
class TimelinePanel : public LiveView {
    Q_OBJECT

public:
    TimelinePanel(const Document& document, const LiveRun& live);

    /// Shows a run of the Moment with this serial number, and keeps a copy since the history drops old
    /// moments. Does nothing if the moment has been dropped already.
    void showMoment(qint64 serial);

protected:
    void showResults(bool isNewPlan) override;
    void showSelection() override;

private:
    enum RunChoice : std::uint8_t { Latest, Slowest, PickedTypical, PickedSlowest };

    void setPicked(std::optional<Moment> moment);
    RunChoice choice() const;
    const TimedRun* chosenRun() const;
    void showRun();
    QString captionOf(const TimedRun& run) const;
    QString moduleOf(const StepInfo& step) const;
    TimelineStrip::Context contextOf(std::int64_t step) const;

    QButtonGroup* choices_;
    QLabel* caption_;
    QToolButton* fit_;
    TimelineStrip* strip_;

    SharedSteps planSteps_;
    SharedSteps shownSteps_;
    std::optional<Moment> picked_;
};

} // namespace ty::ui

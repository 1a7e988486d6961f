#pragma once

#include "engine/profile/step_groups.h"
#include "widgets/profile/live_view.h"

class QComboBox;
class QLineEdit;

namespace ty::ui {

class LatencySummary;
class RoleBar;
class StepCard;
class StepTable;
class StepTableModel;

/// The Profile tab: a latency summary, the table of steps, and a card with the details of one row.
class ProfilePanel : public LiveView {
    Q_OBJECT

public:
    ProfilePanel(const Document& document, const LiveRun& live);

signals:
    void momentChosen(qint64 serial);

protected:
    void showResults(bool isNewPlan) override;
    void showSelection() override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QLayout* makeControls();
    void offerGroupings();
    Grouping chosenGrouping() const;
    void showPause();
    void showCard();
    void showHint();
    void chooseSelectedRows();

    LatencySummary* summary_;
    RoleBar* roles_;
    QLineEdit* filter_;
    QComboBox* grouping_;
    StepTableModel* steps_;
    StepTable* table_;
    StepCard* card_;
    std::optional<std::int64_t> pausedStep_;
    bool isShowingSelection_ = false;
};

} // namespace ty::ui

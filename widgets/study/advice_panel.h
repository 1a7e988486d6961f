#pragma once

#include "engine/study/advice.h"
#include "widgets/study/study_controls.h"

namespace ty::ui {

/// Lists what the live profile suggests. A remedy is measured on a copy before it can be accepted.
class AdvicePanel : public QWidget {
    Q_OBJECT

public:
    AdvicePanel(Document& document, LiveRun& live, StudyRun& study);

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    void showEvent(QShowEvent* event) override;

private:
    const Advice* chosen() const;
    void forget();
    void followResults();
    void showChosen();
    void tryChosen();
    void acceptChosen();

    Document& document_;
    LiveRun& live_;
    StudyRun& study_;
    std::vector<Advice> advice_;
    bool isCurrent_ = false; ///< `advice_` belongs to the current plan. It is computed only once per plan.
    std::map<const Advice*, QString> trials_;

    StudyTable* table_;
    QLabel* reason_;
    QLabel* remedy_;
    QLabel* trial_;
    QLabel* error_;
    QPushButton* try_;
    QPushButton* accept_;
};

} // namespace ty::ui

#pragma once

#include "engine/study/advice/advice.h"
#include "widgets/study/study_controls.h"

namespace ty::ui {

/// Lists what the live profile suggests. A remedy is measured on a copy before it can be accepted, and one
/// that turns out slower is no longer offered.
class AdvicePanel : public QWidget {
    Q_OBJECT

public:
    AdvicePanel(Document& document, LiveRun& live, StudyRun& study);

    /// Keeps what came of the remedy in this row, for as long as the model and its settings stay the same.
    void recordTrial(std::size_t row, RemedyTrial trial);

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    void showEvent(QShowEvent* event) override;

private:
    /// All that a measurement depends on.
    struct Conditions {
        Graph graph;
        RunSettings settings;
        WorkerLocation location;
        bool operator==(const Conditions&) const = default;
    };

    const Advice* chosen() const;
    std::optional<RemedyTrial> trialOf(const Advice& advice) const;
    void forget();
    void followResults();
    void showRows();
    void showChosen();
    void tryNextBriefly();
    void startTrial(std::size_t row, double seconds);
    void acceptChosen();

    Document& document_;
    LiveRun& live_;
    StudyRun& study_;
    std::vector<Advice> advice_;
    bool isCurrent_ = false; ///< `advice_` belongs to the current plan. It is computed only once per plan.
    double runNs_ = 0;
    Conditions conditions_; ///< Those of `trials_`.
    std::map<Remedy::Key, RemedyTrial> trials_;

    StudyTable* table_;
    QLabel* reason_;
    QLabel* remedy_;
    QLabel* trial_;
    QLabel* error_;
    QPushButton* try_;
    QPushButton* accept_;
};

} // namespace ty::ui

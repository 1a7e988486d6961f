#pragma once

#include "widgets/study/study_controls.h"

class QComboBox;
class QTabBar;

namespace ty::ui {

class BudgetForm;
class CandidatePlot;
class CandidatePreview;

/// Searches for a model that meets a budget, and plots the candidates as they are found. They outlast edits
/// and a cancelled search, because each is a whole model.
class ShrinkPanel : public QWidget {
    Q_OBJECT

public:
    ShrinkPanel(Document& document, const LiveRun& live, StudyRun& study);

    /// It belongs above the canvas.
    CandidatePreview& preview() const { return *preview_; }

signals:
    void samplesChosen(const QString& title, const std::vector<std::int64_t>& samples, std::int64_t shown);
    void exportWanted(const ty::Graph& candidate);

private:
    void arrange();
    QWidget* makeDetails();
    void start();
    void forget();
    void addCandidate(const Candidate& candidate);
    void finish(const ShrinkResult& result);
    void showOnCanvas(int candidate);
    void showFlip();
    void showChosen();
    void refresh();
    const Candidate* chosen() const;

    Document& document_;
    const LiveRun& live_;
    StudyRun& study_;
    const StudyRun::Receiver& receiver_;
    Graph searched_;
    Budget budget_;
    std::vector<Candidate> candidates_;
    Texts outcome_;                     ///< Empty unless the search came to its end.
    std::vector<std::int64_t> flipped_; ///< The sample in each row of flips_.
    CandidatePreview* preview_;
    BudgetForm* form_;
    CandidatePlot* plot_;
    QComboBox* choice_;
    QPushButton* start_;
    QPushButton* export_;
    QLabel* error_;
    QLabel* outdated_;
    QLabel* headline_;
    QLabel* account_;
    QLabel* changes_;
    QTabBar* tabs_;
    StudyTable* flips_;
    QWidget* details_ = nullptr;
};

} // namespace ty::ui

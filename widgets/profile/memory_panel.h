#pragma once

#include "engine/profile/memory_use.h"
#include "widgets/profile/live_view.h"

class QLabel;
class QStandardItemModel;

namespace ty::ui {

class FigureRow;
class FigureTable;
class MemoryChart;

/// Shows the memory that the plan allocates, the live bytes over one run, and the tensors that are alive at
/// the peak or at a clicked step.
class MemoryPanel : public LiveView {
public:
    MemoryPanel(const Document& document, const LiveRun& live);

protected:
    void showResults(bool isNewPlan) override;
    void showSelection() override;

private:
    void setUpTable();
    const RunTrace* shownTrace() const;
    std::size_t listedPosition() const;
    void showFigures();
    void showList();
    void showMarks();

    Profile shown_; ///< Only its steps are set. They are described at `shownShapes_`, if the sizes are mixed.
    InputShapes shownShapes_;
    MemoryUse use_;
    std::vector<ResultLife> listed_;
    /// An index into the plan's steps, so that it stays valid when the run takes another path.
    std::optional<std::int64_t> clickedStep_;

    FigureRow* figures_;
    MemoryChart* chart_;
    QLabel* caption_;
    QToolButton* toPeak_;
    QStandardItemModel* results_;
    FigureTable* table_;
};

} // namespace ty::ui

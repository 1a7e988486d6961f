#pragma once

#include "engine/profile/memory_use.h"
#include "widgets/profile/live_view.h"

class QLabel;
class QStandardItemModel;

namespace ty::ui {

class FigureRow;
class FigureTable;
class MemoryChart;

/// What the plan holds, the live bytes through one run, and what is alive at the peak or at a clicked step.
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

    MemoryUse use_;
    std::vector<ResultLife> listed_;
    std::optional<std::int64_t> clickedStep_; ///< Among the plan's, so that it outlasts a change of path.

    FigureRow* figures_;
    MemoryChart* chart_;
    QLabel* caption_;
    QToolButton* toPeak_;
    QStandardItemModel* results_;
    FigureTable* table_;
};

} // namespace ty::ui

#pragma once

#include "widgets/run/live_run.h"

#include <QWidget>

class QLabel;
class QStandardItemModel;

namespace ty::ui {

class FigureRow;
class FigureTable;
class HistoryChart;

/// Shows the latency of whole runs: headline figures, their history, the latency of each control-flow path,
/// and a caveat when the figures may mislead.
class LatencySummary : public QWidget {
    Q_OBJECT

public:
    LatencySummary();

    void showResults(const LiveRun& live);

signals:
    void momentChosen(qint64 serial);

    /// A path was clicked. `switches` are the Switch nodes that decide it.
    void pathChosen(const std::vector<ty::NodeId>& switches);

private:
    void showPaths(const Profile& profile);

    FigureRow* figures_;
    HistoryChart* history_;
    QStandardItemModel* paths_;
    FigureTable* pathTable_;
    QLabel* caveat_;
    std::vector<Route> routes_; ///< One route for each row of `paths_`.
};

} // namespace ty::ui

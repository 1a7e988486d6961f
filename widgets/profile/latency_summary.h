#pragma once

#include "widgets/run/live_run.h"

#include <QWidget>

class QLabel;
class QStandardItemModel;

namespace ty::ui {

class FigureRow;
class FigureTable;
class HistoryChart;

/// How long whole runs take: the headline figures, their history, each path's, and why they may mislead.
class LatencySummary : public QWidget {
    Q_OBJECT

public:
    LatencySummary();

    void showResults(const LiveRun& live);

signals:
    void momentChosen(qint64 serial);

    /// The Switches that decide a path.
    void pathChosen(const std::vector<ty::NodeId>& switches);

private:
    void showPaths(const Profile& profile);

    FigureRow* figures_;
    HistoryChart* history_;
    QStandardItemModel* paths_;
    FigureTable* pathTable_;
    QLabel* caveat_;
    std::vector<Route> routes_; ///< One for each row of the paths.
};

} // namespace ty::ui

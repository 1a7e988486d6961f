#pragma once

#include "widgets/model/live_run.h"
#include "widgets/panels/hinted_view.h"

#include <QTableView>

class QSortFilterProxyModel;

namespace ty::ui {

class Sparkline;
class StepTableModel;

/// The headline figures, their recent history, and the table of steps.
class ProfilePanel : public QWidget {
    Q_OBJECT

public:
    ProfilePanel(const Document& document, const LiveRun& live);

signals:
    void nodeChosen(ty::NodeId id);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    class Figures;

    void setUpTable();
    void refresh();
    void fitColumns();
    void scrollToSelection();

    const Document& document_;
    const LiveRun& live_;
    Figures* figures_;
    Sparkline* history_;
    QLabel* caveat_;
    StepTableModel* steps_;
    QSortFilterProxyModel* sorted_;
    Hinted<QTableView>* table_;
};

/// Why there are no timings to show, and what to do about it.
QString whyNoTimings(const Document& document, const LiveRun& live);

} // namespace ty::ui

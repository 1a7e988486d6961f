#pragma once

#include "widgets/tensors/values_model.h"

#include <QWidget>

class QScrollBar;
class QTableView;

namespace ty::ui {

/// Shows all of a ValuesModel's table, however large: its scroll bars span the whole, and the band slides
/// under them.
class ValuesTable : public QWidget {
    Q_OBJECT

public:
    explicit ValuesTable(ValuesModel& model);
    QTableView& view() const { return *view_; }

    CellRange cellsInView() const;
    CellRange selectedCells() const;

    /// Puts this cell at the top left, or as near to there as it goes.
    void scrollTo(TableCell corner);

    /// Selects it and scrolls to it.
    void goTo(TableCell cell);

signals:
    void scrolled();
    void copyWanted();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    /// One direction of scrolling.
    struct Travel {
        QScrollBar* inBand;
        QScrollBar* inWhole;
        std::int64_t TableCell::* coordinate;
    };

    TableCell corner() const;
    std::int64_t furthestCorner(const Travel& travel) const;
    std::int64_t cellsPerStep(const Travel& travel) const;
    void slideBandAround(TableCell corner);
    void followView();
    bool handleKey(const QKeyEvent& key);

    ValuesModel& model_;
    QTableView* view_;
    std::array<Travel, 2> travels_;
};

} // namespace ty::ui

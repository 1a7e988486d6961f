#pragma once

#include "widgets/tensors/values_model.h"

#include <QWidget>

class QScrollBar;
class QTableView;

namespace ty::ui {

/// Shows a ValuesModel of any size. Its own scroll bars span the whole table, and it slides the model's band
/// to follow them.
class ValuesTable : public QWidget {
    Q_OBJECT

public:
    explicit ValuesTable(ValuesModel& model);
    QTableView& view() const { return *view_; }

    CellRange cellsInView() const;
    CellRange selectedCells() const;

    /// Puts this cell at the top left, or as near to there as it goes.
    void scrollTo(TableCell corner);

    /// Selects the cell and scrolls to it.
    void goTo(TableCell cell);

signals:
    void scrolled();
    void copyWanted();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    /// One direction of scrolling, with the view's hidden scroll bar (`inBand`) and the visible one
    /// (`inWhole`).
    struct ScrollAxis {
        QScrollBar* inBand;
        QScrollBar* inWhole;
        std::int64_t TableCell::* coordinate;
    };

    TableCell corner() const;
    std::int64_t furthestCorner(const ScrollAxis& axis) const;
    std::int64_t cellsPerStep(const ScrollAxis& axis) const;
    void slideBandAround(TableCell corner);
    void followView();
    bool handleKey(const QKeyEvent& key);

    ValuesModel& model_;
    QTableView* view_;
    std::array<ScrollAxis, 2> scrollAxes_;
};

} // namespace ty::ui

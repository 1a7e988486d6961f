#pragma once

#include "engine/core/shape.h"

#include <QWidget>

class QComboBox;
class QSpinBox;

namespace ty::ui {

/// Chooses an index on each axis that a page does not show whole. Its controls wrap onto further lines.
class SliceBar : public QWidget {
    Q_OBJECT

public:
    /// With `choosesAxes`, the user also chooses the two axes that are shown: down, and across.
    explicit SliceBar(bool choosesAxes);

    /// Keeps the chosen indices, clamped to the new extents. In `shownAxes`, −1 means no axis.
    void setShape(const Extents& extents, std::vector<int> shownAxes);

    /// Selects the slice that holds the element at this row-major offset.
    void moveTo(std::int64_t offset);

    const std::vector<int>& shownAxes() const { return shownAxes_; }

    /// The offset of the slice's first element.
    std::int64_t start() const;
    bool offersChoice() const { return !offered_.empty(); }

signals:
    /// Emitted only for changes that the user makes.
    void changed();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    bool isShown(int axis) const;
    void showAxis(int side, int axis);
    void offerControls();
    void arrange();

    Extents extents_;
    std::vector<int> shownAxes_{-1, -1};
    std::vector<QComboBox*> axisBoxes_;
    /// One box for each axis of the highest rank shown so far. Spare boxes are hidden.
    std::vector<QSpinBox*> indexBoxes_;
    std::vector<QWidget*> offered_;
};

} // namespace ty::ui

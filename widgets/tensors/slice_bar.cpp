#include "widgets/tensors/slice_bar.h"

#include "widgets/common/theme.h"
#include "widgets/tensors/tensor_index.h"

#include <QComboBox>
#include <QSpinBox>
#include <limits>

namespace ty::ui {

SliceBar::SliceBar(bool choosesAxes) {
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    for (int side = 0; choosesAxes && side < 2; ++side) {
        auto* box = axisBoxes_.emplace_back(new QComboBox(this));
        box->setObjectName(side == 0 ? "rowAxis" : "columnAxis");
        box->setAccessibleName(side == 0 ? "The axis that runs down" : "The axis that runs across");
        box->setToolTip(box->accessibleName());
        box->setFont(uiFont(12));
        box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
        connect(box, &QComboBox::activated, this, [this, side](int axis) { showAxis(side, axis); });
    }
}

void SliceBar::setShape(const Extents& extents, std::vector<int> shownAxes) {
    if (extents == extents_ && shownAxes == shownAxes_)
        return; // What is being typed or chosen is left alone.
    extents_ = extents;
    shownAxes_ = std::move(shownAxes);
    while (indexBoxes_.size() < extents.size()) {
        const std::size_t axis = indexBoxes_.size();
        auto* box = indexBoxes_.emplace_back(new QSpinBox(this));
        box->setObjectName(QString("index%1").arg(axis));
        box->setAccessibleName(QString("Index on axis %1").arg(axis));
        box->setPrefix(QString("axis %1: ").arg(axis));
        box->setFont(uiFont(12));
        box->setKeyboardTracking(false);
        connect(box, &QSpinBox::valueChanged, this, &SliceBar::changed);
    }
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
        QSpinBox* box = indexBoxes_[axis];
        const QSignalBlocker quiet(box);
        box->setMaximum(static_cast<int>(
            std::clamp<std::int64_t>(extents[axis] - 1, 0, std::numeric_limits<int>::max())));
        box->setToolTip(QString("%1, from 0 to %2").arg(box->accessibleName()).arg(box->maximum()));
    }
    for (QComboBox* box : axisBoxes_) {
        box->clear();
        for (std::size_t axis = 0; axis < extents.size(); ++axis)
            box->addItem(QString("%1 axis %2 (%3)")
                             .arg(box == axisBoxes_[0] ? "↓" : "→")
                             .arg(axis)
                             .arg(extents[axis]));
    }
    offerControls();
}

void SliceBar::moveTo(std::int64_t offset) {
    const Extents index = elementCount(extents_) > 0 ? indexAtOffset(extents_, offset) : Extents();
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
        const QSignalBlocker quiet(indexBoxes_[axis]);
        indexBoxes_[axis]->setValue(static_cast<int>(index[axis]));
    }
}

std::int64_t SliceBar::start() const {
    std::int64_t offset = 0;
    for (int axis = 0; axis < std::ssize(extents_); ++axis)
        offset = offset * extents_[axis] + (isShown(axis) ? 0 : indexBoxes_[axis]->value());
    return offset;
}

bool SliceBar::isShown(int axis) const { return std::ranges::count(shownAxes_, axis) > 0; }

void SliceBar::showAxis(int side, int axis) {
    if (shownAxes_[1 - side] == axis)
        std::swap(shownAxes_[0], shownAxes_[1]);
    shownAxes_[side] = axis;
    offerControls();
    emit changed();
}

void SliceBar::offerControls() {
    offered_.clear();
    const auto offerIf = [this](bool isWanted, QWidget* control) {
        control->setVisible(isWanted);
        if (isWanted)
            offered_.push_back(control);
    };
    const bool hasPlanes = std::ranges::count_if(extents_, [](std::int64_t size) { return size > 1; }) > 1;
    for (std::size_t side = 0; side < axisBoxes_.size(); ++side) {
        axisBoxes_[side]->setCurrentIndex(shownAxes_[side]);
        offerIf(hasPlanes, axisBoxes_[side]);
    }
    for (int axis = 0; axis < std::ssize(indexBoxes_); ++axis)
        offerIf(axis < std::ssize(extents_) && extents_[axis] > 1 && !isShown(axis), indexBoxes_[axis]);
    arrange();
}

void SliceBar::resizeEvent(QResizeEvent* /*event*/) { arrange(); }

void SliceBar::arrange() {
    constexpr int lineHeight = 22;
    constexpr int gap = 4;
    QPoint next;
    for (QWidget* control : offered_) {
        const int needed = control->sizeHint().width();
        if (next.x() > 0 && next.x() + needed > width())
            next = {0, next.y() + lineHeight + gap};
        control->setGeometry(QRect(next, QSize(needed, lineHeight)));
        next.rx() += needed + gap;
    }
    setFixedHeight(next.y() + lineHeight);
}

} // namespace ty::ui

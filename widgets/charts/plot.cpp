#include "widgets/charts/plot.h"

#include "widgets/common/plain_text.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

namespace ty::ui {

Plot::Plot() { setMouseTracking(true); }

void Plot::setHint(const QString& hint) {
    if (std::exchange(hint_, hint) != hint)
        update();
}

void Plot::redraw() {
    update();
    if (QToolTip::isVisible())
        showReading();
}

void Plot::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    if (isEmpty())
        drawHint(painter, rect(), hint_);
    else
        paint(painter);
}

void Plot::mouseMoveEvent(QMouseEvent* event) {
    pointer_ = event->position();
    update();
    if (event->buttons() == Qt::NoButton)
        showReading();
}

void Plot::leaveEvent(QEvent* /*event*/) {
    pointer_.reset();
    update();
}

void Plot::showReading() {
    if (pointer_)
        QToolTip::showText(mapToGlobal(pointer_->toPoint()),
                           plainToolTip(isEmpty() ? QString() : readingAt(*pointer_)), this);
}

} // namespace ty::ui

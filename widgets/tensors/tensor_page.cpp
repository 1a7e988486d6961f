#include "widgets/tensors/tensor_page.h"

#include <QAction>
#include <QMouseEvent>

namespace ty::ui {

TensorPage::TensorPage(const QString& name) {
    setAccessibleName(name);
    setMouseTracking(true);
    setMinimumHeight(48);
    setContextMenuPolicy(Qt::ActionsContextMenu);
}

void TensorPage::setFacts(const TensorFacts& facts, bool keepsViewState) {
    facts_ = facts;
    if (!keepsViewState)
        forget();
    applyFacts(keepsViewState);
    update();
}

void TensorPage::offer(const TensorDigest& digest) {
    if (!canUse(digest))
        return;
    digest_ = digest;
    digestChanged();
}

void TensorPage::forget() {
    digest_.reset();
    digestChanged();
}

QString TensorPage::whyNotShown() const {
    return isNumber(facts_.element) ? ""
                                    : "These are strings. Values shows them, and Histogram their lengths.";
}

QString TensorPage::reading() const { return pointer_ && digest_ ? readingAt(*pointer_) : QString(); }

void TensorPage::viewChanged() {
    update();
    emit wantedChanged();
    emit readingChanged();
}

QAction* TensorPage::addOption(const QString& text) {
    QAction* option = addAction(text, this, &TensorPage::viewChanged);
    option->setCheckable(true);
    return option;
}

void TensorPage::mouseMoveEvent(QMouseEvent* event) {
    pointer_ = event->position();
    emit readingChanged();
}

void TensorPage::leaveEvent(QEvent* /*event*/) {
    pointer_.reset();
    emit readingChanged();
}

void TensorPage::resizeEvent(QResizeEvent* /*event*/) { emit wantedChanged(); }

} // namespace ty::ui

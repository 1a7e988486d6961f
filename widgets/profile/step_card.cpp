#include "widgets/profile/step_card.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/profile/bound_mark.h"

#include <QPainter>

namespace ty::ui {
namespace {

constexpr int cardLineHeight = 16;
constexpr int cardPadding = 4;

/// Draws `text` at one end of `line`, and shrinks `line` by the width used.
void drawAtEnd(QPainter& painter, QRectF& line, const QString& text, Qt::Alignment end) {
    drawLine(painter, line, text, uiFont(12), theme().mutedText, end);
    const double used = text.isEmpty() ? 0 : painter.fontMetrics().horizontalAdvance(text) + 6;
    line.adjust(end == Qt::AlignLeft ? used : 0, 0, end == Qt::AlignLeft ? 0 : -used, 0);
}

} // namespace

StepCard::StepCard() {
    setObjectName("stepCard");
    setAccessibleName("Details");
    setCompact(false);
    hide();
}

void StepCard::setDetails(std::optional<StepDetails> account, bool isSelected) {
    if (account == details_ && isSelected == isSelected_)
        return;
    details_ = std::move(account);
    isSelected_ = isSelected;
    const QString whole = details_ ? details_->whole() : QString();
    setToolTip(plainToolTip(whole));
    setAccessibleDescription(whole);
    setVisible(details_.has_value());
    update();
}

void StepCard::setCompact(bool isCompact) {
    isCompact_ = isCompact;
    setFixedHeight((isCompact ? 3 : 4) * cardLineHeight + 2 * cardPadding + 2);
}

void StepCard::paintEvent(QPaintEvent* /*event*/) {
    if (!details_)
        return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().line);
    painter.setBrush(mix(theme().panel, theme().control, 0.55));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);

    QRectF line(9, cardPadding, width() - 18, cardLineHeight);
    QRectF title = line;
    drawAtEnd(painter, title, isSelected_ ? "" : "Slowest:", Qt::AlignLeft);
    drawAtEnd(painter, title, details_->share, Qt::AlignRight);
    drawStepTitle(painter, title, details_->title, uiFont(13, QFont::Medium), theme().text);

    line.translate(0, cardLineHeight + 1);
    if (details_->bound)
        drawBoundMark(painter, {line.left() + 4.5, line.center().y()}, 3.8, *details_->bound);
    drawLine(painter, line.adjusted(details_->bound ? 14 : 0, 0, 6, 0), details_->verdict, uiFont(12),
             details_->bound ? theme().text : theme().mutedText);

    line.translate(0, cardLineHeight + 1);
    if (!isCompact_) {
        drawLine(painter, line, details_->work, uiFont(12), theme().mutedText);
        line.translate(0, cardLineHeight);
    }
    drawLine(painter, line, details_->kernel, uiFont(12),
             details_->warning.isEmpty() ? theme().mutedText : theme().warning);
}

} // namespace ty::ui

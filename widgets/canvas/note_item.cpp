#include "widgets/canvas/note_item.h"

#include "widgets/canvas/geometry.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>
#include <QStyleOptionGraphicsItem>

namespace ty::ui {
namespace {

constexpr double notePadding = 12;
constexpr double frameTitleHeight = 28;
constexpr double frameCornerSize = 16;
constexpr int noteTextFlags = int{Qt::AlignTop} | Qt::TextWordWrap;

QFont noteFont() { return uiFont(13); }

} // namespace

void NoteItem::present(const Note& note, bool highlighted) {
    prepareGeometryChange();
    text_ = toQt(note.text);
    highlighted_ = highlighted;
    const QRectF column(0, 0, noteWidth - 2 * notePadding, 0);
    size_ = {noteWidth, QFontMetricsF(noteFont()).boundingRect(column, noteTextFlags, shownText()).height() +
                            2 * notePadding};
    isFrame_ = note.frame.has_value();
    if (note.frame)
        size_ = QSizeF(note.frame->width, note.frame->height);

    setPos(toPoint(note.position));
}

QString NoteItem::shownText() const { return text_.isEmpty() ? "Type its text in the inspector." : text_; }

bool NoteItem::isCornerAt(QPointF point) const {
    return isFrame_ &&
           QRectF(body().bottomRight(), QSizeF(-frameCornerSize, -frameCornerSize)).contains(point);
}

bool NoteItem::isGrabbedAt(QPointF point) const {
    return body().contains(point) && (!isFrame_ || point.y() < y() + frameTitleHeight || isCornerAt(point));
}

void NoteItem::paintFrame(QPainter& painter, bool isFar) const {
    const QRectF box({}, size_);
    QColor fill = theme().mutedText;
    fill.setAlpha(16);
    painter.setPen(highlighted_ ? QPen(theme().accent, 2) : QPen(theme().strongLine, 1));
    painter.setBrush(fill);
    painter.drawRoundedRect(box, 8, 8);
    if (isFar)
        return;
    painter.setPen(theme().faintText);
    for (const double reach : {8.0, 12.0})
        painter.drawLine(box.bottomRight() - QPointF(reach, 4), box.bottomRight() - QPointF(4, reach));
    drawLine(painter, QRectF(notePadding, 0, size_.width() - 2 * notePadding, frameTitleHeight),
             shownText().simplified(), uiFont(13, QFont::Medium),
             text_.isEmpty() ? theme().faintText : theme().mutedText);
}

void NoteItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/, QWidget* /*widget*/) {
    const bool isFar =
        QStyleOptionGraphicsItem::levelOfDetailFromTransform(painter->worldTransform()) < detailZoom;
    if (isFrame_) {
        paintFrame(*painter, isFar);
        return;
    }
    const QRectF box({}, size_);
    painter->setPen(highlighted_ ? QPen(theme().accent, 2)
                                 : QPen(mix(theme().canvas, theme().warning, 0.3), 1));
    painter->setBrush(mix(theme().canvas, theme().warning, 0.08));
    painter->drawRoundedRect(box, 4, 4);
    if (isFar)
        return;
    painter->setFont(noteFont());
    painter->setPen(text_.isEmpty() ? theme().faintText : theme().text);
    painter->drawText(box.adjusted(notePadding, notePadding, -notePadding, 0), noteTextFlags, shownText());
}

} // namespace ty::ui

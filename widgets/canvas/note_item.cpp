#include "widgets/canvas/note_item.h"

#include "widgets/canvas/geometry.h"
#include "widgets/charts/plain_text.h"
#include "widgets/charts/theme.h"

#include <QPainter>
#include <QStyleOptionGraphicsItem>

namespace ty::ui {
namespace {

constexpr double notePadding = 12;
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
    setPos(toPoint(note.position));
}

void NoteItem::paint(QPainter* painter, const QStyleOptionGraphicsItem* /*option*/, QWidget* /*widget*/) {
    const QRectF box({}, size_);
    painter->setPen(highlighted_ ? QPen(theme().accent, 2)
                                 : QPen(mix(theme().canvas, theme().warning, 0.3), 1));
    painter->setBrush(mix(theme().canvas, theme().warning, 0.08));
    painter->drawRoundedRect(box, 4, 4);
    if (QStyleOptionGraphicsItem::levelOfDetailFromTransform(painter->worldTransform()) < detailZoom)
        return;
    painter->setFont(noteFont());
    painter->setPen(text_.isEmpty() ? theme().faintText : theme().text);
    painter->drawText(box.adjusted(notePadding, notePadding, -notePadding, 0), noteTextFlags, shownText());
}

} // namespace ty::ui

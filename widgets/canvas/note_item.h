#pragma once

#include "engine/io/model.h"

#include <QGraphicsItem>

namespace ty::ui {

/// Paints a note, as tall as its text needs.
class NoteItem : public QGraphicsItem {
public:
    explicit NoteItem(NoteId id) : id_(id) { setZValue(1.5); }

    NoteId id() const { return id_; }
    const QString& text() const { return text_; }
    void present(const Note& note, bool highlighted);
    QRectF body() const { return {pos(), size_}; }

    QRectF boundingRect() const override { return QRectF({}, size_).adjusted(-2, -2, 2, 2); }
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    QString shownText() const { return text_.isEmpty() ? "Type the note in the inspector." : text_; }

    NoteId id_;
    QString text_;
    QSizeF size_;
    bool highlighted_ = false;
};

} // namespace ty::ui

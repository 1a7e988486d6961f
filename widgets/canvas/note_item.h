#pragma once

#include "engine/model/model.h"

#include <QGraphicsItem>

namespace ty::ui {

/// Paints a note, as tall as its text needs, or a frame.
class NoteItem : public QGraphicsItem {
public:
    explicit NoteItem(NoteId id) : id_(id) {}

    NoteId id() const { return id_; }
    const QString& text() const { return text_; }
    bool isFrame() const { return isFrame_; }
    void present(const Note& note, bool highlighted);
    QRectF body() const { return {pos(), size_}; }

    /// A frame is dragged by its title and resized by its lower right corner. Clicks elsewhere reach the
    /// canvas.
    bool isGrabbedAt(QPointF point) const;
    bool isCornerAt(QPointF point) const;

    QRectF boundingRect() const override { return QRectF({}, size_).adjusted(-2, -2, 2, 2); }
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    QString shownText() const;
    void paintFrame(QPainter& painter, bool isFar) const;

    NoteId id_;
    QString text_;
    QSizeF size_;
    bool isFrame_ = false;
    bool highlighted_ = false;
};

} // namespace ty::ui

#pragma once

#include "widgets/canvas/node_face.h"

#include <QGraphicsItem>

namespace ty::ui {

/// Paints a node. It handles no input: the view's gestures do.
class NodeItem : public QGraphicsItem {
public:
    explicit NodeItem(NodeId id, double width = nodeWidth) : id_(id), card_(0, 0, width, nodeHeight) {
        setZValue(2);
    }

    NodeId id() const { return id_; }
    const NodeFace& face() const { return face_; }
    void setFace(NodeFace face);
    bool isHighlighted() const { return highlighted_; }
    void setHighlighted(bool highlighted);

    QRectF body() const { return card_.translated(pos()); }

    /// The port's position in scene coordinates.
    QPointF portPosition(bool isInput, int port) const;

    QRectF boundingRect() const override;
    void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

private:
    /// A short label beside the node, with its own background.
    struct Tag {
        QRectF box;
        QString text;
    };

    std::vector<Tag> layOutTags() const;
    void paintAsPatch(QPainter& painter) const;
    void paintNameOnly(QPainter& painter, const QColor& outline) const;
    void paintThumbnail(QPainter& painter, const Tensor& planes) const;
    void paintLayerTimes(QPainter& painter) const;
    void paintDebugMarks(QPainter& painter) const;
    void paintText(QPainter& painter) const;
    void paintPorts(QPainter& painter) const;
    void paintPortNames(QPainter& painter) const;
    QColor dimmed(const QColor& colour) const;

    NodeId id_;
    QRectF card_;
    NodeFace face_;
    std::vector<Tag> tags_;
    bool highlighted_ = false;
};

/// A round mark with ! in it for an error, and a triangular one for a warning.
void paintSeverity(QPainter& painter, const QRectF& box, Severity severity);

} // namespace ty::ui

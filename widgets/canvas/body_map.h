#pragma once

#include "engine/layout/grid.h"
#include "engine/model/model.h"

#include <QRect>

namespace ty::ui {

/// Where one body's nodes and wires lie, for finding those in an area without making an item of each.
class BodyMap {
public:
    struct Place {
        NodeId id{};
        QPoint topLeft;
    };

    struct Link {
        InputRef inputRef;
        Value source;
        bool isFirstOfValue = false; ///< Of the wires that carry its value.
        QRect span;                  ///< Of its nodes and bends. The wire may swing out sideways.

        /// No row lies between its nodes.
        bool isShort() const { return span.height() <= 2 * rowPitch + nodeHeight / 2; }
    };

    BodyMap() = default;
    BodyMap(const Model& model, NodeId scope);

    /// For a drag that is no edit yet.
    void move(const Positions& positions, const Bends& bends);

    bool contains(NodeId id) const { return indexOf(id) < corners_.size() && corners_[indexOf(id)]; }
    QPoint topLeftOf(NodeId id) const { return corners_.at(indexOf(id)).value_or(QPoint()); }
    QRect bounds() const { return bounds_; }

    /// From top to bottom.
    const std::vector<Place>& places() const { return places_; }
    std::vector<Place> placesIn(const QRectF& area) const;

    /// In the order of their inlets.
    const std::vector<Link>& links() const { return links_; }
    const Link& link(InputRef inputRef) const;

    /// How many lanes lie between this wire and the column of nodes that it passes, so that wires which skip
    /// over each other stay apart.
    int laneOf(const Link& link) const;

private:
    void index(const Bends& bends);
    void assignLanes() const;

    std::vector<std::optional<QPoint>> corners_; ///< By node index.
    std::vector<Place> places_;
    std::vector<Link> links_;
    QRect bounds_;
    mutable std::map<Value, int> lanes_; ///< Made when first needed.
};

} // namespace ty::ui

#pragma once

#include "engine/layout/grid.h"
#include "engine/model/model.h"

#include <QRect>

namespace ty::ui {

/// A spatial index of one body's nodes and wires. It finds those in an area without creating a graphics item
/// for each.
class BodyMap {
public:
    struct Place {
        NodeId id{};
        QPoint topLeft;
    };

    struct Link {
        InputRef inputRef;
        Value source;
        bool isFirstOfValue = false; ///< Whether this is the first of the wires that carry `source`.
        /// The first wire of a bundle is drawn for all of them, and the others have 0.
        int wireCount = 1;
        /// The bounding box of the two nodes and the bends. The routed wire may extend beyond it sideways.
        QRect span;

        /// Whether the two nodes are so close that no row of nodes fits between them.
        bool isShort() const { return span.height() <= 2 * rowPitch + nodeHeight / 2; }
    };

    BodyMap() = default;
    BodyMap(const Model& model, NodeId scope);

    /// Applies the positions of a drag in progress, which the document does not have yet.
    void move(const Positions& positions, const Bends& bends);

    bool contains(NodeId id) const { return indexOf(id) < corners_.size() && corners_[indexOf(id)]; }
    QPoint topLeftOf(NodeId id) const { return corners_.at(indexOf(id)).value_or(QPoint()); }
    QRect bounds() const { return bounds_; }

    /// Inputs, outputs, Switches or Merges of one kind that lie on one spot are a bundle, of which only the
    /// first is among the places. Empty for a node that is in none.
    const std::vector<NodeId>& bundleOf(NodeId id) const;

    /// The nodes, sorted from top to bottom.
    const std::vector<Place>& places() const { return places_; }
    std::vector<Place> placesIn(const QRectF& area) const;

    /// The wires, sorted by the input port at which they end.
    const std::vector<Link>& links() const { return links_; }
    const Link& link(InputRef inputRef) const;

    /// How many lanes lie between this wire and the column of nodes that it passes, so that wires which skip
    /// over each other stay apart.
    int laneOf(const Link& link) const;

private:
    void findBundles(const Graph& graph);
    void index(const Bends& bends);
    void assignLanes() const;

    std::vector<std::optional<QPoint>> corners_; ///< The top left corners, by node index.
    std::vector<Place> places_;
    std::vector<Link> links_;
    std::map<NodeId, NodeId> firstOfBundle_;
    std::map<NodeId, std::vector<NodeId>> bundles_; ///< By their first nodes.
    QRect bounds_;
    mutable std::map<Value, int> lanes_; ///< Computed on first use.
};

} // namespace ty::ui

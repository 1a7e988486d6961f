#include "widgets/canvas/canvas_view.h"
#include "widgets/canvas/gestures.h"
#include "widgets/canvas/node_offers.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/edits/edits.h"
#include "widgets/edits/port_choice.h"

#include <QPainter>

namespace ty::ui {
namespace {

class WireGesture : public Gesture {
public:
    WireGesture(CanvasView& view, const PortHit& port) : view_(view), anchor_(port), pressed_(port.node) {
        const Value* source =
            port.spot.isInput ? view.document().graph().node(port.node).wire(port.spot.port) : nullptr;
        if (source) {
            carried_ = InputRef{port.node, port.spot.port};
            anchor_ = {source->node,
                       {.port = source->port, .isInput = false},
                       view.canvas().nodeItem(source->node).portPosition(false, source->port)};
        }
    }

    void move(QPointF point) override {
        if (!std::exchange(loose_, point))
            findFittingPorts();
        if (carried_)
            view_.canvas().previewUnplugged(*carried_);
        target_ = targetAt(point);
        const std::optional<std::string> refusal = target_ ? refusalAt(*target_) : std::nullopt;
        refusal_ = toQt(refusal.value_or(""));
        if (refusal_.isEmpty() && target_ && target_->spot.isGate())
            view_.showNotice(target_->spot.name);
        else
            view_.showNotice(refusal_, true);
        view_.viewport()->update();
    }

    void finish(bool wasDragged) override {
        if (!wasDragged)
            view_.document().select(carried_ ? Selection{.wire = carried_} : Selection{{pressed_}});
        else if (target_ && refusal_.isEmpty())
            connectWire(view_.document(), valueOf(*target_), inputRefOf(*target_), carried_);
        else if (!target_ && carried_)
            disconnectWire(view_.document(), *carried_);
        else if (!target_ && loose_ && !view_.canvas().nodeAt(*loose_) &&
                 view_.visibleArea().contains(*loose_) && !anchor_.spot.isGate())
            offerNodesAt(*loose_);
    }

    void paint(QPainter& painter) const override {
        if (!loose_)
            return;
        painter.setPen(QPen(theme().good, 1.5));
        painter.setBrush(Qt::NoBrush);
        for (const QPointF port : fittingPorts_)
            painter.drawEllipse(port, 7, 7);
        const QPointF end = target_ ? target_->position : *loose_;
        const QPen pen(refusal_.isEmpty() ? theme().accent : theme().error, 2,
                       refusal_.isEmpty() ? Qt::SolidLine : Qt::DashLine);
        painter.strokePath(
            anchor_.spot.isInput ? wireCurve(end, anchor_.position) : wireCurve(anchor_.position, end), pen);
        painter.setPen(QPen(pen.color(), 2));
        painter.setBrush(Qt::NoBrush);
        if (target_)
            painter.drawEllipse(end, 7, 7);
    }

private:
    /// Offers nodes to add, positioned so that the new node's port is at the wire's loose end.
    void offerNodesAt(QPointF end) {
        const bool isAbove = anchor_.spot.isInput;
        offerNewNodes(view_,
                      toPosition(view_.aligned(end - QPointF(nodeWidth / 2.0, isAbove ? nodeHeight : 0))),
                      isAbove ? Attachment{.to = inputRefOf(anchor_)} : Attachment{.from = valueOf(anchor_)});
    }

    /// Finds the visible ports that are free, would make no cycle, and accept the wire's value.
    void findFittingPorts() {
        if (view_.zoom() < detailZoom)
            return;
        for (const NodeItem* item : view_.canvas().nodesIn(view_.visibleArea())) {
            for (const PortSpot& spot : item->face().ports) {
                const PortHit port{item->id(), spot, item->pos() + spot.offset};
                if (spot.isInput != anchor_.spot.isInput && !spot.isGate() && !refusalAt(port) &&
                    suits(valueOf(port), inputRefOf(port)))
                    fittingPorts_.push_back(port.position);
            }
        }
    }

    bool suits(Value from, InputRef to) const {
        const Document& document = view_.document();
        const Node& reader = document.graph().node(to.node);
        const Operator* definition = document.operatorOf(to.node);
        const ValueFacts* facts = document.analysis().factsOf(from);
        if (reader.hasInput(to.port) && carried_ != to)
            return false;
        if (reader.is(own::switchNode) && to.port == 1)
            return !facts || facts->type.element == ElementType::Bool || isInteger(facts->type.element);
        return !definition || to.port != dataPortOf(reader, *definition) || canRead(*definition, facts);
    }

    /// The port under the pointer, or else the best port of the node under the pointer: preferably a free
    /// one, and then the nearest.
    std::optional<PortHit> targetAt(QPointF point) const {
        std::optional<PortHit> port = view_.portNear(point);
        const bool isAnchor = port && port->position == anchor_.position;
        if (isAnchor || (port && port->spot.isInput != anchor_.spot.isInput))
            return isAnchor ? std::nullopt : port;
        const NodeItem* item = view_.canvas().nodeAt(point);
        if (port || !item)
            return port;
        const Node& node = view_.document().graph().node(item->id());
        const auto cost = [&](const PortSpot& spot) {
            const bool isTaken =
                spot.isInput && node.hasInput(spot.port) && carried_ != InputRef{node.id, spot.port};
            return std::tuple(spot.isInput == anchor_.spot.isInput, spot.isGate(),
                              isTaken || (spot.isMinor && !spot.isInput), spot.isPredicate != carriesBool(),
                              std::abs(item->x() + spot.offset.x() - point.x()));
        };
        const auto best = std::ranges::min_element(item->face().ports, {}, cost);
        return best == item->face().ports.end()
                   ? std::nullopt
                   : std::optional(PortHit{node.id, *best, item->pos() + best->offset});
    }

    bool carriesBool() const {
        const ValueFacts* facts =
            anchor_.spot.isInput ? nullptr
                                 : view_.document().analysis().factsOf({anchor_.node, anchor_.spot.port});
        return facts && facts->type.element == ElementType::Bool;
    }

    std::optional<std::string> refusalAt(const PortHit& target) const {
        if (target.spot.isInput == anchor_.spot.isInput)
            return std::format(
                "Both ends are {}. A wire runs from the bottom of one node to the top of another.",
                target.spot.isInput ? "inputs" : "outputs");
        return refusalOf(view_.document(), valueOf(target), inputRefOf(target));
    }

    Value valueOf(const PortHit& target) const {
        const PortHit& output = anchor_.spot.isInput ? target : anchor_;
        return {output.node, output.spot.port};
    }

    InputRef inputRefOf(const PortHit& target) const {
        const PortHit& input = anchor_.spot.isInput ? anchor_ : target;
        return {input.node, input.spot.port};
    }

    CanvasView& view_;
    PortHit anchor_; ///< The fixed end of the wire.
    NodeId pressed_;
    std::optional<InputRef> carried_;
    std::optional<QPointF> loose_;
    std::optional<PortHit> target_;
    std::vector<QPointF> fittingPorts_;
    QString refusal_;
};

} // namespace

std::unique_ptr<Gesture> beginWiring(CanvasView& view, const PortHit& port) {
    return std::make_unique<WireGesture>(view, port);
}

} // namespace ty::ui

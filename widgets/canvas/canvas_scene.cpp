#include "widgets/canvas/canvas_scene.h"

#include "engine/ir/bodies.h"
#include "widgets/canvas/halt_marks.h"
#include "widgets/charts/plain_text.h"
#include "widgets/charts/theme.h"

#include <QPainter>
#include <QStyleOptionGraphicsItem>
#include <QtMath>

namespace ty::ui {
namespace {

constexpr double gridPitch = 24;

/// The view can pan this far past the graph.
constexpr double roomAroundGraph = 20'000;

QRectF around(QPointF point, double reach) {
    return {point - QPointF(reach, reach), QSizeF(2 * reach, 2 * reach)};
}

/// There is little room between wires, so batch_size×sequence_length becomes batch×seq.
Dim abridged(const Dim& dim) {
    constexpr qsizetype maxSymbolLetters = 10;
    if (std::ssize(dim.symbol()) < maxSymbolLetters)
        return dim;
    QStringList words = toQt(dim.symbol()).split('_');
    if (words.size() > 1 && (words.last() == "size" || words.last() == "length"))
        words.removeLast();
    for (QString& word : words)
        word = word == "sequence" ? "seq" : word;
    const QString symbol = words.join('_');
    return Dim::named(
        (symbol.size() > maxSymbolLetters ? symbol.left(maxSymbolLetters - 1) + "…" : symbol).toStdString());
}

QString wireLabel(const ValueFacts* facts) {
    if (!facts)
        return {};
    TensorType type = facts->type;
    if (type.isTable())
        return QString("table of %1").arg(type.entries.size());
    std::ranges::transform(type.shape, type.shape.begin(), abridged);
    if (type.element == ElementType::F32)
        return toQt(toString(type.shape));
    return toQt(type.shape.empty() ? std::string(nameOf(type.element)) : toString(type));
}

/// Deletes the items whose keys `isGone` picks.
template <class Items, class Predicate>
void deleteItems(Items& items, const Predicate& isGone) {
    std::erase_if(items, [&](const auto& entry) {
        const bool gone = isGone(entry.first);
        if (gone)
            delete entry.second;
        return gone;
    });
}

} // namespace

CanvasScene::CanvasScene(const Document& document, const LiveRun& live, QObject* parent)
    : QGraphicsScene(parent), document_(document), live_(live) {
    connect(&document, &Document::changed, this, &CanvasScene::syncStructure);
    connect(&document, &Document::selectionChanged, this, &CanvasScene::syncFaces);
    connect(&document, &Document::selectionChanged, this, &CanvasScene::syncNotes);
    connect(&document, &Document::scopeChanged, this, [this] { syncStructure(Change::Edited); });
    connect(&live, &LiveRun::updated, this, &CanvasScene::syncFaces);
    syncStructure(Change::Replaced);
}

void CanvasScene::syncStructure(Change change) {
    const Graph& graph = document_.graph();
    if (change != Change::Moved) {
        const auto isElsewhere = [&](NodeId id) {
            return !graph.contains(id) || graph.node(id).parent != document_.scope();
        };
        deleteItems(nodes_, isElsewhere);
        deleteItems(wires_, [&](Inlet inlet) {
            return isElsewhere(inlet.node) || !graph.node(inlet.node).wire(inlet.port);
        });
        restingFaces_.clear();
        for (const NodeId id : graph.childrenOf(document_.scope())) {
            const Node& node = graph.node(id);
            restingFaces_[node.id] = restingFace(document_, node.id);
            if (!nodes_.contains(node.id))
                addItem(nodes_[node.id] = new NodeItem(node.id));
            for (const int port : node.wiredPorts()) {
                if (const Inlet inlet{node.id, port}; !wires_.contains(inlet))
                    addItem(wires_[inlet] = new WireItem(inlet));
            }
        }
        syncFaces();
    }
    syncPositions();
}

void CanvasScene::colourBy(HeatMetric metric) {
    heatMetric_ = metric;
    syncNodeFaces();
}

void CanvasScene::syncFaces() {
    syncNodeFaces();
    syncWireFaces();
    if (shownPrimitives() != outlined_)
        outlinePrimitives();
}

void CanvasScene::syncNodeFaces() {
    const Graph& graph = document_.graph();
    const LiveResults& results = live_.results();
    std::map<NodeId, std::vector<Diagnostic>> problems;
    for (Diagnostic& problem : live_.problems()) {
        // A problem inside a body shows on the node that has the body.
        const std::optional<NodeId> shown = ancestorIn(graph, document_.scope(), problem.node);
        if (shown && shown != problem.node)
            problem = {problem.severity, *shown, std::nullopt, describe(graph, problem)};
        problems[problem.node].push_back(problem);
    }
    heatScale_ = HeatScale(heatMetric_, results.timings, graph.childrenOf(document_.scope()));
    std::map<NodeId, HaltMarks> marks;
    if (const Halt* halt = results.halt())
        marks = haltMarksOf(*halt, graph, document_.scope());
    for (const auto& [id, item] : nodes_) {
        NodeFace face =
            liveFace(restingFaces_.at(id), graph, graph.node(id), results, heatScale_, problems[id]);
        face.hasBreak = std::ranges::count(live_.debugger().breaks().nodes, id) > 0;
        face.halt = std::move(marks[id]);
        item->setFace(std::move(face));
        item->setHighlighted(document_.selection().nodes.contains(id));
    }
}

void CanvasScene::syncWireFaces() {
    const LiveResults& results = live_.results();
    const Selection& selection = document_.selection();
    std::map<Value, QString> printed;
    if (const Halt* halt = results.halt()) {
        for (const auto& [value, text] : halt->values)
            printed[value] = toQt(text);
    }
    std::set<Value> labelled; // The labels of wires that fan out would cover each other.
    for (const auto& [inlet, item] : wires_) {
        const Value value = *document_.graph().node(inlet.node).wire(inlet.port);
        const ValueFacts* facts = live_.factsOf(value);
        const bool saysItself = document_.graph().node(value.node).is("Constant");
        const bool hasLabel = inlet.port != gatePort &&
                              (selection.wire == inlet || (!saysItself && labelled.insert(value).second));
        const bool isValue = hasLabel && printed.contains(value);
        // Among printed values, the shape 1 would be taken for one.
        const bool showsShape = hasLabel && facts && (printed.empty() || facts->type.shape.size() > 1);
        const QString label = isValue ? printed.at(value) : wireLabel(showsShape ? facts : nullptr);
        item->setFace({.label = inlet.port == gatePort ? "gate" : label,
                       .isValue = isValue,
                       .isPredicate = facts && facts->type.element == ElementType::Bool,
                       .isDead = results.deadValues.contains(value),
                       .isBlamed = nodes_.at(inlet.node)->face().blamedInputs.contains(inlet.port),
                       .isHighlighted = selection.wire == inlet});
    }
}

void CanvasScene::syncNotes() {
    const std::map<NoteId, Note>& notes = document_.model().notes;
    deleteItems(notes_,
                [&](NoteId id) { return !notes.contains(id) || notes.at(id).parent != document_.scope(); });
    for (const auto& [id, note] : notes) {
        if (note.parent != document_.scope())
            continue;
        if (!notes_.contains(id))
            addItem(notes_[id] = new NoteItem(id));
        notes_[id]->present(note, document_.selection().note == id);
    }
}

void CanvasScene::syncPositions() {
    syncNotes();
    bounds_ = {};
    for (const auto& [id, item] : notes_)
        bounds_ |= item->body();
    for (const auto& [id, item] : nodes_) {
        item->setPos(toPoint(document_.positionOf(id)));
        bounds_ |= item->body();
    }
    // It only grows, so that an edit never scrolls the view.
    if (const QRectF near = bounds_.adjusted(-roomAroundGraph / 2, -roomAroundGraph / 2, roomAroundGraph / 2,
                                             roomAroundGraph / 2);
        !sceneRect().contains(near))
        setSceneRect(sceneRect() |
                     bounds_.adjusted(-roomAroundGraph, -roomAroundGraph, roomAroundGraph, roomAroundGraph));
    for (const auto& [inlet, item] : wires_) {
        routeWireTo(inlet);
        item->show();
    }
    isPreviewing_ = false;
    outlinePrimitives();
}

void CanvasScene::previewNote(NoteId id, const Note& note) {
    isPreviewing_ = true;
    notes_.at(id)->present(note, true);
}

void CanvasScene::previewBends(Inlet inlet, const std::vector<Position>& points) {
    isPreviewing_ = true;
    routeWireTo(inlet, points);
}

void CanvasScene::previewUnplugged(Inlet inlet) {
    isPreviewing_ = true;
    wires_.at(inlet)->hide();
}

void CanvasScene::endPreview() {
    if (isPreviewing_)
        syncPositions();
}

void CanvasScene::previewPositions(const Positions& positions) {
    isPreviewing_ = true;
    for (const auto& [id, position] : positions)
        nodes_.at(id)->setPos(toPoint(position));
    for (const auto& [inlet, item] : wires_) {
        if (positions.contains(inlet.node) ||
            positions.contains(document_.graph().node(inlet.node).wire(inlet.port)->node))
            routeWireTo(inlet);
    }
    outlinePrimitives();
}

void CanvasScene::routeWireTo(Inlet inlet) {
    const auto bends = document_.model().bends.find(inlet);
    routeWireTo(inlet, bends == document_.model().bends.end() ? std::vector<Position>() : bends->second);
}

void CanvasScene::routeWireTo(Inlet inlet, const std::vector<Position>& points) {
    std::vector<QPointF> bends;
    std::ranges::transform(points, std::back_inserter(bends), toPoint);
    const Value from = *document_.graph().node(inlet.node).wire(inlet.port);
    const auto obstaclesIn = [this](const QRectF& area) {
        std::vector<QRectF> bodies;
        std::ranges::transform(nodesIn(area), std::back_inserter(bodies), &NodeItem::body);
        return bodies;
    };
    wires_.at(inlet)->setRoute(routeWireThrough(nodeItem(from.node).portPosition(false, from.port), bends,
                                                nodeItem(inlet.node).portPosition(true, inlet.port),
                                                obstaclesIn));
}

std::vector<std::vector<NodeId>> CanvasScene::shownPrimitives() const {
    std::vector<std::vector<NodeId>> primitives;
    for (const auto& [id, timing] : live_.results().timings) {
        if (!timing.primitive.empty() && timing.primitive.front() == id &&
            std::ranges::all_of(timing.primitive, [this](NodeId member) { return shows(member); }))
            primitives.push_back(timing.primitive);
    }
    return primitives;
}

void CanvasScene::outlinePrimitives() {
    const bool hadAny = !outlines_.empty();
    outlined_ = shownPrimitives();
    outlines_.clear();
    for (const std::vector<NodeId>& members : outlined_) {
        std::vector<QRectF> bodies;
        std::vector<QPainterPath> wires;
        QRectF box;
        for (const NodeId member : members) {
            box |= bodies.emplace_back(nodeItem(member).body());
            const Node& node = document_.graph().node(member);
            for (const int port : node.wiredPorts()) {
                if (std::ranges::count(members, node.wire(port)->node) > 0)
                    wires.push_back(wireItem({member, port}).route().path);
            }
        }
        outlines_.emplace_back(bodies, wires, nodesIn(box).size() > members.size());
    }
    if (hadAny || !outlines_.empty())
        update();
}

std::vector<const NodeItem*> CanvasScene::nodesIn(const QRectF& area) const {
    std::vector<const NodeItem*> found;
    for (const QGraphicsItem* item : items(area, Qt::IntersectsItemBoundingRect)) {
        if (const auto* node = dynamic_cast<const NodeItem*>(item);
            node && node->id() != NodeId{} && node->body().intersects(area))
            found.push_back(node);
    }
    return found;
}

const NodeItem* CanvasScene::nodeAt(QPointF point) const {
    const std::vector<const NodeItem*> found = nodesIn(around(point, 0.5));
    return found.empty() ? nullptr : found.front();
}

const NoteItem* CanvasScene::noteAt(QPointF point) const {
    for (const auto& [id, item] : notes_ | std::views::reverse) {
        if (item->isGrippedAt(point))
            return item;
    }
    return nullptr;
}

std::optional<Inlet> CanvasScene::wireAt(QPointF point, double reach) const {
    for (const QGraphicsItem* item : items(around(point, reach), Qt::IntersectsItemBoundingRect)) {
        if (const auto* wire = dynamic_cast<const WireItem*>(item); wire && wire->passesNear(point, reach))
            return wire->inlet();
    }
    return std::nullopt;
}

std::vector<Inlet> CanvasScene::wiresCrossing(const QLineF& line) const {
    std::vector<Inlet> crossed;
    for (const QGraphicsItem* item : items(QRectF(line.p1(), line.p2()).normalized().adjusted(-1, -1, 1, 1),
                                           Qt::IntersectsItemBoundingRect)) {
        if (const auto* wire = dynamic_cast<const WireItem*>(item); wire && wire->crosses(line))
            crossed.push_back(wire->inlet());
    }
    return crossed;
}

std::optional<PortHit> CanvasScene::portAt(QPointF point, double reach) const {
    std::optional<PortHit> nearest;
    for (const NodeItem* item : nodesIn(around(point, reach))) {
        for (const PortSpot& spot : item->face().ports) {
            if (const double distance = QLineF(point, item->pos() + spot.offset).length(); distance < reach) {
                nearest = {item->id(), spot, item->pos() + spot.offset};
                reach = distance;
            }
        }
    }
    return nearest;
}

void CanvasScene::drawBackground(QPainter* painter, const QRectF& exposed) {
    painter->fillRect(exposed.adjusted(-2, -2, 2, 2), theme().canvas);
    const double zoom = QStyleOptionGraphicsItem::levelOfDetailFromTransform(painter->worldTransform());
    if (zoom < detailZoom || !showsGrid_)
        return;
    QPolygonF dots;
    for (int row = qFloor(exposed.top() / gridPitch); row <= qCeil(exposed.bottom() / gridPitch); ++row) {
        for (int column = qFloor(exposed.left() / gridPitch); column <= qCeil(exposed.right() / gridPitch);
             ++column)
            dots << QPointF(column, row) * gridPitch;
    }
    painter->setRenderHint(QPainter::Antialiasing, false);
    painter->setPen(QPen(mix(theme().canvas, theme().strongLine, 0.7), 0));
    painter->drawPoints(dots);
    painter->setRenderHint(QPainter::Antialiasing);

    for (const PrimitiveOutline& outline : outlines_)
        outline.paint(*painter, exposed);
}

} // namespace ty::ui

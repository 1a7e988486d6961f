#include "widgets/canvas/canvas_scene.h"

#include "widgets/common/theme.h"

namespace ty::ui {
namespace {

/// The view can pan this far past the graph, or by the graph's own size if that is more.
constexpr double roomAroundGraph = 20'000;

/// How far a label may extend beside its wire, in scene units.
constexpr double labelReach = 260;

QRectF around(QPointF point, double reach) {
    return {point - QPointF(reach, reach), QSizeF(2 * reach, 2 * reach)};
}

} // namespace

CanvasScene::CanvasScene(const Document& document, const LiveRun& live, QObject* parent)
    : QGraphicsScene(parent), document_(document), live_(live) {
    setItemIndexMethod(NoIndex);
    connect(&document, &Document::changed, this, &CanvasScene::followDocument);
    connect(&document, &Document::selectionChanged, this, &CanvasScene::followResults);
    connect(&document, &Document::selectionChanged, this, &CanvasScene::followNotes);
    connect(&document, &Document::scopeChanged, this, [this] { followDocument(Change::Edited); });
    connect(&live.store(), &ResultStore::updated, this, &CanvasScene::followResults);
    connect(&live.store(), &ResultStore::trainingUpdated, this, &CanvasScene::followResults);
    connect(&live.store(), &ResultStore::overlayChanged, this, &CanvasScene::followResults);
    followDocument(Change::Replaced);
}

void CanvasScene::followDocument(Change change) {
    if (change != Change::Moved)
        nodes_.clear();
    followPlaces();
    followResults();
}

void CanvasScene::followPlaces() {
    map_ = BodyMap(document_.model(), document_.scope());
    bends_ = document_.model().bends;
    wires_.clear();
    outlines_.clear();
    unplugged_.reset();
    isPreviewing_ = false;
    followNotes();
    bounds_ = map_.bounds();
    for (const NoteItem& item : notes_ | std::views::values)
        bounds_ |= item.body();
    // The scene rectangle only grows, so that an edit never scrolls the view.
    const double room = std::max({roomAroundGraph, 2 * bounds_.width(), 2 * bounds_.height()});
    if (!sceneRect().contains(bounds_.adjusted(-room / 2, -room / 2, room / 2, room / 2)))
        setSceneRect(sceneRect() | bounds_.adjusted(-room, -room, room, room));
}

void CanvasScene::followResults() {
    ++revision_;
    faces_.reset();
    patches_.clear();
    update();
}

void CanvasScene::followNotes() {
    const std::map<NoteId, Note>& notes = document_.model().notes;
    std::erase_if(notes_, [&](const auto& entry) {
        return !notes.contains(entry.first) || notes.at(entry.first).parent != document_.scope();
    });
    for (const auto& [id, note] : notes) {
        if (note.parent == document_.scope())
            notes_.try_emplace(id, id).first->second.present(note, document_.selection().note == id);
    }
    update();
}

void CanvasScene::colourBy(HeatMetric metric) {
    heatMetric_ = metric;
    followResults();
}

const CanvasFaces& CanvasScene::faces() const {
    return faces_ ? *faces_
                  : faces_.emplace(document_, live_, map_, heatMetric_, live_.store().overlay().colouring);
}

const std::vector<QRgb>& CanvasScene::patches() const {
    if (!patches_.empty())
        return patches_;
    patches_.resize(document_.graph().indexLimit());
    std::map<NodeTint, QRgb> colours;
    for (const BodyMap::Place& place : map_.places()) {
        const auto [known, isNew] = colours.try_emplace(faces().tintOf(place.id));
        if (isNew)
            known->second = known->first.colour().rgb();
        patches_[indexOf(place.id)] = known->second;
    }
    for (const NodeId id : document_.selection().nodes)
        patches_[indexOf(id)] = theme().accent.rgb();
    return patches_;
}

bool CanvasScene::hasNoteOnRight(NodeId id) const {
    constexpr double tagReach = 120;
    const QRectF beside(map_.topLeftOf(id) + QPointF(nodeWidth, 0), QSizeF(tagReach, nodeHeight));
    return std::ranges::any_of(notes_ | std::views::values, [&](const NoteItem& note) {
        return !note.isFrame() && note.body().intersects(beside);
    });
}

const NodeItem& CanvasScene::nodeItem(NodeId id) const {
    const auto [entry, isNew] = nodes_.try_emplace(id, id);
    ShownNode& shown = entry->second;
    if (isNew)
        shown.baseFace = staticFace(document_, id);
    if (std::exchange(shown.revision, revision_) != revision_) {
        NodeFace face = faces().ofNode(shown.baseFace, id);
        const auto& sizes = live_.store().training().gradientSizes;
        const auto& marks = live_.store().overlay().marks;
        if (const auto size = sizes.find(id); size != sizes.end())
            face.tag = size->second > 0 ? "∇ " + QString::number(size->second, 'g', 2) : "no gradient";
        if (const auto mark = marks.find(id); mark != marks.end())
            face.tag = mark->second;
        const std::vector<NodeId>& bundle = map_.bundleOf(id);
        if (!bundle.empty())
            showBundle(face, document_.graph(), bundle);
        face.hasTagsOnLeft = hasNoteOnRight(id);
        shown.item.setFace(std::move(face));
        const auto isSelected = [this](NodeId member) {
            return document_.selection().nodes.contains(member);
        };
        shown.item.setHighlighted(isSelected(id) || std::ranges::any_of(bundle, isSelected));
    }
    shown.item.setPos(map_.topLeftOf(id));
    return shown.item;
}

const WireItem& CanvasScene::wireItem(InputRef inputRef) const { return itemOf(map_.link(inputRef)); }

const WireItem& CanvasScene::itemOf(const BodyMap::Link& link) const {
    ShownWire& shown = wires_.try_emplace(link.inputRef, link.inputRef).first->second;
    if (std::exchange(shown.revision, revision_) != revision_)
        shown.item.setFace(faces().ofWire(link));
    const std::pair ends(map_.topLeftOf(link.source.node), map_.topLeftOf(link.inputRef.node));
    if (std::exchange(shown.routedEnds, ends) != ends)
        shown.item.setRoute(routeOf(link));
    return shown.item;
}

WireRoute CanvasScene::routeOf(const BodyMap::Link& link) const {
    const auto placeOf = [this](NodeId id, bool isInput, int port) {
        return map_.topLeftOf(id) + offsetOfPort(portSpotsOf(document_.graph(), document_.graph().node(id),
                                                             document_.operatorOf(id)),
                                                 isInput, port);
    };
    const auto obstaclesIn = [this](const QRectF& area) {
        std::vector<QRectF> bodies;
        for (const BodyMap::Place& place : map_.placesIn(area))
            bodies.push_back(nodeRect(place.topLeft));
        return bodies;
    };
    const QPointF from = placeOf(link.source.node, false, link.source.port);
    const QPointF to = placeOf(link.inputRef.node, true, link.inputRef.port);
    const auto points = bends_.find(link.inputRef);
    if (points == bends_.end())
        return routeWire(from, to, obstaclesIn, map_.laneOf(link));
    std::vector<QPointF> bends;
    std::ranges::transform(points->second, std::back_inserter(bends), toPoint);
    return routeWireThrough(from, bends, to, obstaclesIn);
}

std::vector<const BodyMap::Link*> CanvasScene::linksNear(const QRectF& area) const {
    std::vector<const BodyMap::Link*> near;
    for (const BodyMap::Link& link : map_.links()) {
        if (link.wireCount == 0 || link.span.top() - rowPitch > area.bottom() ||
            link.span.bottom() + rowPitch < area.top())
            continue;
        const double reach = labelReach + (link.isShort() ? 0 : laneReach + columnPitch);
        if (link.span.left() - reach <= area.right() && link.span.right() + reach >= area.left() &&
            link.inputRef != unplugged_)
            near.push_back(&link);
    }
    return near;
}

const PrimitiveOutline& CanvasScene::outlineOf(const std::vector<NodeId>& members) const {
    if (const auto known = outlines_.find(members); known != outlines_.end())
        return known->second;
    std::vector<QRectF> bodies;
    std::vector<QPainterPath> wires;
    QRectF box;
    for (const NodeId member : members) {
        box |= bodies.emplace_back(nodeRect(map_.topLeftOf(member)));
        const Node& node = document_.graph().node(member);
        for (const int port : node.wiredPorts()) {
            if (std::ranges::count(members, node.wire(port)->node) > 0)
                wires.push_back(wireItem(InputRef{member, port}).route().path);
        }
    }
    return outlines_.try_emplace(members, bodies, wires, map_.placesIn(box).size() > members.size())
        .first->second;
}

QRectF CanvasScene::drawnBounds() const {
    QRectF bounds = bounds_;
    for (const BodyMap::Place& place : map_.places())
        bounds |= nodeItem(place.id).sceneBoundingRect();
    for (const BodyMap::Link& link : map_.links())
        bounds |= itemOf(link).boundingRect();
    return bounds;
}

void CanvasScene::previewNote(NoteId id, const Note& note) {
    isPreviewing_ = true;
    notes_.at(id).present(note, true);
    update();
}

void CanvasScene::previewBends(InputRef inputRef, const std::vector<Position>& points) {
    bends_[inputRef] = points;
    wires_.erase(inputRef);
    previewPositions({});
}

void CanvasScene::previewUnplugged(InputRef inputRef) {
    isPreviewing_ = true;
    unplugged_ = inputRef;
    update();
}

void CanvasScene::previewPositions(const Positions& positions) {
    isPreviewing_ = true;
    map_.move(positions, bends_);
    std::erase_if(outlines_, [&](const auto& entry) {
        return std::ranges::any_of(entry.first, [&](NodeId id) { return positions.contains(id); });
    });
    update();
}

void CanvasScene::endPreview() {
    if (isPreviewing_)
        followPlaces();
}

std::vector<const NodeItem*> CanvasScene::nodesIn(const QRectF& area) const {
    std::vector<const NodeItem*> found;
    for (const BodyMap::Place& place : map_.placesIn(area))
        found.push_back(&nodeItem(place.id));
    std::ranges::sort(found, std::greater(), &NodeItem::id);
    return found;
}

const NodeItem* CanvasScene::nodeAt(QPointF point) const {
    const std::vector<const NodeItem*> found = nodesIn(around(point, 0.5));
    return found.empty() ? nullptr : found.front();
}

const NoteItem* CanvasScene::noteAt(QPointF point) const {
    for (const NoteItem& item : notes_ | std::views::values | std::views::reverse) {
        if (item.isGrabbedAt(point))
            return &item;
    }
    return nullptr;
}

std::optional<InputRef> CanvasScene::wireAt(QPointF point, double reach) const {
    if (reach > rowPitch)
        return std::nullopt; // Zoomed out this far, a click cannot single out a wire.
    std::optional<InputRef> found;
    for (const BodyMap::Link* link : linksNear(around(point, reach))) {
        const WireItem& wire = itemOf(*link);
        if ((!found || wire.zValue() >= wireItem(*found).zValue()) && wire.passesNear(point, reach))
            found = link->inputRef;
    }
    return found;
}

std::vector<InputRef> CanvasScene::wiresCrossing(const QLineF& line) const {
    std::vector<InputRef> crossed;
    for (const BodyMap::Link* link : linksNear(QRectF(line.p1(), line.p2()).normalized())) {
        if (itemOf(*link).crosses(line))
            crossed.push_back(link->inputRef);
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

} // namespace ty::ui

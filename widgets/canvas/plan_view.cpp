#include "widgets/canvas/plan_view.h"

#include "engine/ir/bodies.h"
#include "engine/layout/layered_layout.h"
#include "widgets/canvas/plan_graph.h"
#include "widgets/canvas/wire_item.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QApplication>
#include <QMouseEvent>
#include <QScopedValueRollback>

namespace ty::ui {
namespace {

/// A step's title names all its nodes, so its box is wider than a node's.
constexpr double stepWidth = 1.75 * nodeWidth;
constexpr double planMargin = 40;
constexpr double roomAroundPlan = 4'000;

NodeFace faceOfStep(const StepInfo& step, const Node& node, const Document& document) {
    const Operator* definition = document.operatorOf(step.nodes.front());
    NodeFace face{.name = toQt(step.isReorder() ? "reorder" : step.shortTitle()),
                  .caption = toQt(std::format("{} · {}", stepOfNode(node.id) + 1,
                                              step.isReorder() ? step.layouts : step.impl)),
                  .category = definition && !step.isReorder() ? definition->category : Category::Data,
                  .isInserted = step.isReorder(),
                  .problems = toQt("\n" + step.title())};
    for (const bool isInput : {true, false}) {
        const int count = isInput ? node.inputCount() : node.outputCount();
        for (int port = 0; port < count; ++port)
            face.ports.push_back({.port = port,
                                  .isInput = isInput,
                                  .offset = {stepWidth * (port + 0.5) / count, isInput ? 0.0 : nodeHeight}});
    }
    if (!step.condition.empty())
        face.problems += toQt("\nRuns when " + step.condition);
    if (step.isReference()) {
        face.severity = Severity::Warning;
        face.problems += "\nThis is one of oneDNN's slow reference kernels.";
    }
    return face;
}

/// For example "1×64×56×56 nChw8c".
QString labelOfResult(const StepResult& result) {
    QString type = toQt(result.type);
    if (type.startsWith("f32 "))
        type.remove(0, 4);
    return type + " " + toQt(result.layout);
}

} // namespace

PlanView::PlanView(const Document& document, const LiveRun& live) : document_(document), live_(live) {
    setScene(new QGraphicsScene(this));
    setAccessibleName("Plan");
    connect(&live.store(), &ResultStore::updated, this, &PlanView::followResults);
    connect(&document, &Document::selectionChanged, this, [this] { followSelection(!isChoosing_); });
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change == Change::Replaced)
            setViewSetByUser(false);
    });
}

void PlanView::colourBy(HeatMetric metric) {
    heatMetric_ = metric;
    followResults();
}

void PlanView::fitToView() { fitArea(bounds_.adjusted(-planMargin, -planMargin, planMargin, planMargin)); }

void PlanView::showEvent(QShowEvent* /*event*/) {
    followResults();
    followSelection(true);
}

void PlanView::followResults() {
    if (!isVisible())
        return;
    const std::vector<StepProfile>& latest = live_.store().live().profile.steps;
    if (!std::ranges::equal(latest, steps_, isSameStep, &StepProfile::info)) {
        steps_.clear();
        std::ranges::transform(latest, std::back_inserter(steps_), &StepProfile::info);
        rebuild();
        followSelection(false);
    }
    showTimes();
}

void PlanView::rebuild() {
    scene()->clear();
    boxes_.clear();
    staticFaces_.clear();
    bounds_ = {};
    cursor_ = -1;
    const Graph graph = graphOfSteps(steps_, document_.graph());
    for (const auto& [id, position] : layOut(graph)) {
        NodeItem* box = boxes_.emplace_back(new NodeItem(id, stepWidth));
        box->setFace(
            staticFaces_.emplace_back(faceOfStep(steps_[stepOfNode(id)], graph.node(id), document_)));
        box->setPos(position.x * stepWidth / nodeWidth, position.y);
        scene()->addItem(box);
        bounds_ |= box->body();
    }
    addWires(graph);
    viewport()->update();
    if (boxes_.empty())
        return;
    setSceneRect(sceneRect() |
                 bounds_.adjusted(-roomAroundPlan, -roomAroundPlan, roomAroundPlan, roomAroundPlan));
    if (isViewSetByUser())
        return;
    fitToView();
    if (zoom() >= readableZoom)
        return;
    setZoom(1);
    const double x =
        bounds_.width() < viewport()->width() ? bounds_.center().x() : boxes_[0]->body().center().x();
    centerOn(x, bounds_.top() - planMargin / 2 + viewport()->height() / 2.0);
}

void PlanView::addWires(const Graph& graph) {
    const auto obstaclesIn = [this](const QRectF& area) {
        std::vector<QRectF> bodies;
        for (const QGraphicsItem* item : scene()->items(area, Qt::IntersectsItemBoundingRect)) {
            if (const auto* box = dynamic_cast<const NodeItem*>(item); box && box->body().intersects(area))
                bodies.push_back(box->body());
        }
        return bodies;
    };
    std::set<Value> labelled;
    for (const Node& node : graph.nodes()) {
        for (const int port : node.wiredPorts()) {
            const Value from = *node.wire(port);
            const std::vector<StepResult>& results = steps_[stepOfNode(from.node)].results;
            const bool namesItsSources = !steps_[stepOfNode(node.id)].sources.empty();
            auto* wire = new WireItem({node.id, port});
            wire->setRoute(routeWire(boxes_[stepOfNode(from.node)]->portPosition(false, from.port),
                                     boxes_[stepOfNode(node.id)]->portPosition(true, port), obstaclesIn));
            if (namesItsSources && from.port < std::ssize(results) && labelled.insert(from).second)
                wire->setFace({.label = labelOfResult(results[from.port])});
            scene()->addItem(wire);
        }
    }
}

void PlanView::showTimes() {
    const LiveResults& results = live_.store().live();
    NodeTimings timings;
    std::vector<NodeId> ids;
    for (const NodeItem* box : boxes_) {
        ids.push_back(box->id());
        timings[box->id()] = timingOf(results.profile.steps[stepOfNode(box->id())], live_.store().ceilings());
    }
    heatScale_ = HeatScale(heatMetric_, timings, ids);

    std::set<std::int64_t> taken;
    if (results.capture) {
        for (const StepTime& time : results.capture->path.steps)
            taken.insert(time.step);
    }
    const std::optional<std::int64_t> paused = results.pause() ? results.pause()->step : std::nullopt;
    for (std::int64_t step = 0; step < std::ssize(boxes_); ++step) {
        NodeFace face = staticFaces_[step];
        face.isSkipped = !taken.empty() && !taken.contains(step) && !results.pause();
        face.pause = {.isCurrent = paused == step, .isPending = paused && step > *paused};
        showTiming(face, nodeOfStep(step), timings, heatScale_);
        boxes_[step]->setFace(std::move(face));
    }
}

void PlanView::followSelection(bool reveals) {
    if (!isVisible())
        return;
    const Graph& graph = document_.graph();
    const auto isSelected = [&](NodeId id) {
        const std::optional<NodeId> shown =
            graph.contains(id) ? ancestorIn(graph, document_.scope(), id) : std::nullopt;
        return shown && document_.selection().nodes.contains(*shown);
    };
    for (std::int64_t step = 0; step < std::ssize(boxes_); ++step) {
        boxes_[step]->setHighlighted(std::ranges::any_of(steps_[step].nodes, isSelected));
        if (reveals && boxes_[step]->isHighlighted() && !steps_[step].isReorder()) {
            reveals = false;
            cursor_ = step;
            revealArea(boxes_[step]->body());
        }
    }
}

void PlanView::choose(std::int64_t step) {
    cursor_ = step;
    const std::vector<NodeId> ids = steps_[step].nodes;
    const QScopedValueRollback choosing(isChoosing_, true);
    if (std::ranges::all_of(ids, [this](NodeId id) { return document_.graph().contains(id); }))
        emit nodesChosen(ids);
}

void PlanView::mousePressEvent(QMouseEvent* event) { pressedAt_ = draggedTo_ = event->pos(); }

void PlanView::mouseMoveEvent(QMouseEvent* event) {
    if (event->buttons() != Qt::NoButton)
        panBy(event->pos() - std::exchange(draggedTo_, event->pos()));
}

void PlanView::mouseReleaseEvent(QMouseEvent* event) {
    if ((event->pos() - pressedAt_).manhattanLength() >= QApplication::startDragDistance())
        return;
    const QPointF point = mapToScene(event->pos());
    const auto box =
        std::ranges::find_if(boxes_, [&](const NodeItem* item) { return item->body().contains(point); });
    if (box != boxes_.end())
        choose(box - boxes_.begin());
}

void PlanView::keyPressEvent(QKeyEvent* event) {
    if (boxes_.empty() || (event->key() != Qt::Key_Up && event->key() != Qt::Key_Down)) {
        ZoomView::keyPressEvent(event);
        return;
    }
    choose(
        std::clamp<std::int64_t>(cursor_ + (event->key() == Qt::Key_Up ? -1 : 1), 0, std::ssize(boxes_) - 1));
    revealArea(boxes_[cursor_]->body());
}

void PlanView::drawBackground(QPainter* painter, const QRectF& exposed) {
    painter->fillRect(exposed.adjusted(-2, -2, 2, 2), theme().canvas);
    if (!boxes_.empty())
        return;
    painter->save();
    painter->resetTransform();
    drawHint(*painter, viewport()->rect(),
             "Once the model has run, its steps appear here\nas they are executed.");
    painter->restore();
}

} // namespace ty::ui

#pragma once

#include "widgets/canvas/node_item.h"
#include "widgets/canvas/zoom_view.h"
#include "widgets/run/live_run.h"

namespace ty::ui {

/// The plan as it is executed: a box for each step, reorders included, with the layouts between them.
class PlanView : public ZoomView {
    Q_OBJECT

public:
    PlanView(const Document& document, const LiveRun& live);

    /// In the order of the plan's steps.
    const std::vector<NodeItem*>& boxes() const { return boxes_; }
    const HeatScale& heatScale() const { return heatScale_; }
    void colourBy(HeatMetric metric);
    void fitToView() override;

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    void showEvent(QShowEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void drawBackground(QPainter* painter, const QRectF& exposed) override;

private:
    void followResults();
    void followSelection(bool reveals);
    void rebuild();
    void addWires(const Graph& graph);
    void showTimes();
    void choose(std::int64_t step);

    const Document& document_;
    const LiveRun& live_;
    std::vector<StepInfo> steps_;
    std::vector<NodeItem*> boxes_;
    std::vector<NodeFace> staticFaces_;
    QRectF bounds_;
    HeatMetric heatMetric_ = HeatMetric::Time;
    HeatScale heatScale_;
    std::int64_t cursor_ = -1; ///< The current step for the arrow keys, or -1.
    bool isChoosing_ = false;
    QPoint pressedAt_;
    QPoint draggedTo_;
};

} // namespace ty::ui

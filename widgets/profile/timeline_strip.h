#pragma once

#include "engine/profile/history.h"
#include "widgets/charts/plot.h"
#include "widgets/profile/run_spans.h"

#include <functional>

namespace ty::ui {

/// Draws one timed run on a time axis that zooms and pans. A position is an index into the run's RunSpans.
class TimelineStrip : public Plot {
    Q_OBJECT

public:
    /// What the strip needs to know about a step besides its time in this run.
    struct Context {
        QColor colour;
        bool isSelected = false;
        Summary usual; ///< The step's timing statistics. Empty if the current plan has no such step.
        bool hasMixedSizes = false; ///< A long call may then only be a large one.
        QString module;
    };
    using ContextOf = std::function<Context(std::int64_t step)>;

    explicit TimelineStrip(ContextOf contextOf);

    /// Keeps the current zoom. If `steps` is null, the strip is cleared.
    void setRun(const TimedRun& run, SharedSteps steps);

    void showModules(bool shows);

    bool isZoomed() const { return zoomed_.has_value(); }
    void fit();

    /// Pans to the first selected step, unless one is in view.
    void revealSelection();

    PlotAxis axis() const;
    QRectF boxOf(std::size_t position) const;
    QString readingAt(QPointF point) const override;

signals:
    void nodeChosen(ty::NodeId id);
    void zoomChanged();

protected:
    bool isEmpty() const override { return spans_.size() == 0; }
    void paint(QPainter& painter) const override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Window {
        double startNs = 0;
        double lengthNs = 0;
    };
    struct Drag {
        double fromX = 0;
        double fromStartNs = 0;
        bool hasMoved = false;
    };

    QRectF band() const;
    const StepInfo& stepAt(std::size_t position) const { return (*steps_)[spans_.at(position).step]; }
    Context contextAt(std::size_t position) const { return contextOf_(spans_.at(position).step); }
    std::optional<RunSpans::Span> spanAt(QPointF point) const;
    QString readingOf(std::size_t position) const;

    void showWindow(Window window);
    void zoomAbout(double x, double factor);
    void panBy(double pixels);
    void reveal(std::size_t position);
    void chooseAt(std::size_t position);
    void chooseNeighbour(int direction);

    void paintAxis(QPainter& painter) const;
    void paintModules(QPainter& painter) const;
    void paintTimeOutsideSteps(QPainter& painter) const;

    ContextOf contextOf_;
    SharedSteps steps_;
    RunSpans spans_;
    bool showsModules_ = false;
    std::optional<Window> zoomed_;
    std::optional<Drag> drag_;
    /// The step from which the arrow keys continue. The selection alone does not identify it, because a node
    /// may have several steps.
    std::optional<std::int64_t> chosenStep_;
};

} // namespace ty::ui

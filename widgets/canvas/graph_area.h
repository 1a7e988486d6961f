#pragma once

#include "widgets/canvas/heat_scale.h"
#include "widgets/run/live_run.h"

#include <QWidget>

class QStackedWidget;
class QTabBar;
class QToolButton;

namespace ty::ui {

class CanvasView;
class HeatLegend;
class PlanView;
class ZoomView;

/// The central widget: the canvas or the plan view, under a header with tabs and display options.
class GraphArea : public QWidget {
public:
    GraphArea(Document& document, LiveRun& live);

    CanvasView& canvas() const { return *canvas_; }
    PlanView& plan() const { return *plan_; }
    ZoomView& shownView() const;
    void showCanvas();

    /// Sets the third page, which has a tab only while it is offered.
    void setExtraPage(QWidget* page);
    void offerExtraPage(bool isOffered);
    void showExtraPage();

    /// Inserts a bar under the tabs.
    void addBar(QWidget* bar);

    /// Adds a bar under the canvas.
    void addFooter(QWidget* bar);

    /// The display options as actions, for a menu.
    const QList<QAction*>& viewActions() const { return viewActions_; }

private:
    void followOverlay();
    QToolButton* makeColourChooser();
    QToolButton* makeThumbnailToggle();
    void refreshLegend();
    void askForThumbnails();

    LiveRun& live_;
    CanvasView* canvas_;
    PlanView* plan_;
    QTabBar* tabs_;
    QStackedWidget* pages_;
    HeatLegend* legend_;
    QAction* thumbnails_;
    QList<QAction*> viewActions_;
    QTimer thumbnailTimer_; ///< Delays thumbnail requests until the view stops moving.
};

} // namespace ty::ui

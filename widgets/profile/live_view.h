#pragma once

#include "widgets/run/live_run.h"

#include <QWidget>

class QToolButton;

namespace ty::ui {

/// The base class of views that follow the live profile and the selection. A hidden view is not updated until
/// it is shown again.
class LiveView : public QWidget {
    Q_OBJECT

public:
    LiveView(const Document& document, const LiveRun& live);

signals:
    /// The user chose these nodes. `ids` is not empty, and every node is in the graph.
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    /// Unless `isNewPlan`, the steps are the same as before, and only their times differ.
    virtual void showResults(bool isNewPlan) = 0;

    /// Also called after the results of a new plan.
    virtual void showSelection() = 0;

    const Document& document() const { return document_; }
    const LiveRun& live() const { return live_; }

    /// A copy of the profile, made just before the last showResults(). A copy is needed because an edit
    /// clears the live run's profile before any view is notified.
    const Profile& profile() const { return profile_; }

    /// Empty while there is no plan.
    const NodeRoles& roles() const;

    /// Whether one of the step's nodes is selected, or lies inside a selected Module or Loop.
    bool isSelected(const StepInfo& step) const;

    /// Emits nodesChosen(), without the nodes that are no longer in the graph.
    void choose(const std::vector<NodeId>& ids);

    /// True while the selection is changing because of choose().
    bool isChoosing() const { return isChoosing_; }

    /// Why there are no timings to show, and what to do about it.
    QString whyNoTimings() const;

    void showEvent(QShowEvent* event) override;

private:
    void followResults();
    void followSelection();

    const Document& document_;
    const LiveRun& live_;
    Profile profile_;
    std::set<NodeId> selected_;
    bool isChoosing_ = false;
};

/// Makes a small button for the row of controls above a view.
QToolButton* makeViewButton(const QString& text, const QString& objectName, const QString& toolTip);

} // namespace ty::ui

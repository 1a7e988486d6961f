#pragma once

#include "widgets/run/live_run.h"

#include <QWidget>

class QToolButton;

namespace ty::ui {

/// A view of the profile and the selection. While it is hidden it does nothing, and it catches up when shown.
class LiveView : public QWidget {
    Q_OBJECT

public:
    LiveView(const Document& document, const LiveRun& live);

signals:
    /// They exist, and there is at least one.
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    /// Unless `isNewPlan`, the steps are the same as before, and only their times differ.
    virtual void showResults(bool isNewPlan) = 0;

    /// Also called after the results of a new plan.
    virtual void showSelection() = 0;

    const Document& document() const { return document_; }
    const LiveRun& live() const { return live_; }

    /// As of the last showResults(). An edit empties the live run's own before any view is told.
    const Profile& profile() const { return profile_; }

    /// One of its nodes is selected, or a Module or Loop around one.
    bool isSelected(const StepInfo& step) const;

    /// Leaves out the nodes that have gone.
    void choose(const std::vector<NodeId>& ids);

    /// The selection is changing because of choose().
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

/// For the row of controls above a view.
QToolButton* makeViewButton(const QString& text, const QString& objectName, const QString& toolTip);

} // namespace ty::ui

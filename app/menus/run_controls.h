#pragma once

#include "widgets/run/live_run.h"

#include <QToolBar>

class QMenu;

class QToolButton;

namespace ty::app {

/// The toolbar, and the Run menu that has the same actions.
class RunControls : public QToolBar {
public:
    RunControls(ui::LiveRun& live, QMenu& menu, const QList<QAction*>& debugActions);

private:
    struct Option {
        QString label;
        std::function<void(LiveSettings&)> apply;
    };

    QAction* addCommand(const QString& text, const QKeySequence& shortcut, const std::function<void()>& run);

    /// A button that shows the option in force, and opens a menu of all.
    QToolButton* addSetting(const QString& title, const std::vector<Option>& options);
    void changeSettings(const std::function<void(LiveSettings&)>& apply);
    void addPhaseControls();
    void addOptimisations();

    void refresh();

    ui::LiveRun& live_;
    QMenu& menu_;
    QAction* toggle_;
    QAction* previousSample_;
    QAction* nextSample_;
    QAction* phase_ = nullptr;
    QAction* resetStatistics_ = nullptr;
    std::optional<bool> showsPause_;
    QList<QAction*> ownControls_; ///< Training has its own, and these rest meanwhile.
    QAction* stop_ = nullptr;
    bool hasSamples_ = false;
    bool rests_ = false;
};

} // namespace ty::app

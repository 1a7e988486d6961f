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

    /// Adds a toolbar button that shows the current option, and opens a menu of all options. If the first
    /// option `goesWithoutSaying`, the button is only an icon while that is chosen.
    QToolButton* addSetting(const QString& title, const QString& icon, const std::vector<Option>& options,
                            bool goesWithoutSaying = false);
    QToolButton& buttonOf(QAction* action) const;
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
    QList<QAction*> liveRunControls_; ///< The controls that are disabled while the live run follows training.
    QAction* stop_ = nullptr;
    bool hasSamples_ = false;
    bool followsTraining_ = false;
};

} // namespace ty::app

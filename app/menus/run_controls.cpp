#include "app/menus/run_controls.h"

#include "app/menus/machine_menu.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/text.h"
#include "widgets/common/icons.h"
#include "widgets/common/plain_text.h"

#include <QActionGroup>
#include <QMenu>
#include <QToolButton>

namespace ty::app {
namespace {

/// Powers of two, and then `most` itself.
std::vector<int> doublingUpTo(int most) {
    std::vector<int> counts;
    for (int count = 1; count < most; count *= 2)
        counts.push_back(count);
    counts.push_back(most);
    return counts;
}

/// After an error nothing runs, even though isRunning() may still be true.
bool isLive(const ui::LiveRun& live) { return live.isRunning() && live.store().live().error.empty(); }

} // namespace

RunControls::RunControls(ui::LiveRun& live, QMenu& menu, const QList<QAction*>& debugActions)
    : QToolBar("Run"), live_(live), menu_(menu) {
    setObjectName("Run");
    setMovable(false);
    setIconSize({18, 18});
    toggleViewAction()->setVisible(false);

    toggle_ = addCommand("Pause live run", Qt::Key_F5, [this] {
        if (live_.isOverdue())
            live_.stop();
        else
            live_.setRunning(!isLive(live_));
    });
    toggle_->setIconVisibleInMenu(false);
    buttonOf(toggle_).setObjectName("liveRun");
    buttonOf(toggle_).setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    stop_ = menu.addAction("Stop", Qt::SHIFT | Qt::Key_F5, &live, &ui::LiveRun::stop);
    addCommand("Run once", Qt::Key_F6, [this] { live_.runOnce(); })->setIcon(ui::icon("once"));
    addSeparator();
    addActions(debugActions);
    addSeparator();
    menu.addSeparator();
    const auto stepBy = [this](int distance) {
        live_.setRunning(false);
        live_.stepSample(distance);
    };
    previousSample_ = addCommand("Previous sample", Qt::Key_F7, [stepBy] { stepBy(-1); });
    nextSample_ = addCommand("Next sample", Qt::Key_F8, [stepBy] { stepBy(1); });
    previousSample_->setIcon(ui::icon("previous"));
    nextSample_->setIcon(ui::icon("next"));
    addSeparator();
    menu.addSeparator();

    addPhaseControls();
    std::vector<Option> threads;
    for (const int count : doublingUpTo(std::max(availableCores(), defaultThreads())))
        threads.push_back({ui::toQt(formatCount(count, "thread")), [count](LiveSettings& settings) {
                               settings.run.threads = count == defaultThreads() ? 0 : count;
                           }});
    QToolButton* threadButton = addSetting("Threads", "chip", threads);
    // The command line can ask for a number that the menu lacks.
    connect(&live, &ui::LiveRun::settingsChanged, threadButton, [this, threadButton] {
        const int count = live_.settings().run.threads;
        threadButton->setText(ui::toQt(formatCount(count > 0 ? count : defaultThreads(), "thread")));
    });
    addSetting("Back end", "back-end",
               {{"oneDNN", [](LiveSettings& settings) { settings.run.backend = BackendKind::OneDnn; }},
                {"Reference", [](LiveSettings& settings) { settings.run.backend = BackendKind::Reference; }}},
               true);

    std::vector<Option> precisions;
    for (const Precision precision : {Precision::F32, Precision::Bf16, Precision::Int8})
        precisions.push_back({ui::toQt(nameOf(precision)),
                              [precision](LiveSettings& settings) { settings.run.precision = precision; }});
    addSetting("Precision", "precision", precisions);
    addOptimisations();
    liveRunControls_ << menu.addMenu(new MachineMenu(live, this));

    connect(&live.store(), &ui::ResultStore::updated, this, &RunControls::refresh);
    refresh();
}

void RunControls::changeSettings(const std::function<void(LiveSettings&)>& apply) {
    LiveSettings settings = live_.settings();
    apply(settings);
    live_.setSettings(settings);
}

void RunControls::addPhaseControls() {
    phase_ = addCommand({}, Qt::Key_F9, [this] {
        changeSettings([](LiveSettings& settings) {
            settings.run.phase = settings.run.phase == Phase::Training ? Phase::Inference : Phase::Training;
        });
    });
    phase_->setCheckable(true);
    phase_->setIcon(ui::icon("gradient"));
    phase_->setIconVisibleInMenu(false);
    phase_->setToolTip(
        "Phase (F9). In training, batch norm uses the batch's statistics and dropout drops. No saved "
        "weight changes.");
    buttonOf(phase_).setObjectName("phase");
    resetStatistics_ = menu_.addAction("Use the saved statistics", this, [this] {
        changeSettings([](LiveSettings& settings) { ++settings.statisticsResets; });
    });
    addSetting("What is timed", "timer",
               {{"Forward", [](LiveSettings& settings) { settings.timesBackward = false; }},
                {"Forward + backward", [](LiveSettings& settings) { settings.timesBackward = true; }}},
               true);
    addSeparator();
    connect(&live_, &ui::LiveRun::settingsChanged, this, &RunControls::refresh);
}

void RunControls::addOptimisations() {
    QMenu* choices = menu_.addMenu("Optimisations");
    liveRunControls_ << choices->menuAction();
    for (const OptimisationRow& row : optimisationRows) {
        QAction* action = choices->addAction(ui::toQt(row.title), this, [this, which = row.which](bool isOn) {
            changeSettings([=](LiveSettings& all) { all.run.optimisations.set(which, isOn); });
        });
        action->setCheckable(true);
        const auto show = [this, action, which = row.which] {
            action->setChecked(live_.settings().run.optimisations.has(which));
            action->setEnabled(live_.settings().run.backend == BackendKind::OneDnn);
        };
        connect(&live_, &ui::LiveRun::settingsChanged, this, show);
        show();
    }
    choices->addSeparator();
    choices->addAction("All on", this,
                       [this] { changeSettings([](LiveSettings& all) { all.run.optimisations = {}; }); });
    choices->addAction("All off", this, [this] {
        changeSettings([](LiveSettings& all) { all.run.optimisations.switchOff("all"); });
    });
}

QAction* RunControls::addCommand(const QString& text, const QKeySequence& shortcut,
                                 const std::function<void()>& run) {
    QAction* action = menu_.addAction(text, shortcut, this, run);
    action->setToolTip(QString("%1 (%2)").arg(text, shortcut.toString(QKeySequence::NativeText)));
    addAction(action);
    liveRunControls_ << action;
    return action;
}

QToolButton& RunControls::buttonOf(QAction* action) const {
    return *qobject_cast<QToolButton*>(widgetForAction(action));
}

QToolButton* RunControls::addSetting(const QString& title, const QString& icon,
                                     const std::vector<Option>& options, bool goesWithoutSaying) {
    QMenu* choices = menu_.addMenu(title);
    auto* group = new QActionGroup(choices);
    auto* button = new QToolButton;
    button->setAccessibleName(title);
    button->setToolTip(title);
    button->setIcon(ui::icon(icon));
    button->setIconSize(iconSize() + QSize(3, 0)); // The extra width parts the icon from the text.
    button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    button->setMenu(choices);
    button->setPopupMode(QToolButton::InstantPopup);
    liveRunControls_ << addWidget(button) << choices->menuAction();

    for (const Option& option : options) {
        const auto applied = [this, option] {
            LiveSettings settings = live_.settings();
            option.apply(settings);
            return settings;
        };
        QAction* action =
            choices->addAction(option.label, this, [this, applied] { live_.setSettings(applied()); });
        action->setCheckable(true);
        group->addAction(action);
        const bool isSaid = !goesWithoutSaying || &option != options.data();
        const auto showIfInForce = [this, applied, action, button, title, isSaid] {
            if (applied() != live_.settings())
                return;
            action->setChecked(true);
            button->setText(action->text());
            button->setToolTip(title + ": " + action->text());
            button->setToolButtonStyle(isSaid ? Qt::ToolButtonTextBesideIcon : Qt::ToolButtonIconOnly);
        };
        connect(&live_, &ui::LiveRun::settingsChanged, this, showIfInForce);
        showIfInForce();
    }
    return button;
}

void RunControls::refresh() {
    if (const bool followsTraining = live_.followsTraining();
        std::exchange(followsTraining_, followsTraining) != followsTraining) {
        for (QAction* control : liveRunControls_)
            control->setEnabled(!followsTraining);
    }
    const char* toggling = isLive(live_) ? "Pause live run" : "Start live run";
    toggle_->setText(live_.isOverdue() ? "Stop" : toggling);
    toggle_->setIconText(toggle_->text().section(' ', 0, 0));
    toggle_->setToolTip(toggle_->text() + " (F5)");
    if (const bool pauses = isLive(live_) || live_.isOverdue(); std::exchange(showsPause_, pauses) != pauses)
        toggle_->setIcon(ui::icon(pauses ? "pause" : "run", Qt::white));
    phase_->setChecked(live_.settings().run.phase == Phase::Training ||
                       (followsTraining_ && live_.store().live().plan));
    phase_->setText(phase_->isChecked() ? "Phase: training" : "Phase: inference");
    buttonOf(phase_).setToolButtonStyle(phase_->isChecked() ? Qt::ToolButtonTextBesideIcon
                                                            : Qt::ToolButtonIconOnly);
    const std::optional<PlanFacts>& plan = live_.store().live().plan;
    const bool runsHere = !followsTraining_ && !live_.showsRecording();
    stop_->setEnabled(runsHere && (live_.isRunning() || live_.isOverdue() || live_.debugger().stepping()));
    resetStatistics_->setEnabled(plan && plan->hasOwnStatistics);
    // The sample buttons keep their state while a plan compiles, or they would flicker at each edit.
    if (plan || !runsHere)
        hasSamples_ = runsHere && plan && plan->sampleCount > 1;
    previousSample_->setEnabled(hasSamples_);
    nextSample_->setEnabled(hasSamples_);
}

} // namespace ty::app

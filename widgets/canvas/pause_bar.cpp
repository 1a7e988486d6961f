#include "widgets/canvas/pause_bar.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {
namespace {

QString describePosition(const Pause& pause) {
    if (pause.nodes.empty())
        return "Nothing has run";
    const char* direction = pause.position.isBackward ? "Backward" : "Forward";
    const char* unit = pause.position.unit == StepUnit::Primitive ? "Primitive" : direction;
    return toQt(
        std::format("{} {}{}: {}", unit, pause.position.done, pause.next ? "" : ", the last", pause.title));
}

} // namespace

PauseBar::PauseBar(LiveRun& live)
    : live_(live), position_(makeSmallLabel("pausePosition", "")), cause_(makeLabel()) {
    setObjectName("pauseBar");
    position_->setFont(uiFont(13, QFont::Medium));
    cause_->setObjectName("pauseCause");
    cause_->setFont(uiFont(13));
    cause_->setWordWrap(true);
    cause_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

    auto* row = new QHBoxLayout;
    row->setSpacing(4);
    row->addWidget(position_, 1);
    const auto addButton = [&](const QString& text, const QString& purpose,
                               const std::function<void()>& act) {
        QToolButton* button = makeSmallButton(text, purpose);
        connect(button, &QToolButton::clicked, this, act);
        row->addWidget(button);
        return button;
    };
    back_ = addButton("Back", "Step back (Shift+F10)", [this] { live_.stepBack(); });
    addButton("Primitive", "Step one primitive (F10)", [this] { live_.step(StepUnit::Primitive); });
    addButton("Node", "Step one node, unfused (F11)", [this] { live_.step(StepUnit::Node); });
    addButton("Continue", "Run on to the next breakpoint (F5)", [this] { live_.setRunning(true); });
    addButton("End", "Stop stepping (Shift+F5)", [this] { live_.endStepping(); });

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(14, 5, 8, 6);
    column->setSpacing(3);
    column->addLayout(row);
    column->addWidget(cause_);
    connect(&live.store(), &ResultStore::updated, this, &PauseBar::refresh);
    hide();
}

void PauseBar::refresh() {
    setVisible(live_.debugger().stepping().has_value());
    if (isHidden())
        return;
    const Pause* pause = live_.store().live().pause();
    const std::optional<BreakpointHit>& hit = live_.debugger().hit();
    position_->setText(pause ? describePosition(*pause) : "Running as far as the next stop…");
    back_->setEnabled(pause && pause->previous);
    const std::string remark = pause ? pause->remark : "";
    cause_->setText(toQt(hit ? hit->cause : remark));
    cause_->setVisible(!cause_->text().isEmpty());
}

} // namespace ty::ui

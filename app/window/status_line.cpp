#include "app/window/status_line.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QLabel>
#include <QPainter>

namespace ty::app {
namespace {

constexpr int maxSampleNamePixels = 180;

QPixmap lightOf(const QColor& colour, double pixelRatio) {
    QPixmap pixmap(QSize(10, 10) * pixelRatio);
    pixmap.setDevicePixelRatio(pixelRatio);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(colour);
    painter.drawEllipse(QRectF(0.5, 0.5, 9, 9));
    return pixmap;
}

} // namespace

StatusLine::StatusLine(const ui::LiveRun& live)
    : live_(live),
      light_(ui::makeLabel()),
      state_(ui::makeLabel({}, "muted")),
      aside_(ui::makeLabel()),
      sample_(ui::makeLabel({}, "muted")),
      assumptions_(ui::makeLabel({}, "badge")) {
    setSizeGripEnabled(false);
    setContentsMargins(11, 1, 10, 1);
    state_->setObjectName("state");
    aside_->setObjectName("aside");
    sample_->setObjectName("sample");
    state_->setMinimumWidth(1);
    for (QLabel* label : {state_, aside_, sample_, assumptions_})
        label->setFont(ui::uiFont(13));
    addWidget(light_);
    addWidget(state_, 1);
    addPermanentWidget(aside_);
    addPermanentWidget(sample_);
    addPermanentWidget(assumptions_);
    connect(&live.store(), &ui::ResultStore::updated, this, &StatusLine::refresh);
    refresh();
}

void StatusLine::showAside(const QString& text) {
    constexpr int maxAsidePixels = 400;
    aside_->setText(aside_->fontMetrics().elidedText(text, Qt::ElideRight, maxAsidePixels) + "  ");
    aside_->setToolTip(ui::plainToolTip(text));
}

std::string StatusLine::stateText() const {
    const ui::LiveResults& results = live_.store().live();
    Texts parts{live_.isRunning() ? "Live" : "Paused"};
    if (live_.showsRecording() && results.plan)
        parts = {live_.recordingTitle()};
    else if (live_.followsTraining())
        parts = {results.plan ? "Training" : "Paused"};
    else if (!results.error.empty())
        parts = {"Stopped"};
    else if (live_.isSuspended())
        parts = {"Waiting for other work to end"};
    else if (live_.isOverdue())
        parts = {"Still working on one run. Stop ends it"};
    else if (!results.plan && live_.isRunning())
        parts = {"Compiling"};
    if (const WorkerLocation& place = live_.location(); !live_.showsRecording() && !live_.followsTraining()) {
        parts[0] += place.isRemote() ? " on " + place.host : "";
        if (!place.instructionSet.empty())
            parts.push_back("up to " + place.instructionSet);
    }
    if (results.wholeProfile().latency.count > 0)
        parts.push_back(formatCount(results.wholeProfile().latency.count, "run"));
    // Over only a few runs, the difference between runs with and without timers is just noise.
    if (results.wholeProfile().latency.count >= 30)
        parts.push_back(results.wholeProfile().describeTimerCost());
    if (results.plan && !results.plan->steps.empty())
        parts.push_back("compiled in " +
                        formatDuration(static_cast<double>(results.plan->conditions.compileNs)));
    if (results.plan && live_.settings().run.backend == BackendKind::OneDnn && !results.plan->steps.empty() &&
        !live_.showsRecording() && !live_.followsTraining())
        parts.push_back(formatCount(results.plan->primitivesCreated, "new primitive"));
    const auto problems = std::ssize(live_.store().problems());
    parts.push_back(problems == 0 ? "no problems" : formatCount(problems, "problem"));
    return join(parts, " · ");
}

void StatusLine::refresh() {
    const ui::LiveResults& results = live_.store().live();
    const QColor running = live_.store().runsOnlyInPart() ? ui::theme().warning : ui::theme().good;
    const QColor healthy = live_.isRunning() || live_.followsTraining() ? running : ui::theme().faintText;
    // The pixmap is replaced only when it changes, because Qt caches every pixmap that a label has shown.
    if (const std::pair light(results.error.empty() ? healthy : ui::theme().error, devicePixelRatio());
        std::exchange(shownLight_, light) != light)
        light_->setPixmap(lightOf(light.first, light.second));
    state_->setText(ui::toQt(stateText()));
    state_->setToolTip(ui::toQt(formatCount(results.disturbedRuns, "run") +
                                " overlapped your use of the mouse or keys, and are not counted."));

    const std::int64_t samples = results.plan ? results.plan->sampleCount : 0;
    QString sample;
    if (samples > 1 && results.capture) {
        // Samples that are rows of one file have only a number, which the line has already.
        const QString name = ui::toQt(results.capture->sampleFacts.name);
        sample = QString("Sample %1 of %2 ").arg(results.capture->request.sample % samples + 1).arg(samples);
        if (name.contains('.'))
            sample +=
                "· " + sample_->fontMetrics().elidedText(name, Qt::ElideMiddle, maxSampleNamePixels) + " ";
    }
    sample_->setText(sample);
    Assumptions assumed = results.plan ? results.plan->assumptions : Assumptions();
    if (results.plan && results.plan->hasOwnStatistics) {
        assumed.insert(assumed.begin(),
                       {"Batch norm's statistics are those that the training phase gathered, and are not "
                        "saved. An edit, or Run → Use the saved statistics, drops them.",
                        "statistics from training"});
    }
    assumptions_->setVisible(!assumed.empty());
    QStringList briefs;
    for (const Assumption& assumption : assumed)
        briefs << ui::toQt(assumption.brief);
    briefs.removeDuplicates();
    assumptions_->setText(briefs.mid(0, 4).join(" · ").left(80));
    assumptions_->setToolTip(ui::plainToolTip(ui::toQt(join(assumed, "\n", &Assumption::sentence))));
}

} // namespace ty::app

#include "widgets/profile/timeline_panel.h"

#include "engine/anatomy/part_groups.h"
#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

TimelinePanel::TimelinePanel(const Document& document, const LiveRun& live)
    : LiveView(document, live),
      choices_(new QButtonGroup(this)),
      caption_(makeLabel({}, "muted")),
      fit_(makeViewButton("Fit", "fitRun", "Shows the whole run, as a double click or Home does")),
      strip_(new TimelineStrip([this](std::int64_t step) { return contextOf(step); })) {
    auto* row = new QHBoxLayout;
    row->setSpacing(4);
    for (QToolButton* button :
         {makeViewButton("Latest", "latestRun",
                         "The newest run with timers. It stays while the pointer is on it."),
          makeViewButton("Slowest", "slowestRun", "The slowest run with timers since the last edit"),
          makeViewButton("Picked", "pickedRun",
                         "The median run of the moment that was picked in the history"),
          makeViewButton("Picked, slowest", "pickedSlowestRun", "The slowest run of that moment")}) {
        button->setCheckable(true);
        choices_->addButton(button, static_cast<int>(choices_->buttons().size()));
        row->addWidget(button);
    }
    caption_->setObjectName("runCaption");
    caption_->setFont(uiFont(12));
    caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    row->addSpacing(6);
    row->addWidget(caption_, 1);
    row->addWidget(fit_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(14, 5, 14, 1);
    column->setSpacing(3);
    column->addLayout(row);
    column->addWidget(strip_, 1);
    fit_->hide();
    setPicked(std::nullopt);

    connect(choices_, &QButtonGroup::idClicked, this, [this] {
        showRun();
        strip_->fit();
    });
    connect(fit_, &QToolButton::clicked, strip_, &TimelineStrip::fit);
    connect(strip_, &TimelineStrip::zoomChanged, this, [this] { fit_->setVisible(strip_->isZoomed()); });
    connect(strip_, &TimelineStrip::nodeChosen, this, [this](NodeId id) { choose({id}); });
    connect(&document, &Document::changed, this, [this](Change change) {
        // The ids in a run of another model would name the wrong nodes.
        if (change == Change::Replaced)
            setPicked(std::nullopt);
    });
}

void TimelinePanel::showMoment(qint64 serial) {
    if (const Moment* moment = live().store().history().find(serial))
        setPicked(*moment);
}

void TimelinePanel::setPicked(std::optional<Moment> moment) {
    picked_ = std::move(moment);
    for (const RunChoice picked : {PickedTypical, PickedSlowest})
        choices_->button(picked)->setVisible(picked_.has_value());
    if (!picked_ || choice() != PickedSlowest)
        choices_->button(picked_ ? PickedTypical : Latest)->setChecked(true);
    showRun();
    strip_->fit();
}

TimelinePanel::RunChoice TimelinePanel::choice() const {
    return static_cast<RunChoice>(choices_->checkedId());
}

const TimedRun* TimelinePanel::chosenRun() const {
    if (picked_ && choice() >= PickedTypical)
        return choice() == PickedTypical ? &picked_->typicalRun : &picked_->slowestRun;
    const std::optional<TimedRun>& run = choice() == Slowest ? profile().slowestRun : profile().latestRun;
    return run ? &*run : nullptr;
}

void TimelinePanel::showResults(bool isNewPlan) {
    if (isNewPlan) {
        std::vector<StepInfo> steps;
        std::ranges::transform(profile().steps, std::back_inserter(steps), &StepProfile::info);
        if (!steps.empty())
            strip_->showModules(std::ranges::any_of(
                steps, [this](const StepInfo& step) { return !moduleOf(step).isEmpty(); }));
        planSteps_ = std::make_shared<const std::vector<StepInfo>>(std::move(steps));
    }
    strip_->setHint(whyNoTimings());
    // The strip is not updated while the mouse is over it, so that it can be read and clicked.
    const bool isHeld = strip_->underMouse() && shownSteps_ && live().isRunning();
    if (isNewPlan || !isHeld)
        showRun();
}

void TimelinePanel::showSelection() { strip_->revealSelection(); }

void TimelinePanel::showRun() {
    const TimedRun* run = chosenRun();
    shownSteps_ = !run ? nullptr : picked_ && choice() >= PickedTypical ? picked_->steps : planSteps_;
    strip_->setRun(run ? *run : TimedRun(), shownSteps_);
    caption_->setText(run ? captionOf(*run) : QString());
}

QString TimelinePanel::captionOf(const TimedRun& run) const {
    Texts facts{formatDuration(static_cast<double>(run.latencyNs)) + " with timers",
                formatCount(std::ssize(run.trace.steps), "step")};
    if (const std::optional<PlanFacts>& plan = live().store().live().plan; plan && plan->sampleCount > 1)
        facts.push_back("sample " + formatCount(run.sample + 1));
    if (picked_ && choice() >= PickedTypical) {
        const std::deque<Moment>& moments = live().store().history().moments();
        const auto edit = std::ranges::find_if(moments, [serial = picked_->serial](const Moment& moment) {
            return moment.serial > serial && !moment.edit.empty();
        });
        if (edit != moments.end())
            facts.push_back("before “" + edit->edit + "”");
    }
    return toQt(join(facts, " · "));
}

/// The outermost module around the step, or the layer if that is a stack.
QString TimelinePanel::moduleOf(const StepInfo& step) const {
    const Graph& graph = document().graph();
    if (!graph.contains(step.nodes.front()))
        return {};
    const NodeId outermost = ancestorIn(graph, topLevel, step.nodes.front()).value_or(topLevel);
    const Node& module = graph.node(stackedLayerAround(graph, step.nodes.front()).value_or(outermost));
    return module.hasBody() ? toQt(localName(graph, module)) : QString();
}

TimelineStrip::Context TimelinePanel::contextOf(std::int64_t step) const {
    const StepInfo& info = (*shownSteps_)[step];
    const NodeId leader = info.nodes.front();
    const Operator* definition =
        document().graph().contains(leader) ? document().operatorOf(leader) : nullptr;
    const bool stillRuns = step < std::ssize(profile().steps) &&
                           (shownSteps_ == planSteps_ || isSameStep(profile().steps[step].info, info));
    QColor colour = definition ? theme().of(definition->category) : theme().wire;
    if (!roles().empty())
        colour = theme().of(categoryOf(roleOf(roles(), leader)));
    else if (info.isReorder())
        colour = mix(theme().heat, theme().panel, 0.1);
    return {colour, isSelected(info), stillRuns ? profile().steps[step].time : Summary(),
            profile().sizes.size() > 1, moduleOf(info)};
}

} // namespace ty::ui

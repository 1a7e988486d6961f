#include "widgets/study/advice_panel.h"

#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QTimer>

namespace ty::ui {
namespace {

StudyCell gainCellOf(const std::optional<RemedyTrial>& trial) {
    if (!trial)
        return {};
    if (!trial->comparison || !trial->upholdsRemedy())
        return {trial->comparison ? "no gain" : "failed", CellTone::Muted};
    return {toQt(formatChange(trial->comparison->time.ratio)),
            trial->hasGained() ? CellTone::Plain : CellTone::Muted};
}

} // namespace

AdvicePanel::AdvicePanel(Document& document, LiveRun& live, StudyRun& study)
    : document_(document),
      live_(live),
      study_(study),
      table_(new StudyTable("advice")),
      reason_(makeParagraph("adviceReason")),
      remedy_(makeParagraph("adviceRemedy", "muted")),
      trial_(makeParagraph("adviceTrial")),
      error_(makeParagraph("adviceError", "error")),
      try_(makeStudyButton("Try it", "tryAdvice", "Makes the edit on a copy, and times both alternately")),
      accept_(makeStudyButton("Accept", "acceptAdvice", "Makes the edit that was tried")) {
    trial_->setFont(uiFont(13, QFont::Medium));
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(try_);
    buttons->addWidget(accept_);
    buttons->addStretch();
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 4, 12, 8);
    column->setSpacing(10);
    column->addWidget(table_, 1);
    column->addWidget(reason_);
    column->addWidget(remedy_);
    column->addLayout(buttons);
    for (QWidget* part : std::initializer_list<QWidget*>{makeStudyBar(study), error_, trial_})
        column->addWidget(part);
    column->addStretch(1);

    connect(try_, &QPushButton::clicked, this, [this] {
        if (const std::optional<std::size_t> row = table_->selectedRow())
            startTrial(*row, ComparisonChoices().seconds);
    });
    connect(accept_, &QPushButton::clicked, this, &AdvicePanel::acceptChosen);
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &AdvicePanel::showChosen);
    connect(table_, &QTableView::clicked, this, [this] {
        if (const Advice* advice = chosen(); advice && !advice->nodes.empty())
            emit nodesChosen(advice->nodes);
    });
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change != Change::Moved)
            forget();
    });
    connect(&live, &LiveRun::settingsChanged, this, &AdvicePanel::forget);
    connect(&live.store(), &ResultStore::updated, this, &AdvicePanel::followResults);
    forget();
}

const Advice* AdvicePanel::chosen() const {
    const std::optional<std::size_t> row = table_->selectedRow();
    return row ? &advice_.at(*row) : nullptr;
}

std::optional<RemedyTrial> AdvicePanel::trialOf(const Advice& advice) const {
    const auto found = advice.remedy ? trials_.find(advice.remedy->key()) : trials_.end();
    return found == trials_.end() ? std::nullopt : std::optional(found->second);
}

void AdvicePanel::forget() {
    study_.cancelJobOf(this);
    table_->clearSelection();
    advice_.clear();
    isCurrent_ = false;
    table_->setHint("Advice comes from the profile, once the live run has timed a few runs.");
    showRows();
}

void AdvicePanel::showEvent(QShowEvent* /*event*/) {
    followResults();
    tryNextBriefly();
}

void AdvicePanel::followResults() {
    constexpr std::int64_t leastRuns = 5;
    const Profile& profile = live_.store().live().profile;
    if (isCurrent_ || !isVisible() || profile.timedLatency.count < leastRuns)
        return;
    isCurrent_ = true;
    const RunSettings& settings = live_.settings().run;
    const Conditions now{study_.studied(document_.graph(), settings).graph, settings, live_.location()};
    if (std::exchange(conditions_, now) != now)
        trials_.clear();
    advice_ = adviseOn(document_.graph(), settings, profile);
    runNs_ = profile.typicalNs(profile.timedLatency);
    table_->setHint("No advice would save as much as 2% of a run.");
    showRows();
    // Starting a study suspends the live run, which is still publishing these results.
    QTimer::singleShot(0, this, &AdvicePanel::tryNextBriefly);
}

void AdvicePanel::showRows() {
    const std::size_t selected = table_->selectedRow().value_or(0);
    table_->setColumns({"What to look at", "At stake", "Share", "Tried"}, 62);
    for (const Advice& advice : advice_)
        table_->addRow({{toQt(advice.title)},
                        {toQt(formatDuration(advice.atStakeNs))},
                        {formatPercent(std::min(advice.atStakeNs / runNs_, 1.0)), CellTone::Muted},
                        gainCellOf(trialOf(advice))},
                       toQt(advice.title));
    table_->selectRow(static_cast<int>(selected));
    showChosen();
}

void AdvicePanel::showChosen() {
    const Advice* advice = chosen();
    const Remedy* remedy = advice && advice->remedy ? &*advice->remedy : nullptr;
    const std::optional<RemedyTrial> trial = advice ? trialOf(*advice) : std::nullopt;
    showText(*reason_, advice ? toQt(advice->reason) : "");
    showText(*remedy_, advice ? toQt(advice->describeAction(trial)) : "");
    showText(*trial_, remedy && trial ? toQt(join(trial->describe(remedy->title), "\n")) : "");
    showText(*error_, {});
    try_->setText(trial ? "Try again" : "Try it");
    try_->setVisible(remedy != nullptr);
    accept_->setVisible(remedy && advice->offersRemedy(trial));
    accept_->setEnabled(trial && trial->upholdsRemedy());
}

/// Nobody has asked for these trials, so they never take the place of another study.
void AdvicePanel::tryNextBriefly() {
    const auto next = std::ranges::find_if(
        advice_, [this](const Advice& advice) { return advice.remedy && !trialOf(advice); });
    if (next != advice_.end() && isVisible() && suitsBriefTrials(runNs_) && !study_.isBusy() &&
        !live_.isSuspended() && !document_.isLocked() && !live_.showsRecording())
        startTrial(next - advice_.begin(), briefTrialSeconds);
}

void AdvicePanel::startTrial(std::size_t row, double seconds) {
    const std::optional<Remedy>& remedy = advice_.at(row).remedy;
    if (!remedy)
        return;
    if (study_.isTraining())
        return showText(*error_, study_.describe() + " is under way; stop that first.");
    Graph edited = document_.graph();
    RunSettings settings = live_.settings().run;
    try {
        remedy->apply(edited, settings);
    } catch (const Error& error) {
        return recordTrial(row, {.failure = error.what()});
    }
    const CompareJob job{
        .models = {study_.studied(document_.graph(), live_.settings().run), study_.studied(edited, settings)},
        .seconds = seconds};
    const auto done = [this, row](const Comparison& result) { recordTrial(row, {result}); };
    const auto failed = [this, row](const QString& cause) {
        recordTrial(row, {.failure = cause.toStdString()});
    };
    study_.start(StudyRun::receiverOf<Comparison>(this, "Trying", done, failed), job);
}

void AdvicePanel::recordTrial(std::size_t row, RemedyTrial trial) {
    if (const std::optional<Remedy>& remedy = advice_.at(row).remedy)
        trials_[remedy->key()] = std::move(trial);
    showRows();
    QTimer::singleShot(0, this, &AdvicePanel::tryNextBriefly);
}

void AdvicePanel::acceptChosen() {
    const Advice* advice = chosen();
    if (!advice || !advice->remedy)
        return;
    const Remedy remedy = *advice->remedy; // The edit empties the list.
    LiveSettings settings = live_.settings();
    try {
        if (remedy.reach == RemedyReach::Settings) {
            Graph unchanged = document_.graph();
            remedy.apply(unchanged, settings.run);
            live_.setSettings(settings);
        } else {
            document_.edit("follow advice", [&](Model& model) { remedy.apply(model.graph, settings.run); });
        }
    } catch (const Error& error) {
        showText(*error_, error.what());
    }
}

} // namespace ty::ui

#include "widgets/training/training_panel.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/samples/data_chooser.h"
#include "widgets/study/study_controls.h"
#include "widgets/training/branch_table.h"
#include "widgets/training/confusion_plot.h"
#include "widgets/training/curve_plot.h"
#include "widgets/training/regression_plot.h"
#include "widgets/training/routing_view.h"
#include "widgets/training/sample_strip.h"
#include "widgets/training/series_plot.h"
#include "widgets/training/training_form.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QToolButton>

namespace ty::ui {
namespace {

using State = TrainingRun::State;

constexpr int progressResolution = 1'000;
constexpr std::size_t mostCardsAsked = 24;

std::string timeLeftText(double seconds) {
    const std::int64_t whole = std::llround(seconds);
    if (whole < 100)
        return std::format("{} s left", whole);
    return whole < 6'000 ? std::format("{} min left", (whole + 30) / 60)
                         : std::format("{:.1f} h left", seconds / 3'600);
}

std::string scoreText(const Evaluation& test) {
    if (test.accuracy)
        return std::format("{:.2f}% right", 100 * *test.accuracy);
    if (test.agreement)
        return std::format("{:.2f}% agreement with the teacher", 100 * *test.agreement);
    return std::format("a loss of {:.4g}{}", test.loss.value_or(0),
                       test.rmse ? ", " + describeRegression(test) : "");
}

std::string testText(const Evaluation& test, TrainingAction job) {
    const std::string result =
        std::format("{}, over {}", scoreText(test), formatCount(test.samples, "test sample"));
    // The latency of a test between epochs is left out, because the window's drawing disturbs it.
    return job == TrainingAction::Train ? "After the last whole epoch: " + result
                                        : std::format("Tested: {}; {} at batch {}", result,
                                                      formatDuration(test.meanLatencyNs), test.batch);
}

/// A spreadsheet has so few rows that the usual epochs would end after a few dozen steps.
std::int64_t epochsFor(const DataSummary& summary) {
    constexpr std::int64_t wantedSteps = 2'000;
    constexpr std::int64_t mostEpochs = 200;
    const TrainingSettings usual;
    const std::int64_t steps = summary.trainingSamples / usual.batch + 1;
    return summary.names.columns.empty() ? usual.epochs
                                         : std::clamp(wantedSteps / steps / 5 * 5, usual.epochs, mostEpochs);
}

SeriesPlot* makeLossPartsPlot(const TrainingRun& training) {
    auto* plot = new SeriesPlot("Each loss, with its weight", SeriesPlot::Unit::Number);
    plot->setObjectName("lossParts");
    QObject::connect(&training.store(), &ResultStore::trainingUpdated, plot, [plot, &training] {
        const std::deque<TrainingCurves>& runs = training.store().training().runs;
        const TrainingCurves* run = runs.empty() ? nullptr : &runs.back();
        std::vector<std::pair<QString, SeriesPlot::Reader>> series;
        for (const std::string& name : run ? run->lossNames : std::set<std::string>()) {
            series.emplace_back(toQt(name), [name](const StepFigures& step) {
                return step.lossParts.contains(name) ? std::optional(step.lossParts.at(name)) : std::nullopt;
            });
        }
        plot->present(run, series);
    });
    return plot;
}

} // namespace

TrainingPanel::TrainingPanel(TrainingRun& training, StudyRun& study)
    : training_(training),
      study_(study),
      preparations_(new QWidget),
      cardsTitle_(makeLabel({}, "muted")),
      form_(new TrainingForm),
      train_(new QPushButton),
      stop_(new QPushButton("Stop")),
      evaluate_(new QPushButton("Evaluate")),
      progress_(new QProgressBar),
      state_(makeSmallLabel("trainingState")),
      error_(makeLabel({}, "error")) {
    cardsTitle_->setObjectName("cardsTitle");
    cardsTitle_->setFont(state_->font());
    cardsTitle_->setWordWrap(true); // It may end with a warning.
    error_->setObjectName("trainingError");
    error_->setWordWrap(true);
    error_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* curves = new QHBoxLayout;
    curves->addWidget(new CurvePlot(training, CurvePlot::Figure::Loss));
    auto* accuracy = new CurvePlot(training, CurvePlot::Figure::Accuracy);
    curves->addWidget(accuracy);
    auto* regression = new QHBoxLayout;
    for (const auto figure : {RegressionPlot::Figure::Predicted, RegressionPlot::Figure::Residual}) {
        auto* plot = new RegressionPlot(training, figure);
        regression->addWidget(plot);
        connect(plot, &RegressionPlot::chosen, this,
                [this](const QString& title, const std::vector<std::int64_t>& samples) {
                    emit samplesChosen(title, samples, 0);
                });
    }
    connect(&training.store(), &ResultStore::trainingUpdated, accuracy, [accuracy, &training] {
        const std::optional<Evaluation>& test = training.store().training().test;
        accuracy->setHidden(test && test->rmse);
    });
    auto* confusion = new ConfusionPlot(training);
    auto* routing = new RoutingView(training);
    auto* content = new QWidget;
    content->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* column = new QVBoxLayout(content);
    column->setContentsMargins(14, 8, 14, 8);
    column->addWidget(new DataChooser(training.document(), "train", "Fashion-MNIST sample"));
    column->addWidget(form_);
    form_->addBesideMore(makePreparations());
    column->addLayout(makeButtonRow());
    column->addWidget(makeStudyBar(study));
    column->addWidget(state_);
    column->addWidget(error_);
    column->addLayout(curves, 1);
    column->addWidget(makeLossPartsPlot(training), 1);
    column->addWidget(routing, 1);
    column->addWidget(confusion, 1);
    column->addLayout(regression, 1);
    column->addWidget(cardsTitle_);
    auto* strip = new SampleStrip(training);
    column->addWidget(strip);
    setWidget(content);
    setWidgetResizable(true);
    setFrameShape(NoFrame);

    for (const SampleGrid* grid : std::array<const SampleGrid*, 2>{confusion, &routing->table()}) {
        connect(grid, &SampleGrid::chosen, this,
                [this, grid, strip](const QString& title, std::vector<std::int64_t> samples) {
                    chosenTitle_ = title;
                    if (grid->hasFocus() && training_.state() == State::Idle) {
                        ensureWidgetVisible(strip, 0, 0);
                        emit samplesChosen(title, samples, 0);
                    }
                    samples.resize(std::min(samples.size(), mostCardsAsked));
                    training_.show(std::move(samples));
                });
    }
    connect(strip, &SampleStrip::chosen, this,
            [this](const std::vector<std::int64_t>& samples, std::int64_t shown) {
                emit samplesChosen(chosenTitle_.isEmpty() ? "From the test" : chosenTitle_, samples, shown);
            });
    connect(&training.document(), &Document::dataChanged, this, &TrainingPanel::followData);
    connect(&training, &TrainingRun::resumed, form_, &TrainingForm::present);
    connect(&study, &StudyRun::updated, this, &TrainingPanel::refresh);
    connect(form_, &TrainingForm::edited, this, &TrainingPanel::followForm);
    connect(&training.store(), &ResultStore::trainingUpdated, this, &TrainingPanel::refresh);
    refresh();
}

QWidget* TrainingPanel::makePreparations() {
    auto* row = new QHBoxLayout(preparations_);
    row->setContentsMargins({});
    QToolButton* reseed = makeSmallButton("Reset weights", "Start from seeded weights again, as an edit");
    reseed->setObjectName("reseed");
    connect(reseed, &QToolButton::clicked, &training_, &TrainingRun::reseed);
    QToolButton* normalise =
        makeSmallButton("Normalise", "Add nodes that give this data a mean of 0 and a deviation of 1");
    normalise->setObjectName("normalise");
    connect(normalise, &QToolButton::clicked, this, [this] { begin(TrainingAction::Measure); });
    row->addWidget(normalise);
    row->addWidget(reseed);
    return preparations_;
}

QHBoxLayout* TrainingPanel::makeButtonRow() {
    train_->setObjectName("train");
    stop_->setObjectName("stopTraining");
    stop_->setToolTip("Keeps what it has learned so far");
    evaluate_->setObjectName("evaluate");
    evaluate_->setToolTip("Tests the model as it is");
    progress_->setTextVisible(false);
    progress_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    progress_->setAccessibleName("Progress of training");
    connect(train_, &QPushButton::clicked, this, [this] {
        if (training_.state() == State::Learning || training_.state() == State::Paused)
            training_.setPaused(training_.state() == State::Learning);
        else
            begin(TrainingAction::Train);
    });
    connect(stop_, &QPushButton::clicked, &training_, &TrainingRun::stop);
    connect(evaluate_, &QPushButton::clicked, this, [this] { begin(TrainingAction::Evaluate); });
    auto* row = new QHBoxLayout;
    for (QPushButton* button : {train_, stop_, evaluate_})
        row->addWidget(button);
    row->addWidget(progress_, 1);
    QToolButton* profile =
        makeSmallButton("Profile ›", "The profile and the tensors follow training. F4 comes back.");
    profile->setObjectName("toProfile");
    connect(profile, &QToolButton::clicked, this, &TrainingPanel::profileWanted);
    row->addWidget(profile);
    return row;
}

/// Training sets the data that it ran on, and its results must then stay.
void TrainingPanel::followData() {
    const Path& path = training_.document().model().data.path;
    const bool isOther = (path.empty() ? sampleDataName : path.native()) != training_.order().data;
    if (isVisible() && (isOther || !training_.store().training().data))
        begin(TrainingAction::Preview);
}

void TrainingPanel::showEvent(QShowEvent* event) {
    QScrollArea::showEvent(event);
    if (training_.state() == State::Idle)
        followData();
}

TrainingOrder TrainingPanel::order() const {
    TrainingOrder order = form_->order();
    const DataReference& chosen = training_.document().model().data;
    order.data = chosen.path.empty() ? sampleDataName : chosen.path.native();
    // The form's fields, where they are filled in, win over what the importer chose.
    const ColumnChoices typed = std::exchange(order.choices.columns, chosen.columns);
    if (!typed.label.empty())
        order.choices.columns.label = typed.label;
    if (!typed.ignored.empty())
        order.choices.columns.ignored = typed.ignored;
    return order;
}

void TrainingPanel::begin(TrainingAction job) {
    try {
        TrainingOrder chosen = order();
        chosen.job = job;
        formError_.clear();
        chosenTitle_.clear();
        training_.start(std::move(chosen));
    } catch (const Error& error) {
        formError_ = error.what();
    }
    refresh();
}

void TrainingPanel::followForm() {
    try {
        training_.setRate(form_->order().settings.optimizer.rate);
        formError_.clear();
    } catch (const Error& error) {
        formError_ = error.what();
    }
    refresh();
}

std::string TrainingPanel::dataText() const {
    const std::optional<DataSummary>& summary = training_.store().training().data;
    if (!summary)
        return {};
    Texts parts{std::format("{} for training, {} for testing",
                            formatCount(summary->trainingSamples, "sample"),
                            formatCount(summary->testSamples))};
    std::ranges::copy(summary->remarks, std::back_inserter(parts));
    return join(parts, "; ");
}

std::string TrainingPanel::stateText() const {
    const std::optional<Evaluation>& test = training_.store().training().test;
    switch (training_.state()) {
    case State::Idle:
        if (const Texts& names = training_.store().training().weightsWithoutGradient; !names.empty())
            return std::format("{}No gradient reached {}, as Weights shows.",
                               test ? testText(*test, training_.order().job) + ". " : "",
                               formatCount(std::ssize(names), "weight"));
        return test ? testText(*test, training_.order().job)
                    : "The trained weights enter the model as one undo step.";
    case State::Loading:
        return training_.order().job == TrainingAction::Evaluate ? "Testing…" : "Reading the data…";
    case State::Stopping: return "Stopping… Stop again keeps only the last whole epoch.";
    default: break;
    }
    const TrainingCurves& run = training_.store().training().runs.back();
    const std::string epoch = std::format(
        "Epoch {} of {}", std::min(std::ssize(run.steps) / run.stepsPerEpoch + 1, run.epochs), run.epochs);
    if (training_.state() == State::Paused || run.steps.empty())
        return epoch + (run.steps.empty() ? "" : " · paused");
    return std::format("{} · {} samples a second · {}", epoch,
                       formatCount(std::llround(training_.store().training().samplesPerSecond)),
                       timeLeftText(training_.store().training().secondsLeft()));
}

void TrainingPanel::refresh() {
    const State state = training_.state();
    const bool isBusy = state != State::Idle && training_.document().isLocked();
    const bool hasRun = isBusy && state != State::Loading;
    preparations_->setEnabled(!isBusy);
    form_->setRunning(isBusy);
    if (const std::optional<DataSummary>& summary = training_.store().training().data; summary && !isBusy)
        form_->suggestEpochs(epochsFor(*summary));
    const char* steering = state == State::Paused ? "Resume" : "Pause";
    train_->setText(isBusy ? steering : "Train");
    // A search measures latencies, which a training beside it would spoil.
    train_->setEnabled(isBusy ? state == State::Learning || state == State::Paused : !study_.isTraining());
    stop_->setEnabled(isBusy);
    evaluate_->setEnabled(!isBusy && !study_.isTraining());
    progress_->setMaximum(state == State::Loading ? 0 : progressResolution); // 0 shows only that it is busy.
    const TrainingCurves* run = hasRun ? &training_.store().training().runs.back() : nullptr;
    progress_->setValue(run ? static_cast<int>(progressResolution * std::ssize(run->steps) /
                                               (run->epochs * run->stepsPerEpoch))
                            : 0);
    state_->setText(toQt(stateText()));
    error_->setText(toQt(formError_.empty() ? training_.store().training().error : formError_));
    error_->setVisible(!error_->text().isEmpty());
    cardsTitle_->setText(chosenTitle_.isEmpty() || !training_.store().training().test ? toQt(dataText())
                                                                                      : chosenTitle_);
}

} // namespace ty::ui

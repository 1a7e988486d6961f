#include "widgets/study/shrink_panel.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/samples/data_chooser.h"
#include "widgets/study/budget_form.h"
#include "widgets/study/candidate_plot.h"
#include "widgets/study/candidate_preview.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>
#include <QStackedWidget>
#include <QTabBar>

namespace ty::ui {
namespace {

enum ShrinkTab : std::uint8_t { ResultTab, ChangesTab, FlipsTab };

QWidget* makeScrollingPage(std::initializer_list<QLabel*> paragraphs) {
    auto* content = new QWidget;
    auto* column = new QVBoxLayout(content);
    column->setContentsMargins(0, 6, 4, 0);
    for (QLabel* paragraph : paragraphs)
        column->addWidget(paragraph);
    column->addStretch();
    auto* page = new QScrollArea;
    page->setFrameShape(QFrame::NoFrame);
    page->setWidgetResizable(true);
    page->setWidget(content);
    return page;
}

} // namespace

ShrinkPanel::ShrinkPanel(Document& document, const LiveRun& live, StudyRun& study)
    : document_(document),
      live_(live),
      study_(study),
      receiver_(study.enrol(StudyRun::receiverOf<ShrinkResult>(
          this, "Shrinking", [this](const ShrinkResult& result) { finish(result); },
          [this](const QString& cause) { showText(*error_, "It could not be shrunk: " + cause); }))),
      preview_(new CandidatePreview(document)),
      form_(new BudgetForm),
      plot_(new CandidatePlot),
      choice_(new QComboBox),
      start_(makeStudyButton("Start", "startShrinking", "Searches for a model that meets this budget")),
      export_(makeStudyButton("Export…", "exportCandidate", "Writes the chosen candidate as ONNX")),
      error_(makeParagraph("shrinkError", "error")),
      outdated_(makeParagraph("shrinkOutdated", "muted")),
      headline_(makeParagraph("shrinkHeadline")),
      account_(makeParagraph("shrinkAccount")),
      changes_(makeParagraph("candidateChanges")),
      tabs_(new QTabBar),
      flips_(new StudyTable("candidateFlips")) {
    choice_->setObjectName("chosenCandidate");
    choice_->setAccessibleName("Candidate");
    choice_->setPlaceholderText("Choose a candidate");
    choice_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    headline_->setFont(uiFont(13, QFont::Medium));
    for (QLabel* label : {outdated_, account_, changes_})
        label->setFont(uiFont(12));
    arrange();

    connect(start_, &QPushButton::clicked, this, &ShrinkPanel::start);
    connect(
        export_, &QPushButton::clicked, this,
        [this] {
            // A copy, since the search may add candidates while the dialog is open.
            if (const Candidate* candidate = chosen())
                emit exportWanted(Graph(candidate->graph));
        },
        Qt::QueuedConnection);
    connect(plot_, &CandidatePlot::chosen, this, &ShrinkPanel::showOnCanvas);
    connect(choice_, &QComboBox::activated, this, &ShrinkPanel::showOnCanvas);
    connect(choice_, &QComboBox::currentIndexChanged, this, &ShrinkPanel::showChosen);
    connect(flips_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &ShrinkPanel::showFlip);
    connect(&study, &StudyRun::found, this, &ShrinkPanel::addCandidate);
    connect(&study, &StudyRun::updated, this, &ShrinkPanel::refresh);
    connect(preview_, &CandidatePreview::switched, this, &ShrinkPanel::refresh);
    connect(&document, &Document::changed, this,
            [this](Change change) { change == Change::Replaced ? forget() : refresh(); });
    forget();
}

QWidget* ShrinkPanel::makeDetails() {
    auto* pages = new QStackedWidget;
    pages->addWidget(makeScrollingPage({headline_, account_, outdated_}));
    pages->addWidget(makeScrollingPage({changes_}));
    pages->addWidget(flips_);
    pages->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    tabs_->setExpanding(false);
    tabs_->setUsesScrollButtons(false);
    for (const char* title : {"Result", "Changes", "Flips"})
        tabs_->addTab(title);
    connect(tabs_, &QTabBar::currentChanged, pages, &QStackedWidget::setCurrentIndex);
    auto* bottom = new QHBoxLayout;
    bottom->addWidget(choice_, 1);
    bottom->addWidget(export_);
    auto* details = new QWidget;
    auto* column = new QVBoxLayout(details);
    column->setContentsMargins({});
    column->setSpacing(2);
    column->addWidget(tabs_);
    column->addWidget(pages, 1);
    column->addLayout(bottom);
    return details;
}

void ShrinkPanel::arrange() {
    auto* top = new QHBoxLayout;
    top->addWidget(new DataChooser(document_, "shrink", "Choose data"), 1);
    top->addWidget(start_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 8, 12, 8);
    column->addLayout(top);
    for (QWidget* part : std::initializer_list<QWidget*>{form_, makeStudyBar(study_), error_})
        column->addWidget(part);
    column->addWidget(plot_, 4);
    column->addWidget(details_ = makeDetails(), 5);
}

void ShrinkPanel::start() {
    ShrinkJob job;
    try {
        job = form_->job();
    } catch (const Error& error) {
        return showText(*error_, toQt(error.what()));
    }
    // The search is of the user's model, not of a candidate that is only being looked at.
    preview_->goBack();
    forget();
    searched_ = document_.graph();
    budget_ = job.budget;
    job.model = study_.studied(document_.graph(), live_.settings().run);
    job.data = studiedDataOf(document_);
    study_.start(receiver_, std::move(job));
}

void ShrinkPanel::forget() {
    searched_ = {};
    candidates_.clear();
    outcome_.clear();
    choice_->clear();
    tabs_->setCurrentIndex(ResultTab);
    showText(*error_, {});
    showChosen();
}

void ShrinkPanel::addCandidate(const Candidate& candidate) {
    candidates_.push_back(candidate);
    choice_->addItem(toQt(std::format("{} · {:.2f}×", candidate.title, candidate.speedup)));
    refresh();
}

void ShrinkPanel::finish(const ShrinkResult& result) {
    budget_ = result.budget;
    outcome_ = result.describe();
    // Another machine sends its candidates only now.
    for (const Candidate& candidate : result.candidates | std::views::drop(candidates_.size()))
        addCandidate(candidate);
    const int best = static_cast<int>(result.best);
    choice_->setItemText(best, choice_->itemText(best) + " · the best");
    if (preview_->isShowing())
        showOnCanvas(best);
    choice_->setCurrentIndex(best);
    tabs_->setCurrentIndex(ResultTab);
    refresh();
}

const Candidate* ShrinkPanel::chosen() const {
    return choice_->currentIndex() < 0 ? nullptr : &candidates_.at(choice_->currentIndex());
}

void ShrinkPanel::showOnCanvas(int candidate) {
    choice_->setCurrentIndex(candidate);
    if (tabs_->currentIndex() == ResultTab)
        tabs_->setCurrentIndex(ChangesTab);
    if (candidate == 0)
        preview_->goBack();
    else
        document_.attempt([&] { preview_->present(candidates_.at(candidate)); });
}

void ShrinkPanel::showFlip() {
    const std::optional<std::size_t> row = flips_->selectedRow();
    if (const Candidate* candidate = chosen(); candidate && row)
        emit samplesChosen("Flipped by " + toQt(candidate->title), flipped_, static_cast<std::int64_t>(*row));
}

void ShrinkPanel::showChosen() {
    const Candidate* candidate = chosen();
    QString text = candidate ? describeCandidate(*candidate) + "\n" : "Click a dot to see what it changes.";
    for (const std::string& change : candidate ? candidate->changes : Texts())
        text += "\n• " + toQt(change);
    showText(*changes_, text);

    const Agreement agreement = candidate ? candidate->verdict.agreement : Agreement();
    flips_->setColumns({"Sample of the search", "Before", "Now"}, 96);
    flips_->setHint(candidate ? "No sample of the search changed its class."
                              : "Click a dot to see its flips.");
    flipped_.clear();
    for (const auto& [place, before, after, index] : agreement.flips) {
        if (index < 0)
            continue;
        flipped_.push_back(index);
        flips_->addRow({{toQt(place).section('/', -1)}, {toQt(before)}, {toQt(after)}},
                       toQt(place) + "\nA click runs it on the canvas.");
    }
    tabs_->setTabText(FlipsTab,
                      candidate ? toQt("Flips (" + formatCount(agreement.flippedSamples) + ")") : "Flips");
    refresh();
}

void ShrinkPanel::refresh() {
    const bool isSearching = study_.isBusyFor(this);
    start_->setEnabled(!isSearching);
    form_->setEnabled(!isSearching);
    details_->setVisible(!candidates_.empty());
    export_->setEnabled(chosen() != nullptr);
    plot_->present(candidates_, budget_,
                   chosen() ? std::optional<std::size_t>(choice_->currentIndex()) : std::nullopt);
    if (outcome_.empty()) {
        showText(*headline_, isSearching ? "Searching…" : "The search was stopped.");
        showText(*account_,
                 "Each dot can be shown and exported. Its loss is measured on the samples that guide the "
                 "search, so it may be too low.");
    } else {
        showText(*headline_, toQt(outcome_.front()));
        showText(*account_, toQt(join(Texts(outcome_.begin() + 1, outcome_.end()), "\n")));
    }
    const bool hasChanged = !candidates_.empty() && searched_.size() > 0 && !preview_->isShowing() &&
                            !changesBetween(searched_, document_.graph()).isEmpty();
    showText(*outdated_, hasChanged ? "“The original” is the model as it was when this search started." : "");
}

} // namespace ty::ui

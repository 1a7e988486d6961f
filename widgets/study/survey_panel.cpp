#include "widgets/study/survey_panel.h"

#include "engine/ops/builtin.h"
#include "engine/prune/cutter.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/edits/pruning_edits.h"
#include "widgets/samples/data_chooser.h"
#include "widgets/study/survey_overlay.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QScopedValueRollback>

namespace ty::ui {
namespace {

/// "64→48", "head 3" or "block"
QString briefOf(const Cut& cut) {
    switch (cut.kind) {
    case CutKind::Channels: return QString("%1→%2").arg(cut.of).arg(cut.amount);
    case CutKind::Head: return QString("head %1").arg(cut.amount);
    case CutKind::LowRank: return QString("rank %1").arg(cut.amount);
    case CutKind::Input: return QString("%1 rows").arg(cut.amount);
    default: return toQt(nameOf(cut.kind));
    }
}

bool learnsFromData(const Cut& cut) {
    return cut.kind == CutKind::Channels || cut.kind == CutKind::Head || cut.kind == CutKind::LowRank;
}

QString summaryOf(const Survey& survey) {
    if (survey.trials.empty())
        return "No cut was found that this model can take.";
    std::string text = std::format(
        "A run takes {}. Each cut was tried alone on {}, without recovery. Points are of {}.",
        formatDuration(survey.latencyNs), formatCount(survey.samples, "sample"), nameOf(survey.measure));
    if (survey.untried > 0)
        text += std::format(" There was no time for {}.", formatCount(survey.untried, "other"));
    return toQt(text);
}

} // namespace

SurveyPanel::SurveyPanel(Document& document, const LiveRun& live, StudyRun& study)
    : document_(document),
      live_(live),
      study_(study),
      seconds_(makeNumberField("surveySeconds", "Seconds", SurveyJob().seconds, "How long to try cuts for")),
      kind_(new QComboBox),
      apply_(makeStudyButton("Apply", "applyCuts",
                             "Makes the selected cuts, as one edit. Ctrl-click selects several.")),
      summary_(makeParagraph("surveySummary", "muted")),
      outdated_(makeParagraph("surveyOutdated", "warning")),
      error_(makeParagraph("surveyError", "error")),
      table_(new StudyTable("surveyedCuts")) {
    using enum CutKind;
    kind_->setObjectName("cutKind");
    kind_->setAccessibleName("Kind of cut");
    kind_->addItem("All cuts");
    for (const auto& [kind, title] : {std::pair(Channels, "Channels"),
                                      {Head, "Heads"},
                                      {Block, "Blocks"},
                                      {Layer, "Layers"},
                                      {LowRank, "Low rank"},
                                      {Input, "Smaller input"}})
        kind_->addItem(title, static_cast<int>(kind));
    table_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    summary_->setFont(uiFont(12));
    arrange();

    connect(apply_, &QPushButton::clicked, this, &SurveyPanel::apply);
    connect(kind_, &QComboBox::currentIndexChanged, this, &SurveyPanel::listCuts);
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &SurveyPanel::showNodesOfRows);
    connect(&document, &Document::selectionChanged, this, &SurveyPanel::findRowsOfNodes);
    connect(&document, &Document::changed, this, &SurveyPanel::followDocument);
    listCuts();
}

void SurveyPanel::arrange() {
    QPushButton* survey = makeStudyButton("Survey", "startSurvey", "Tries each cut on a copy of the model");
    connect(survey, &QPushButton::clicked, this, &SurveyPanel::start);
    auto* top = new QHBoxLayout;
    top->addWidget(new DataChooser(document_, "survey", "Choose data"), 1);
    top->addWidget(seconds_);
    top->addWidget(makeLabel("s", "muted"));
    top->addWidget(survey);
    seconds_->setFixedWidth(46);
    auto* bottom = new QHBoxLayout;
    bottom->addWidget(kind_);
    bottom->addStretch();
    bottom->addWidget(apply_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 8, 12, 8);
    column->addLayout(top);
    for (QWidget* part : std::initializer_list<QWidget*>{makeStudyBar(study_), error_, outdated_, summary_})
        column->addWidget(part);
    column->addWidget(table_, 1);
    column->addLayout(bottom);
}

void SurveyPanel::start() {
    const auto failed = [this](const QString& cause) {
        showText(*error_, "It could not be surveyed: " + cause);
    };
    const auto done = [this, model = document_.model()](const Survey& survey) {
        survey_ = survey;
        surveyed_ = model;
        listCuts();
    };
    showText(*error_, {});
    try {
        study_.start(StudyRun::receiverOf<Survey>(this, "Trying cuts", done, failed),
                     SurveyJob{study_.studied(document_.graph(), live_.settings().run),
                               studiedDataOf(document_), numberIn(*seconds_, 0.1, 86'400)});
    } catch (const Error& error) {
        failed(toQt(error.what()));
    }
}

std::vector<Cut> SurveyPanel::chosenCuts() const {
    std::vector<Cut> cuts;
    for (const QModelIndex& row : table_->selectionModel()->selectedRows())
        cuts.push_back(listed_.at(row.row()).cut);
    return cuts;
}

void SurveyPanel::apply() {
    const std::vector<Cut> cuts = chosenCuts();
    showText(*error_, {});
    if (std::ranges::none_of(cuts, learnsFromData))
        return adopt(cuts, [&] { return Cutter(document_.graph(), builtinOperators()).with(cuts); });
    const auto done = [this, cuts, before = document_.graph()](const CutResult& result) {
        adopt(cuts, [&] {
            if (!changesBetween(before, document_.graph()).isEmpty())
                fail("the model has changed meanwhile");
            return result.graph;
        });
    };
    const auto failed = [this](const QString& cause) { showText(*error_, "Nothing was cut: " + cause); };
    study_.start(StudyRun::receiverOf<CutResult>(this, "Cutting", done, failed),
                 cutJobFor(document_, live_, document_.graph(), cuts));
}

void SurveyPanel::adopt(const std::vector<Cut>& cuts, const std::function<Graph()>& result) {
    try {
        adoptCuts(document_, cuts, result());
    } catch (const Error& error) {
        showText(*error_, "Nothing was cut: " + toQt(error.what()));
    }
}

bool SurveyPanel::isCurrent() const {
    return survey_ && surveyed_.data == document_.model().data &&
           changesBetween(surveyed_.graph, document_.graph()).isEmpty();
}

void SurveyPanel::followDocument(Change change) {
    if (change == Change::Replaced) {
        survey_.reset();
        surveyed_ = {};
        showText(*error_, {});
    }
    if (change == Change::Replaced || isCurrent() != wasCurrent_)
        listCuts();
}

void SurveyPanel::listCuts() {
    const QVariant kind = kind_->currentData();
    table_->setColumns({"Least harm per ms first", "Saves", "Weights", "Harm", "Points"}, 60);
    table_->setHint(
        survey_ ? "There is no cut of this kind."
                : "Choose data, and survey. Each block, head and layer is cut from a copy, to measure the "
                  "time that this saves and the harm that it does.");
    listed_ = survey_ ? survey_->trials : std::vector<CutTrial>();
    std::erase_if(listed_, [&](const CutTrial& trial) {
        return kind.isValid() && kind != static_cast<int>(trial.cut.kind);
    });
    wasCurrent_ = isCurrent();
    const CellTone muted = wasCurrent_ ? CellTone::Muted : CellTone::Faint;
    for (const CutTrial& trial : listed_) {
        const CellTone tone = wasCurrent_ && trial.savedNs > 0 ? CellTone::Plain : CellTone::Faint;
        table_->addRow(
            {{toQt(trial.cut.node), tone, briefOf(trial.cut)},
             {trial.savedNs > 0 ? toQt(formatDuration(trial.savedNs)) : "nothing", tone},
             {trial.savedBytes > 0 ? toQt(formatQuantity(static_cast<double>(trial.savedBytes), "B")) : "–",
              muted},
             {formatHarm(trial.harm), tone},
             {QString::number(trial.drop.points, 'f', 1), muted}},
            toQt(std::format("{}\nIt loses {:.1f} points ({:.1f} to {:.1f}).\nHarm is how far the outputs "
                             "move: {} for each ms.",
                             trial.cut.describe(), trial.drop.points, trial.drop.low, trial.drop.high,
                             formatHarm(trial.harmPerMs()).toStdString())));
    }
    refresh();
}

void SurveyPanel::refresh() {
    const bool holds = isCurrent();
    const auto chosen = std::ssize(chosenCuts());
    showText(*summary_, holds && survey_ ? summaryOf(*survey_) : "");
    showText(*outdated_, survey_ && !holds
                             ? "These figures are from before your last edit. Survey again, or undo it."
                             : "");
    table_->setEnabled(holds || !survey_);
    kind_->setEnabled(holds);
    apply_->setEnabled(holds && chosen > 0);
    apply_->setText(holds && chosen > 1 ? QString("Apply %1 cuts").arg(chosen) : "Apply");
    if (isVisible())
        live_.store().setOverlay(this, holds ? overlayOf(document_.graph(), listed_) : NodeOverlay());
}

void SurveyPanel::showNodesOfRows() {
    refresh();
    if (isSyncing_ || !isCurrent())
        return;
    const QScopedValueRollback syncing(isSyncing_, true);
    std::vector<NodeId> ids;
    for (const QModelIndex& row : table_->selectionModel()->selectedRows()) {
        for (const std::string& name : listed_.at(row.row()).nodes) {
            if (const Node* node = document_.graph().findNode(name))
                ids.push_back(node->id);
        }
    }
    emit nodesChosen(ids);
}

void SurveyPanel::findRowsOfNodes() {
    if (isSyncing_ || !isVisible() || !isCurrent())
        return;
    const QScopedValueRollback syncing(isSyncing_, true);
    const auto isSelected = [this](NodeId id) { return document_.selection().nodes.contains(id); };
    QItemSelection rows;
    for (int row = 0; row < std::ssize(listed_); ++row) {
        if (std::ranges::any_of(nodesShowing(document_.graph(), listed_[row]), isSelected))
            rows.select(table_->model()->index(row, 0), table_->model()->index(row, 0));
    }
    table_->selectionModel()->select(rows, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    if (!rows.isEmpty())
        table_->scrollTo(rows.first().topLeft());
}

void SurveyPanel::showEvent(QShowEvent* /*event*/) { refresh(); }

void SurveyPanel::hideEvent(QHideEvent* /*event*/) { live_.store().withdrawOverlay(this); }

} // namespace ty::ui

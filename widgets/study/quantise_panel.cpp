#include "widgets/study/quantise_panel.h"

#include "engine/ir/kept_in_f32.h"
#include "engine/model/generation_settings.h"
#include "engine/study/comparison_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/profile/figure_row.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QPushButton>
#include <cmath>
#include <nlohmann/json.hpp>

namespace ty::ui {

QuantisePanel::QuantisePanel(Document& document, const LiveRun& live, StudyRun& study)
    : document_(document),
      live_(live),
      store_(live.store()),
      study_(study),
      receiver_(study.enrol(StudyRun::receiverOf<QuantiseResult>(
          this, "Quantising", [this](const QuantiseResult& result) { receive(result); },
          [this](const QString& cause) { showText(*error_, "It could not be quantised: " + cause); }))),
      data_(new DataChooser(document, "quantise", "On the inputs' samples")),
      keep_(makeStudyButton("Keep in f32", "keepInF32",
                            "Leaves the selected nodes out of the next quantising, or takes them back in")),
      export_(makeStudyButton("Export…", "exportQuantised", "Writes the quantised model as ONNX")),
      open_(makeStudyButton("Open", "openQuantised", "Opens the quantised model in place of this one")),
      form_(new QComboBox),
      maxDrop_(new QDoubleSpinBox),
      onlyWhereFaster_(new QCheckBox("Only where faster")),
      colouring_(new QComboBox),
      figures_(new FigureRow),
      verdict_(makeParagraph("quantiseVerdict")),
      report_(makeParagraph("quantiseAccount", "muted")),
      outdated_(makeParagraph("quantiseOutdated", "warning")),
      error_(makeParagraph("quantiseError", "error")),
      table_(new StudyTable("quantisedLayers")),
      flips_(new StudyTable("flippedSamples")) {
    QPushButton* quantise = makeStudyButton("Quantise", "startQuantising",
                                            "Makes a quantised copy, and compares it with this model");
    form_->setObjectName("quantisedForm");
    form_->setAccessibleName("Form");
    form_->setToolTip(
        "int8 calibrates on the data. Weights of 4 bits suit transformers, and need no calibration.");
    form_->addItem("int8", 0);
    form_->addItem("4 bits", 4);
    colouring_->setObjectName("errorColouring");
    colouring_->setAccessibleName("Colour by");
    colouring_->addItems({"Colour: error so far", "Colour: own error"});
    verdict_->setFont(uiFont(13, QFont::Medium));
    report_->setFont(uiFont(12));
    auto* top = new QHBoxLayout;

    top->addWidget(data_, 1);
    top->addWidget(form_);
    top->addWidget(quantise);
    auto* bottom = new QHBoxLayout;
    bottom->addWidget(keep_);
    bottom->addWidget(colouring_);
    bottom->addStretch();
    bottom->addWidget(open_);
    bottom->addWidget(export_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 8, 12, 8);
    column->addLayout(top);
    column->addLayout(makeChoiceRow());
    for (QWidget* part :
         std::initializer_list<QWidget*>{makeStudyBar(study), error_, outdated_, figures_, verdict_, report_})
        column->addWidget(part);
    column->addWidget(table_, 2);
    column->addWidget(flips_, 1);
    column->addLayout(bottom);

    connect(quantise, &QPushButton::clicked, this, &QuantisePanel::start);
    connect(keep_, &QPushButton::clicked, this, &QuantisePanel::toggleKept);
    connect(colouring_, &QComboBox::currentIndexChanged, this, &QuantisePanel::showOnCanvas);
    for (const auto& [button, signal] :
         {std::pair{export_, &QuantisePanel::exportWanted}, {open_, &QuantisePanel::openingWanted}}) {
        connect(
            button, &QPushButton::clicked, this,
            [this, signal] {
                // A copy, since opening the model empties the store.
                if (const std::optional<QuantiseResult> held = store_.studies().quantisation)
                    emit(this->*signal)(held->quantised.graph);
            },
            Qt::QueuedConnection);
    }
    connect(&document, &Document::changed, this, &QuantisePanel::followEdit);
    connect(&store_, &ResultStore::quantisationChanged, this, [this] {
        showLayers();
        showFlips();
        refresh();
    });
    connect(&document, &Document::dataChanged, this, &QuantisePanel::forget);
    connect(flips_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
        if (const std::optional<std::size_t> row = flips_->selectedRow())
            emit samplesChosen("Flipped by quantising", flipped_, static_cast<std::int64_t>(*row));
    });
    connect(&document, &Document::selectionChanged, this, &QuantisePanel::refreshKeepButton);
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
        const std::optional<std::size_t> row = table_->selectedRow();
        if (const Node* node = row ? document_.graph().findNode(listed_.at(*row).name) : nullptr)
            emit nodesChosen({node->id});
    });
    forget();
}

QLayout* QuantisePanel::makeChoiceRow() {
    maxDrop_->setObjectName("quantiseMaxDrop");
    maxDrop_->setAccessibleName("Most points to lose");
    maxDrop_->setToolTip("Finds the fewest layers to keep in f32 for this loss of accuracy, or of agreement "
                         "without labels, and marks them in the document");
    maxDrop_->setRange(0, 100);
    maxDrop_->setSingleStep(0.5);
    maxDrop_->setSpecialValueText("any");
    maxDrop_->setSuffix(" points");
    onlyWhereFaster_->setObjectName("onlyWhereFaster");
    onlyWhereFaster_->setToolTip("Leaves in f32 the layers that int8 slows down on this machine");
    onlyWhereFaster_->setChecked(true);
    connect(form_, &QComboBox::currentIndexChanged, this, [this](int index) {
        maxDrop_->setEnabled(index == 0);
        onlyWhereFaster_->setEnabled(index == 0);
    });
    auto* row = new QHBoxLayout;
    row->addWidget(new QLabel("Loss allowed"));
    row->addWidget(maxDrop_);
    row->addStretch();
    row->addWidget(onlyWhereFaster_);
    return row;
}

void QuantisePanel::start() {
    showText(*error_, {});
    QuantiseJob job{.model = study_.studied(document_.graph(), live_.settings().run),
                    .data = studiedDataOf(document_),
                    .weightBits = form_->currentData().toInt(),
                    .contextLength = contextLengthOf(document_.model().metadata),
                    .isOnlyWhereFaster = onlyWhereFaster_->isChecked()};
    job.model.settings.precision = Precision::F32;
    if (maxDrop_->isEnabled() && maxDrop_->value() > 0)
        job.maxDrop = maxDrop_->value();
    studied_ = withoutF32Marks(document_.graph());
    keptInJob_ = nodesKeptInF32(document_.graph());
    study_.start(receiver_, std::move(job));
}

/// A choice that meets the stated loss goes into the document.
void QuantisePanel::receive(const QuantiseResult& result) {
    keptInResult_ = keptInJob_;
    const auto markChoice = [&](Model& model) {
        for (const std::string& name : result.quantised.report.kept | std::views::keys) {
            if (const Node* node = model.graph.findNode(name)) {
                keptInResult_.insert(node->id);
                setKeptInF32(model.graph, node->id, true);
            }
        }
    };
    if (result.missesBudget)
        showText(*error_, "The best choice that was found loses more than is allowed.");
    else if (result.verdict && !document_.attempt([&] { document_.edit("choose precision", markChoice); }))
        keptInResult_ = keptInJob_;
    store_.setQuantisation(result);
}

/// A result stays in view while only the marks change, since it guides which nodes to mark.
void QuantisePanel::followEdit(Change change) {
    if (change == Change::Replaced)
        form_->setCurrentIndex(writesText(document_.model().metadata) ? 1 : 0);
    if (change == Change::Edited && studied_.size() > 0 && withoutF32Marks(document_.graph()) == studied_)
        refresh();
    else if (change != Change::Moved)
        forget();
}

void QuantisePanel::forget() {
    study_.cancelJobOf(this);
    studied_ = {};
    showText(*error_, {});
    store_.setQuantisation(std::nullopt);
}

bool QuantisePanel::isSelectionKept() const {
    const Graph& graph = document_.graph();
    return std::ranges::any_of(document_.selection().nodes,
                               [&](NodeId id) { return graph.contains(id) && isKeptInF32(graph.node(id)); });
}

void QuantisePanel::toggleKept() {
    const bool keeps = !isSelectionKept();
    document_.attempt([&] {
        document_.edit(keeps ? "keep in f32" : "allow quantising", [&](Model& model) {
            for (const NodeId id : document_.selection().nodes)
                setKeptInF32(model.graph, id, keeps);
        });
    });
}

void QuantisePanel::refreshKeepButton() {
    keep_->setEnabled(!document_.selection().nodes.empty());
    keep_->setText(isSelectionKept() ? "Allow quantising" : "Keep in f32");
}

void QuantisePanel::refresh() {
    const std::optional<QuantiseResult>& result = store_.studies().quantisation;
    refreshKeepButton();
    const bool isOutdated = result && keptInResult_ != nodesKeptInF32(document_.graph());
    showText(*outdated_,
             isOutdated ? "Other nodes are kept in f32 now. Quantise again to see the effect." : "");
    export_->setEnabled(result && !isOutdated);
    open_->setEnabled(result && !isOutdated);
    colouring_->setEnabled(result.has_value());
    figures_->setVisible(result.has_value());
    showText(*verdict_, result ? toQt(describeLatencies(result->timing)) : "");
    Texts account = result ? result->describe() : Texts();
    if (result && result->accuracies)
        account.push_back(describeAccuracies(result->accuracies->front(), result->accuracies->back()));
    showText(*report_, toQt(join(account, "\n")));
    if (result) {
        const TimeRatio& time = result->timing.time;
        const auto before = static_cast<double>(result->quantised.report.weightBytes[0]);
        const auto after = static_cast<double>(result->quantised.report.weightBytes[1]);
        const std::optional<double> cosine = result->quantised.report.leastCosine();
        std::optional<double> agreement;
        for (const OutputAgreement& output : result->quantised.report.outputs) {
            if (const std::optional<double> share = output.agreement.share())
                agreement = std::min(agreement.value_or(1), *share);
        }
        const std::optional<TextScores>& text = result->quantised.report.text;
        const auto percent = [](double share) {
            return QString::number(std::floor(1000 * share) / 10, 'f', 1) + "%";
        };
        const HeadlineFigure same =
            text ? HeadlineFigure{percent(text->topTokenAgreement), "same token",
                                  "How often the likeliest next token stays the same"}
                 : HeadlineFigure{agreement ? percent(*agreement) : "–", "same class",
                                  "How often the top class is that of f32, over all the samples"};
        const HeadlineFigure quality =
            text ? HeadlineFigure{toQt(formatChange(text->perplexities[1] / text->perplexities[0])),
                                  "perplexity", "Lower is better"}
                 : HeadlineFigure{cosine ? QString::number(*cosine, 'f', 4) : "unknown", "cosine",
                                  "The lowest, over the outputs and the samples. 1 is the same direction."};
        figures_->setFigures(
            {same,
             {time.isMeasurable() ? toQt(formatChange(time.ratio)) : "–", "latency",
              toQt(result->timing.method)},
             {toQt(formatChange(after / before)), "weights", toQt(describeAmounts(before, after, "B"))},
             quality});
    }
    showOnCanvas();
}

void QuantisePanel::showLayers() {
    const std::optional<QuantiseResult>& result = store_.studies().quantisation;
    table_->setColumns({"Layer", "Own error", "So far"}, 76);
    table_->setHint(
        "Choose data like that which the model will meet, and quantise. The open model stays in f32.");
    listed_.clear();
    if (!result)
        return;
    listed_ = result->quantised.report.layers;
    std::ranges::stable_sort(listed_, std::greater(), &QuantisedLayer::ownError);
    const std::map<std::string, double>& errors = result->quantised.report.nodeErrors;
    for (const auto& [name, form, ownError] : listed_) {
        const KeptLayers& kept = result->quantised.report.kept;
        const QString tag =
            kept.contains(name) ? "f32 for " + toQt(nameOf(kept.at(name))) : toQt(nameOf(form));
        table_->addRow(
            {{toQt(name), CellTone::Plain, isInt8(form) ? "" : tag},
             {ownError ? toQt(formatRelativeError(*ownError)) : "",
              form == LayerForm::Kept || form == LayerForm::Unreached ? CellTone::Faint : CellTone::Plain},
             {errors.contains(name) ? toQt(formatRelativeError(errors.at(name))) : "", CellTone::Muted}},
            toQt(name) + (result->quantised.report.weightBits == 4
                              ? "\nOwn error is that of its weights."
                              : "\nOwn error is what it would have if it alone were int8."));
    }
}

void QuantisePanel::showFlips() {
    const std::optional<QuantiseResult>& result = store_.studies().quantisation;
    flips_->setColumns({"Flipped sample", "Before", "Quantised"}, 90);
    flipped_.clear();
    for (const OutputAgreement& output :
         result ? result->quantised.report.outputs : std::vector<OutputAgreement>()) {
        for (const auto& [place, before, after, index] : output.agreement.flips) {
            if (index < 0)
                continue;
            flipped_.push_back(index);
            flips_->addRow({{toQt(place).section('/', -1)}, {toQt(before)}, {toQt(after)}},
                           toQt(place) + "\nA click runs it on the canvas.");
        }
    }
    flips_->setVisible(!flipped_.empty());
}

/// Colours the nodes on the canvas by error. A module gets the largest error of the nodes inside it.
void QuantisePanel::showOnCanvas() {
    if (!isVisible())
        return;
    const std::optional<QuantiseResult>& result = store_.studies().quantisation;
    const Graph& graph = document_.graph();
    std::map<NodeId, double> errors;
    const auto add = [&](const std::string& name, double error) {
        const Node* node = graph.findNode(name);
        for (NodeId id = node ? node->id : topLevel; id != topLevel; id = graph.node(id).parent)
            errors[id] = std::max(errors[id], error);
    };
    std::map<NodeId, QString> marks;
    for (const Node& node : graph.nodes() | std::views::filter(&isKeptInF32))
        marks[node.id] = "f32";
    if (result && colouring_->currentIndex() == 0 && !result->quantised.report.nodeErrors.empty()) {
        for (const auto& [name, error] : result->quantised.report.nodeErrors)
            add(name, error);
    } else {
        for (const auto& [name, form, ownError] : listed_) {
            if (ownError)
                add(name, *ownError);
        }
    }
    store_.setOverlay(this, {marks, colouringOfErrors(errors)});
}

void QuantisePanel::showEvent(QShowEvent* /*event*/) { showOnCanvas(); }

void QuantisePanel::hideEvent(QHideEvent* /*event*/) { store_.withdrawOverlay(this); }

} // namespace ty::ui

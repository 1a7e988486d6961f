#include "widgets/study/sweep_panel.h"

#include "engine/backends/cpu/device.h"
#include "engine/core/os/process_limits.h"
#include "engine/study/thresholds.h"
#include "widgets/common/small_controls.h"
#include "widgets/edits/pruning_edits.h"
#include "widgets/study/sweep_plot.h"
#include "widgets/study/trade_off_plot.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

namespace ty::ui {
namespace {

Texts doublings(std::int64_t first, std::int64_t last) {
    Texts values;
    for (std::int64_t value = std::max<std::int64_t>(first, 1); value < last; value *= 2)
        values.push_back(std::to_string(value));
    values.push_back(std::to_string(last));
    return values;
}

Texts valuesAround(const std::string& value) {
    if (const std::int64_t whole = parseNumber<std::int64_t>(value).value_or(0); whole > 0 && whole < 1 << 20)
        return doublings(whole / 2, 2 * whole);
    const double number = parseNumber<double>(value).value_or(0);
    if (number > 0.1 && number < 1)
        return {"0.3", "0.5", "0.7", "0.9", "0.99"};
    return number == 0 ? Texts()
                       : Texts{std::format("{:g}", number / 2), value, std::format("{:g}", number * 2)};
}

/// Confidences crowd towards 1, where nothing leaves early.
Texts valuesForThreshold(const std::string& value) {
    const double number = parseNumber<double>(value).value_or(-1);
    return number >= 0 && number <= 1 ? Texts{"0", "0.5", "0.6", "0.7", "0.8", "0.9", "0.95", "0.99", "1"}
                                      : valuesAround(value);
}

QString titleOf(const SweepAxis& axis) {
    if (axis.kind == SweepKind::Contexts)
        return "Contexts at once";
    if (axis.kind == SweepKind::Threads || axis.kind == SweepKind::Precision)
        return axis.kind == SweepKind::Threads ? "Threads" : "Precision";
    return axis.kind == SweepKind::InstructionSet
               ? "Instruction set"
               : toQt((axis.kind == SweepKind::Dimension ? "Dimension " : "") + axis.name);
}

} // namespace

SweepPanel::SweepPanel(Document& document, LiveRun& live, StudyRun& study)
    : document_(document),
      live_(live),
      store_(live.store()),
      study_(study),
      receiver_(study.enrol(StudyRun::receiverOf<Sweep>(
          this, "Sweeping", [this](const Sweep& result) { store_.setSweep(result); },
          [this](const QString& cause) { showText(*error_, "It could not be swept: " + cause); }))),
      axis_(new QComboBox),
      values_(new QLineEdit),
      batchTitle_(makeLabel("Batch", "muted")),
      batch_(new QLineEdit("1")),
      data_(new DataChooser(document, "sweep", "Labelled data adds accuracy:")),
      error_(makeParagraph("sweepError", "error")),
      plots_{new SweepPlot(SweepPlot::Figure::Latency), new SweepPlot(SweepPlot::Figure::Throughput),
             new SweepPlot(SweepPlot::Figure::Accuracy)},
      tradeOff_(new TradeOffPlot),
      table_(new StudyTable("sweptPoints")),
      apply_(makeStudyButton("Apply", "applyPoint", "Gives the model or the live run the selected value")),
      export_(makeStudyButton("Export CSV…", "exportSweep", "Writes the table")) {
    axis_->setObjectName("sweptAxis");
    axis_->setAccessibleName("What to sweep");
    axis_->setToolTip("Select a node to sweep one of its numbers");
    axis_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    values_->setObjectName("sweptValues");
    values_->setAccessibleName("Values");
    values_->setPlaceholderText("Values, such as 1, 8, 32");
    batch_->setObjectName("sweptBatch");
    batch_->setAccessibleName("Batch");
    batch_->setToolTip("The batch at which each threshold is timed");
    batch_->setFixedWidth(52);
    table_->setHint("Choose what to vary. Select a node, and its numbers are offered too.");
    QPushButton* run = makeStudyButton("Sweep", "startSweep", "Times each value three times over");
    auto* choice = new QHBoxLayout;
    choice->addWidget(axis_, 1);
    choice->addWidget(values_, 1);
    choice->addWidget(batchTitle_);
    choice->addWidget(batch_);
    choice->addWidget(run);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(apply_);
    buttons->addStretch();
    buttons->addWidget(export_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(12, 8, 12, 8);
    column->addLayout(choice);
    column->addWidget(data_);
    column->addWidget(makeStudyBar(study));
    column->addWidget(error_);
    for (SweepPlot* plot : plots_) {
        column->addWidget(plot, 1);
        connect(plot, &SweepPlot::chosen, table_, &QTableView::selectRow);
    }
    column->addWidget(tradeOff_, 2);
    connect(tradeOff_, &TradeOffPlot::chosen, table_, &QTableView::selectRow);
    column->addWidget(table_, 1);
    column->addLayout(buttons);

    connect(axis_, &QComboBox::activated, this, &SweepPanel::suggestValues);
    connect(run, &QPushButton::clicked, this, &SweepPanel::start);
    for (const QLineEdit* field : {values_, batch_})
        connect(field, &QLineEdit::returnPressed, this, &SweepPanel::start);
    connect(apply_, &QPushButton::clicked, this, &SweepPanel::apply);
    connect(
        export_, &QPushButton::clicked, this, [this] { emit exportWanted(toQt(toCsv(sweep()))); },
        Qt::QueuedConnection);
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &SweepPanel::followChoice);
    connect(&document, &Document::selectionChanged, this, &SweepPanel::offerAxes);
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change == Change::Replaced) {
            study_.cancelJobOf(this);
            store_.setSweep({});
        }
        offerAxes();
    });

    connect(&store_, &ResultStore::sweepChanged, this, &SweepPanel::present);
    present();
}

void SweepPanel::showEvent(QShowEvent* /*event*/) { offerAxes(); }

void SweepPanel::offerAxes() {
    if (!isVisible())
        return;
    std::vector<SweepAxis> axes;
    for (const Threshold& threshold : thresholdsOf(document_.graph()))
        axes.push_back(
            {SweepKind::Tunable, threshold.tunable.name, valuesForThreshold(threshold.tunable.value)});
    thresholdCount_ = axes.size();
    for (const auto& [name, value] : document_.graph().settings())
        axes.push_back({SweepKind::Tunable, name, valuesAround(value)});
    for (const OpenDim& dim : openDimsOf(document_.graph()))
        axes.push_back({SweepKind::Dimension, dim.name,
                        dim.size == 1 ? doublings(1, 16) : doublings(dim.size / 4, dim.size * 2)});
    axes.push_back({SweepKind::Threads, "threads", doublings(1, availableCores())});
    axes.push_back({SweepKind::Contexts, "contexts", doublings(1, 2 * availableCores())});
    axes.push_back({SweepKind::Precision, "precision", Texts(precisionNames.begin(), precisionNames.end())});
    axes.push_back({SweepKind::InstructionSet, "isa", cpu::instructionSetCaps()});
    if (const std::optional<NodeId> node = document_.selection().soleNode();
        node && document_.graph().contains(*node)) {
        for (const Tunable& tunable : tunablesOf(document_.graph(), *node)) {
            if (std::ranges::count(axes, tunable.name, &SweepAxis::name) == 0)
                axes.push_back({SweepKind::Tunable, tunable.name, valuesAround(tunable.value)});
        }
    }
    const QString chosen = axis_->currentText();
    offered_ = std::move(axes);
    axis_->clear();
    for (const SweepAxis& axis : offered_)
        axis_->addItem(titleOf(axis));
    axis_->setCurrentIndex(std::max(axis_->findText(chosen), 0));
    if (axis_->currentText() != chosen)
        suggestValues();
}

void SweepPanel::suggestValues() {
    values_->setText(toQt(join(offered_.at(axis_->currentIndex()).values, ", ")));
    values_->setCursorPosition(0);
    batchTitle_->setVisible(sweepsThreshold());
    batch_->setVisible(sweepsThreshold());
}

bool SweepPanel::sweepsThreshold() const { return std::cmp_less(axis_->currentIndex(), thresholdCount_); }

void SweepPanel::start() {
    SweepAxis axis = offered_.at(axis_->currentIndex());
    axis.values = split(values_->text().toStdString(), ',');
    showText(*error_, axis.values.empty() ? "Type the values to try, with commas between them." : "");
    if (axis.values.empty())
        return;
    SweepJob job{study_.studied(document_.graph(), live_.settings().run), studiedDataOf(document_), {axis}};
    if (sweepsThreshold()) {
        job.axes.push_back({SweepKind::Batch, "batch", {batch_->text().trimmed().toStdString()}});
    } else if (axis.kind == SweepKind::Dimension) {
        // The dimension that is swept must still be open.
        DimSizes others = live_.settings().dims;
        others.erase(axis.name);
        job.model.graph = withDims(document_.graph(), others);
    }
    study_.start(receiver_, std::move(job));
}

void SweepPanel::present() {
    const bool isTradeOff =
        sweep().axes.size() > 1 && std::ranges::any_of(sweep().points, [](const SweepPoint& point) {
            return point.exitRate && point.accuracy;
        });
    table_->setColumns({sweep().axes.empty() ? "Value" : titleOf(sweep().axes[0]), "Latency",
                        isTradeOff ? "Exits" : "p99", "Samples/s", "Memory", "Accuracy"},
                       72);
    for (const SweepPoint& point : sweep().points) {
        if (point.latenciesNs.empty()) {
            table_->addRow({{toQt(point.values[0] + ": " + point.error), CellTone::Warning}},
                           toQt(point.error));
            continue;
        }
        const auto [fastestNs, slowestNs] = std::ranges::minmax(point.latenciesNs);
        table_->addRow({{toQt(point.values[0]), CellTone::Plain, toQt(point.remark())},
                        {toQt(formatDuration(point.latencyNs()))},
                        {isTradeOff ? QString::number(100 * point.exitRate.value_or(0), 'f', 1) + "%"
                                    : toQt(formatDuration(point.p99Ns()))},
                        {toQt(formatRate(point.samplesPerSecond()))},
                        {toQt(formatQuantity(static_cast<double>(point.bytes), "B"))},
                        {point.accuracy ? QString::number(100 * *point.accuracy, 'f', 2) + "%" : ""}},
                       toQt(std::format("Its passes took from {} to {}", formatDuration(fastestNs),
                                        formatDuration(slowestNs))));
    }
    for (SweepPlot* plot : plots_)
        plot->present(isTradeOff ? std::vector<SweepPoint>() : sweep().points);
    tradeOff_->present(isTradeOff ? sweep().points : std::vector<SweepPoint>());
    export_->setEnabled(!sweep().points.empty());
    followChoice();
}

void SweepPanel::followChoice() {
    const std::optional<std::size_t> row = table_->selectedRow();
    // The live run has one context.
    apply_->setEnabled(row && !sweep().points.at(*row).latenciesNs.empty() &&
                       sweep().axes.at(0).kind != SweepKind::Contexts);
    for (SweepPlot* plot : plots_)
        plot->mark(row);
    tradeOff_->mark(row);
}

void SweepPanel::apply() {
    const SweepAxis& axis = sweep().axes.at(0);
    const std::string& value = sweep().points.at(table_->selectedRow().value_or(0)).values.at(0);
    const std::int64_t count = parseNumber<std::int64_t>(value).value_or(0);
    LiveSettings settings = live_.settings();
    if (axis.kind == SweepKind::Threads)
        settings.run.threads = count == defaultThreads() ? 0 : static_cast<int>(count);
    else if (axis.kind == SweepKind::Dimension)
        settings.dims[axis.name] = count;
    else if (axis.kind == SweepKind::Precision)
        settings.run.precision = precisionNamed(value).value_or(Precision::F32);
    else if (axis.kind == SweepKind::InstructionSet)
        live_.moveTo({live_.location().host, value});
    live_.setSettings(settings);
    try {
        if (axis.kind == SweepKind::Tunable)
            applyTunable(axis.name, value);
    } catch (const Error& error) {
        showText(*error_, error.what());
    }
}

/// An attribute's name is its node's, a dot, and its own.
void SweepPanel::applyTunable(const std::string& name, const std::string& value) {
    const std::size_t dot = name.rfind('.');
    const Node* node = dot == std::string::npos ? nullptr : document_.graph().findNode(name.substr(0, dot));
    const auto set = [&](Model& model, const std::vector<NodeId>& unpruned) {
        if (!node || !unpruned.empty())
            setTunable(model.graph, name, value);
    };
    setKeepingWeights(document_, toQt("set " + name), node ? std::vector{node->id} : std::vector<NodeId>(),
                      name.substr(dot + 1), parseNumber<std::int64_t>(value), set);
}

} // namespace ty::ui

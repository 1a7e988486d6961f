#include "widgets/tensors/tensor_panel.h"

#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "widgets/charts/histogram.h"
#include "widgets/charts/theme.h"
#include "widgets/model/class_names.h"
#include "widgets/tensors/feature_maps.h"
#include "widgets/tensors/objective_picker.h"
#include "widgets/tensors/values_model.h"

#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QScrollBar>
#include <QStackedWidget>
#include <QToolButton>
#include <QVBoxLayout>

namespace ty::ui {
namespace {

constexpr double roundingNoise = 1e-4;

QToolButton* makePagingButton(const QString& arrow, const QString& name) {
    auto* button = new QToolButton;
    button->setText(arrow);
    button->setToolTip(name);
    button->setAccessibleName(name);
    button->setProperty("small", true);
    return button;
}

QString statisticsText(const TensorDigest& digest) {
    const TensorStatistics& statistics = digest.statistics;
    if (statistics.count == 0)
        return {};
    if (digest.page.element() == ElementType::String)
        return toQt(std::format("bytes in a string:    min {}    max {}    mean {:.3g}", statistics.min,
                                statistics.max, statistics.mean));
    QString text = toQt(std::format("min {:.3g}    max {:.3g}    mean {:.3g}    std {:.3g}    zeros ",
                                    statistics.min, statistics.max, statistics.mean, statistics.deviation));
    text += formatPercent(static_cast<double>(statistics.zeros) / static_cast<double>(statistics.count)) +
            toQt("    NaN " + formatCount(statistics.nans));
    return statistics.infinities > 0 ? text + toQt("    infinite " + formatCount(statistics.infinities))
                                     : text;
}

} // namespace

TensorPanel::TensorPanel(const Document& document, LiveRun& live)
    : document_(document),
      live_(live),
      lens_(live),
      title_(makeLabel()),
      chooser_(new QComboBox),
      type_(makeLabel({}, "muted")),
      previousMaps_(makePagingButton("‹", "Previous maps")),
      nextMaps_(makePagingButton("›", "Next maps")),
      previousEntry_(makePagingButton("‹", "Previous entry")),
      nextEntry_(makePagingButton("›", "Next entry")),
      save_(makePagingButton("Save…", "Save all of this tensor as .npy, .pb, .safetensors or CSV")),
      gradientBar_(new QWidget),
      picker_(new ObjectivePicker(document)),
      asNumbers_(makePagingButton("123", "Show the gradient as numbers")),
      remark_(makeLabel({}, "warning")),
      pages_(new QStackedWidget),
      maps_(new FeatureMaps),
      values_(new ValuesModel(this)),
      table_(new Hinted<QTableView>),
      histogram_(new Histogram),
      statistics_(makeLabel({}, "muted")) {
    arrange();
    connect(&document, &Document::selectionChanged, this, &TensorPanel::offerChoices);
    connect(&document, &Document::changed, this, &TensorPanel::offerChoices);
    connect(&live, &LiveRun::captured, this, &TensorPanel::refresh);
    connect(chooser_, &QComboBox::activated, this, [this] {
        showNothing({});
        watch({});
    });
    connect(previousMaps_, &QToolButton::clicked, this,
            [this] { turnPage(&DigestWindow::firstMap, -DigestWindow::maps); });
    connect(nextMaps_, &QToolButton::clicked, this,
            [this] { turnPage(&DigestWindow::firstMap, DigestWindow::maps); });
    connect(previousEntry_, &QToolButton::clicked, this, [this] { turnPage(&DigestWindow::leaf, -1); });
    connect(nextEntry_, &QToolButton::clicked, this, [this] { turnPage(&DigestWindow::leaf, 1); });
    connect(save_, &QToolButton::clicked, this, &TensorPanel::requestSave);
    connect(asNumbers_, &QToolButton::toggled, this, [this] { showPage(page_); });
    connect(picker_, &ObjectivePicker::changed, this, [this] { showPage(page_); });
    // An edit can rewire the output that is differentiated.
    connect(&document, &Document::changed, this, [this] { watch(window_); });
    for (const QScrollBar* bar : {table_->verticalScrollBar(), table_->horizontalScrollBar()})
        connect(bar, &QScrollBar::valueChanged, this, &TensorPanel::followScrolling);
    chooser_->hide();
    refresh();
}

void TensorPanel::arrange() {
    title_->setFont(uiFont(13, QFont::Medium));
    title_->setMinimumSize(1, 24);
    chooser_->setObjectName("tensorChooser");
    chooser_->setAccessibleName("Tensor shown");
    chooser_->setFont(uiFont(13, QFont::Medium));
    chooser_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    chooser_->setMinimumWidth(90);
    type_->setFont(uiFont(12));
    type_->setMinimumWidth(1);
    statistics_->setObjectName("statistics");
    statistics_->setFont(uiFont(12));
    statistics_->setMinimumWidth(1);
    remark_->setObjectName("remark");
    remark_->setFont(uiFont(12));
    remark_->setWordWrap(true);
    save_->setObjectName("saveTensor");
    save_->setFont(uiFont(12));
    asNumbers_->setCheckable(true);
    arrangeTable();
    pages_->addWidget(maps_);
    pages_->addWidget(table_);

    auto* gradientRow = new QHBoxLayout(gradientBar_);
    gradientRow->setContentsMargins(0, 0, 0, 0);
    gradientRow->addWidget(picker_, 1);
    gradientRow->addWidget(asNumbers_);
    gradientBar_->hide();
    auto* heading = new QHBoxLayout;
    heading->setSpacing(4);
    heading->addWidget(title_);
    heading->addWidget(chooser_);
    heading->addWidget(previousEntry_);
    heading->addWidget(nextEntry_);
    heading->addStretch();
    heading->addWidget(type_);
    heading->addWidget(previousMaps_);
    heading->addWidget(nextMaps_);
    heading->addSpacing(4);
    heading->addWidget(save_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(14, 8, 14, 10);
    column->setSpacing(8);
    column->addWidget(gradientBar_);
    column->addLayout(heading);
    column->addWidget(remark_);
    column->addWidget(pages_, 4);
    column->addWidget(histogram_, 1);
    column->addWidget(statistics_);
    histogram_->setMaximumHeight(90);
}

void TensorPanel::arrangeTable() {
    table_->setObjectName("values");
    table_->setAccessibleName("Values");
    table_->setModel(values_);
    table_->setFont(monoFont(11));
    table_->setTabKeyNavigation(false);
    table_->setWordWrap(false);
    table_->setTextElideMode(Qt::ElideMiddle); // A number that lost its exponent would mislead.
    table_->verticalHeader()->setDefaultSectionSize(20);
    table_->setVerticalScrollMode(QAbstractItemView::ScrollPerItem);
    table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerItem);
}

void TensorPanel::showPage(int page) {
    page_ = page;
    gradientBar_->setVisible(page == Gradient);
    watch(window_);
    refresh();
}

std::vector<TensorPanel::Choice> TensorPanel::choicesForSelection() const {
    const Graph& graph = document_.graph();
    const auto choiceOf = [&](Value value) {
        const Node& node = graph.node(value.node);
        const Operator* definition = document_.operatorOf(value.node);
        std::string port = "output";
        if (const Node* inner = node.outputCount() > 1 ? bodyOutputOf(graph, value) : nullptr)
            port = localName(graph, *inner);
        else if (node.outputCount() > 1 && definition &&
                 node.outputCount() <= std::ssize(definition->outputs))
            port = definition->outputs[value.port].name;
        else if (node.outputCount() > 1)
            port = std::format("output {}", value.port);
        return Choice{toQt(localName(graph, node) + " " + port), value};
    };
    if (const std::optional<Inlet> wire = document_.selection().wire)
        return {choiceOf(*graph.node(wire->node).wire(wire->port))};
    const std::optional<NodeId> id = document_.selection().soleNode();
    if (!id)
        return {};

    const Node& node = graph.node(*id);
    std::vector<Choice> choices;
    // One of a Switch's ports is always dead, so its data comes first.
    if ((node.outputs.empty() || node.is("Switch")) && node.wire(0))
        choices.push_back({toQt(node.outputs.empty() ? node.name : node.name + " data"), node.inputs[0]});
    for (int port = 0; port < node.outputCount(); ++port)
        choices.push_back(choiceOf({*id, port}));
    for (int port = 0; port < node.inputCount(); ++port) {
        if (const std::string* weight = node.boundWeight(port))
            choices.push_back({toQt(*weight), node.inputs[port]});
    }
    return choices;
}

void TensorPanel::offerChoices() {
    std::vector<Choice> choices = choicesForSelection();
    if (choices == choices_)
        return;
    choices_ = std::move(choices);
    chooser_->clear();
    for (const Choice& choice : choices_)
        chooser_->addItem(choice.label);
    chooser_->setVisible(choices_.size() > 1);
    title_->setVisible(choices_.size() <= 1);
    title_->setText(choices_.size() == 1 ? choices_[0].label : QString());
    showNothing({});
    watch({});
    refresh();
}

Source TensorPanel::chosen() const {
    return choices_.empty() ? Source() : choices_.at(chooser_->currentIndex()).source;
}

void TensorPanel::watch(DigestWindow window) {
    window_ = window;
    objective_.reset();
    objectiveProblem_.clear();
    try {
        if (page_ == Gradient)
            objective_ = picker_->objective();
    } catch (const Error& error) {
        objectiveProblem_ = toQt(error.what());
    }
    if (objectiveProblem_.isEmpty() && !choices_.empty())
        lens_.aim({chosen(), objective_}, window_);
    else
        lens_.release();
}

void TensorPanel::turnPage(std::int64_t DigestWindow::* field, std::int64_t distance) {
    DigestWindow window = window_;
    window.*field += distance;
    watch(window);
}

/// Pages overlap, and start a little before what is in view.
void TensorPanel::followScrolling() {
    const auto pageStart = [](int first, std::int64_t size) { return first / (size / 4) * (size / 4); };
    watch({window_.firstMap, pageStart(table_->verticalScrollBar()->value(), DigestWindow::rows),
           pageStart(table_->horizontalScrollBar()->value(), DigestWindow::columns), window_.leaf});
}

void TensorPanel::refresh() {
    const Sight* sight = lens_.sight();
    const TensorDigest* digest = sight && sight->digest ? &*sight->digest : nullptr;
    if (!digest) {
        showNothing(whyNothing());
    } else {
        showDigest(*digest);
        remark_->setText(toQt(sight->remark));
        remark_->setVisible(!sight->remark.empty());
        // On their own colour scale, rounding errors would look like a real gradient.
        if (!sight->remark.empty() &&
            std::max(-digest->statistics.min, digest->statistics.max) < roundingNoise)
            maps_->setHint("Only rounding errors are left. 123 shows them.");
    }
}

QString TensorPanel::whyNothing() const {
    const Source source = chosen();
    const auto* value = std::get_if<Value>(&source);
    if (choices_.empty())
        return page_ == Gradient ? "Click a node or a wire to see the gradient there."
                                 : "Click a node or a wire to see its tensor.";
    if (!objectiveProblem_.isEmpty())
        return objectiveProblem_;
    if (!live_.results().error.empty())
        return "The model cannot run. Problems says why.";
    if (value && live_.results().deadValues.contains(*value))
        return "Skipped: this sample takes the other branch.";
    const Sight* sight = lens_.sight();
    if (!sight)
        return "Running…";
    return sight->remark.empty() ? "There is no tensor until this node can run. Problems says what stops it."
                                 : toQt(sight->remark);
}

Texts TensorPanel::classNames(std::int64_t count) const {
    const Source source = chosen();
    for (const Node* output : document_.graph().nodesOf("Output")) {
        if (const Texts* names = classNamesOf(document_.graph(), *output, count);
            names && output->hasInput(0) && output->inputs[0] == source)
            return *names;
    }
    return {};
}

/// A weight that is shown as the document has it can be saved even when nothing runs.
const Tensor* TensorPanel::storedTensor() const {
    const Source source = chosen();
    const auto* binding = std::get_if<Binding>(&source);
    const std::optional<PlanFacts>& plan = live_.results().plan;
    if (!binding || page_ == Gradient || (plan && plan->hasOwnStatistics))
        return nullptr;
    const auto found = document_.graph().weights().find(binding->weight);
    return found == document_.graph().weights().end() ? nullptr : &found->second.tensor;
}

void TensorPanel::requestSave() {
    const QString name = (page_ == Gradient ? "gradient of " : "") + chooser_->currentText();
    if (const Tensor* stored = storedTensor()) {
        emit saveRequested(name, *stored);
        return;
    }
    live_.fetch({{chosen(), objective_}}, [this, name](const std::vector<std::optional<Tensor>>& tensors) {
        if (const std::optional<Tensor>& tensor = tensors.front())
            emit saveRequested(name, *tensor);
        else
            emit refused("The tensor was not saved: the model changed before it could be fetched.");
    });
}

void TensorPanel::showDigest(const TensorDigest& digest) {
    const bool areStrings = digest.page.element() == ElementType::String;
    const bool showsNumbers = areStrings || page_ == Values || (page_ == Gradient && asNumbers_->isChecked());
    pages_->setCurrentIndex(showsNumbers ? Values : Maps);
    table_->horizontalHeader()->setDefaultSectionSize(bytesOf(digest.page.element()) > sizeof(float) ? 176
                                                                                                     : 112);
    table_->horizontalHeader()->setStretchLastSection(areStrings);
    const bool isPaged = digest.mapCount() > DigestWindow::maps && !showsNumbers;
    const std::int64_t first = window_.firstMap = digest.window.firstMap;
    const std::int64_t leaf = window_.leaf = digest.window.leaf;
    std::string type = std::format("{} · {}", nameOf(digest.page.element()), toString(digest.extents));
    if (!digest.tableType.empty())
        type = digest.leafCount == 0
                   ? digest.tableType
                   : std::format("entry {} of {} · {}", digest.leafPath, digest.leafCount, type);
    if (const Source source = chosen(); const auto* value = std::get_if<Value>(&source))
        type += loopAround(document_.graph(), value->node) == topLevel ? "" : " · last turn";
    previousEntry_->setVisible(digest.leafCount > 1);
    nextEntry_->setVisible(digest.leafCount > 1);
    previousEntry_->setEnabled(leaf > 0);
    nextEntry_->setEnabled(leaf + 1 < digest.leafCount);
    type_->setToolTip(plainToolTip(toQt(digest.tableType)));
    if (isPaged)
        type += std::format(" · maps {}–{} ", first, first + digest.maps.extents()[0] - 1);
    type_->setText(toQt(type));
    previousMaps_->setVisible(isPaged);
    nextMaps_->setVisible(isPaged);
    previousMaps_->setEnabled(first > 0);
    nextMaps_->setEnabled(first + DigestWindow::maps < digest.mapCount());
    maps_->setDigest(digest, classNames(digest.columnCount()));
    save_->show();
    values_->setDigest(digest);
    table_->setHint("This tensor is empty.");
    histogram_->setBins(digest.statistics.count > 1 ? digest.histogram : Integers(), digest.statistics.min,
                        digest.statistics.max);
    statistics_->setText(statisticsText(digest));
    statistics_->setToolTip(statistics_->text());
}

void TensorPanel::showNothing(const QString& reason) {
    type_->clear();
    pages_->setCurrentIndex(page_ == Values ? Values : Maps);
    for (QWidget* widget :
         std::array<QWidget*, 5>{previousMaps_, nextMaps_, previousEntry_, nextEntry_, remark_})
        widget->hide();
    save_->setVisible(storedTensor() != nullptr);
    maps_->setHint(reason);
    values_->setDigest(std::nullopt);
    table_->setHint(reason);
    histogram_->setBins({}, 0, 0);
    statistics_->clear();
}

} // namespace ty::ui

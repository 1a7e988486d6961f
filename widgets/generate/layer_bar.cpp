#include "widgets/generate/layer_bar.h"

#include "engine/anatomy/layer_bypass.h"
#include "engine/anatomy/part_groups.h"
#include "engine/ir/bodies.h"
#include "engine/ops/builtin.h"
#include "engine/quantise/block_weights.h"
#include "widgets/common/plain_text.h"

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>

namespace ty::ui {

LayerBar::LayerBar(Document& document)
    : document_(document), chooser_(new QComboBox), bypass_(new QCheckBox("Bypass")), bits_(new QComboBox) {
    chooser_->setObjectName("editedLayer");
    chooser_->setAccessibleName("Layer");
    chooser_->setMaxVisibleItems(20);
    chooser_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    bypass_->setObjectName("bypassLayer");
    bypass_->setToolTip("Leaves this layer out, and writes again");
    bits_->setObjectName("layerBits");
    bits_->setAccessibleName("Precision of the layer's weights");
    bits_->setToolTip(
        "Changes this layer's weights, and writes again. Only Undo restores what rounding has lost.");
    bits_->setPlaceholderText("mixed");
    for (const int bits : {floatBits, 8, 4})
        bits_->addItem(bits == floatBits ? "f32" : QString("%1 bits").arg(bits), bits);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(chooser_, 1);
    row->addWidget(bypass_);
    row->addWidget(bits_);

    connect(chooser_, &QComboBox::currentIndexChanged, this, &LayerBar::showLayer);
    connect(bypass_, &QCheckBox::clicked, this, [this](bool isChecked) {
        edit(isChecked ? "bypass" : "end the bypass",
             [=](Graph& graph, NodeId id) { setLayerBypassed(graph, builtinOperators(), id, isChecked); });
    });
    connect(bits_, &QComboBox::activated, this, [this] {
        edit("set the weights to " + bits_->currentText(),
             [bits = bits_->currentData().toInt()](Graph& graph, NodeId id) {
                 for (const NodeId inner : graph.descendantsOf(id)) {
                     if (graph.contains(inner))
                         setWeightBits(graph, inner, bits);
                 }
             });
    });
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change != Change::Moved)
            listLayers();
    });
    connect(&document, &Document::scopeChanged, this, &LayerBar::followCanvas);
    connect(&document, &Document::selectionChanged, this, &LayerBar::followCanvas);
    listLayers();
}

std::optional<NodeId> LayerBar::layer() const {
    return chooser_->currentIndex() < 0 ? std::nullopt : std::optional(layers_.at(chooser_->currentIndex()));
}

void LayerBar::listLayers() {
    const Graph& graph = document_.graph();
    std::vector<NodeId> layers;
    for (const Node* group : graph.nodesOf(own::module)) {
        if (partKindOf(*group) == PartKind::Layer)
            layers.push_back(group->id);
    }
    if (const QSignalBlocker quiet(chooser_); std::exchange(layers_, layers) != layers) {
        const bool isOneStack = std::ranges::all_of(
            layers, [&](NodeId id) { return graph.node(id).parent == graph.node(layers[0]).parent; });
        chooser_->clear();
        for (const NodeId id : layers)
            chooser_->addItem(toQt(isOneStack ? localName(graph, graph.node(id)) : graph.node(id).name));
        chooser_->view()->setMinimumWidth(chooser_->view()->sizeHintForColumn(0) + 24);
    }
    setVisible(!layers_.empty());
    showLayer();
}

void LayerBar::followCanvas() {
    const NodeId shown = document_.selection().soleNode().value_or(document_.scope());
    const std::optional<NodeId> around =
        document_.graph().contains(shown) ? stackedLayerAround(document_.graph(), shown) : std::nullopt;
    if (const auto found = std::ranges::find(layers_, around); found != layers_.end())
        chooser_->setCurrentIndex(static_cast<int>(found - layers_.begin()));
}

void LayerBar::showLayer() {
    const Graph& graph = document_.graph();
    const std::optional<NodeId> id = layer();
    if (!id || !graph.contains(*id))
        return;
    std::set<int> widths;
    for (const NodeId inner : graph.descendantsOf(*id)) {
        if (const std::optional<int> bits = weightBitsOf(graph, graph.node(inner)))
            widths.insert(*bits);
    }
    bypass_->setChecked(isBypassedLayer(graph, *id));
    bits_->setEnabled(!widths.empty());
    bits_->setCurrentIndex(widths.size() == 1 ? bits_->findData(*widths.begin()) : -1);
}

void LayerBar::edit(const QString& title, const std::function<void(Graph&, NodeId)>& change) {
    const std::optional<NodeId> id = layer();
    const bool isMade = id && document_.attempt([&] {
        document_.edit(title, [&](Model& model) { change(model.graph, *id); });
    });
    showLayer();
    if (isMade)
        emit edited();
}

} // namespace ty::ui

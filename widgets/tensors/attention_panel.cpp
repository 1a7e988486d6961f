#include "widgets/tensors/attention_panel.h"

#include "engine/ops/builtin.h"
#include "engine/ops/control/interface.h"
#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>
#include <cmath>

namespace ty::ui {
namespace {

/// The first sample's heads, as finely as one digest allows. With `query`, only that row of each.
PlaneWindow windowOfHeads(const Extents& extents, std::optional<std::int64_t> query) {
    constexpr std::int64_t mostHeads = 128;
    const std::int64_t keys = extents.back();
    const std::int64_t queries = extents[extents.size() - 2];
    const std::int64_t all = elementCount(extents) / (keys * queries);
    const std::int64_t heads = std::min(extents.size() > 3 ? all / extents[0] : all, mostHeads);
    PlaneWindow window;
    for (std::int64_t head = 0; head < heads; ++head)
        window.starts.push_back((head * queries + std::min(query.value_or(0), queries - 1)) * keys);
    for (std::int64_t block = 1; block == 1 || window.cellCount() > PlaneWindow::maxCells; ++block) {
        window.rows = PlaneAxis::whole(query ? 1 : queries, keys, block);
        window.columns = PlaneAxis::whole(keys, 1, block);
    }
    return window;
}

/// Subscribes to the planes that `windowOf` gives for the tensor's sizes, once those are known. Null until
/// they have come.
const TensorDigest* watchPlanes(TensorSubscription& subscription, Value value,
                                const std::function<PlaneWindow(const Extents&)>& windowOf) {
    const WatchResult* result = subscription.result();
    const bool isKnown = result && result->watch.tensorRef.source == Source(value) && result->digest &&
                         result->digest->extents.size() > 1 && elementCount(result->digest->extents) > 0;
    const std::optional<PlaneWindow> window =
        isKnown ? std::optional(windowOf(result->digest->extents)) : std::nullopt;
    subscription.subscribe({value}, {.page = {}, .planes = window});
    return isKnown && result->digest->planes && result->digest->planes->window == window ? &*result->digest
                                                                                         : nullptr;
}

std::string titleOfAttention(const Graph& graph, const Anatomy& anatomy, NodeId weigher) {
    const std::optional<PartId> layer = anatomy.around(weigher, PartKind::Layer);
    const std::optional<PartId> attention = anatomy.around(weigher, PartKind::Attention);
    return layer && attention ? anatomy.parts[*layer].title + " · " + anatomy.parts[*attention].title
                              : graph.node(weigher).name;
}

} // namespace

AttentionPanel::AttentionPanel(const Document& document, LiveRun& live)
    : document_(document),
      live_(live),
      layers_(new QComboBox),
      overPicture_(
          makeSmallButton("Over the picture", "Lays one query's weights over the patches that they go to")),
      caption_(makeSmallLabel("attentionCaption")),
      chart_(new AttentionChart),
      weights_(live),
      picture_(live) {
    setWindowTitle("Attention");
    layers_->setObjectName("attentionLayer");
    layers_->setAccessibleName("Layer");
    layers_->setFixedWidth(230);
    layers_->setMaxVisibleItems(20);
    overPicture_->setObjectName("overPicture");
    overPicture_->setCheckable(true);
    overPicture_->setChecked(true);
    overPicture_->hide();
    auto* row = new QHBoxLayout;
    row->addWidget(layers_);
    for (const auto& [text, purpose, distance] :
         {std::tuple{"▲", "The attention before", -1}, {"▼", "The attention after", 1}}) {
        QToolButton* button = makeSmallButton(text, purpose);
        connect(button, &QToolButton::clicked, this, [this, distance] {
            layers_->setCurrentIndex((layers_->currentIndex() + layers_->count() + distance) %
                                     std::max(layers_->count(), 1));
        });
        row->addWidget(button);
    }
    row->addWidget(overPicture_);
    row->addStretch();
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(14, 6, 14, 6);
    column->addLayout(row);
    column->addWidget(chart_, 1);
    column->addWidget(caption_);
    setFocusProxy(chart_);

    connect(&document, &Document::changed, this,
            [this](Change change) { isListStale_ = isListStale_ || change != Change::Moved; });
    connect(&live.store(), &ResultStore::updated, this, &AttentionPanel::listLayers);
    connect(&live.store(), &ResultStore::captured, this, &AttentionPanel::refresh);
    connect(layers_, &QComboBox::currentIndexChanged, this, &AttentionPanel::refresh);
    connect(overPicture_, &QToolButton::toggled, this, &AttentionPanel::refresh);
    connect(chart_, &AttentionChart::queryChosen, this, &AttentionPanel::refresh);
}

/// Waits for a plan, so that an edit does not wait for the anatomy.
void AttentionPanel::listLayers() {
    if (!live_.store().live().plan || !std::exchange(isListStale_, false))
        return;
    const Anatomy& anatomy = live_.store().anatomy();
    const QSignalBlocker quiet(layers_);
    const int chosen = layers_->currentIndex();
    maps_ = anatomy.attentionMaps;
    layers_->clear();
    for (const Value& map : maps_)
        layers_->addItem(toQt(titleOfAttention(document_.graph(), anatomy, map.node)));
    layers_->setCurrentIndex(chosen >= 0 && chosen < layers_->count() ? chosen : 0);
    emit offered(!maps_.empty());
    refresh();
}

/// The keys are patches if the last convolution that could have made them has that many places, apart from a
/// few tokens in front, such as ViT's for the class.
std::optional<AttentionChart::Patches> AttentionPanel::patchesAmong(std::int64_t keyCount) {
    constexpr std::int64_t mostTokensInFront = 8;
    constexpr std::int64_t mostPictureSide = 400;
    std::optional<AttentionChart::Patches> patches;
    std::optional<NodeId> input;
    for (const NodeId id : document_.analysis().order) {
        const Node& node = document_.graph().node(id);
        const bool isWanted = node.is(own::input) || builtinOperators().traitsOf(node).isConvolution();
        const Shape shape = isWanted ? live_.store().presentShapeOf({id, 0}).value_or(Shape()) : Shape();
        if (shape.size() != 4 || !isConcrete(shape))
            continue;
        const Extents sizes = toExtents(shape);
        if (node.is(own::input) && (sizes[1] == 1 || sizes[1] == 3) && ops::mayHoldPixels(node))
            input = input.value_or(id);
        else if (const std::int64_t first = keyCount - sizes[2] * sizes[3];
                 !node.is(own::input) && first >= 0 && first <= mostTokensInFront)
            patches = {sizes[2], sizes[3], first};
    }
    overPicture_->setVisible(patches && input);
    if (!patches || !input || !overPicture_->isChecked()) {
        picture_.release();
        return std::nullopt;
    }
    const TensorDigest* picture = watchPlanes(picture_, {*input, 0}, [&](const Extents& sizes) {
        const std::int64_t block = (std::max(sizes[2], sizes[3]) - 1) / mostPictureSide + 1;
        PlaneWindow window{
            {}, PlaneAxis::whole(sizes[2], sizes[3], block), PlaneAxis::whole(sizes[3], 1, block), false};
        for (std::int64_t channel = 0; channel < sizes[1]; ++channel)
            window.starts.push_back(channel * sizes[2] * sizes[3]);
        return window;
    });
    if (picture && picture->planes)
        patches->picture = pictureImage(picture->planes->values);
    return patches;
}

/// In self-attention the sample's tokens are the last keys, after any from the cache.
void AttentionPanel::labelTokens(AttentionChart::Content& content, NodeId weigher,
                                 std::int64_t keyCount) const {
    const std::optional<Capture>& capture = live_.store().live().capture;
    if (!capture || std::ssize(capture->tokens) != content.queryCount)
        return;
    content.queries = capture->tokens;
    const Anatomy& anatomy = live_.store().anatomy();
    const std::optional<PartId> attention = anatomy.around(weigher, PartKind::Attention);
    if (keyCount < content.queryCount ||
        (attention && anatomy.parts[*attention].title == crossAttentionTitle))
        return;
    content.keys.resize(keyCount - content.queryCount);
    std::ranges::copy(capture->tokens, std::back_inserter(content.keys));
}

void AttentionPanel::refresh() {
    if (!isVisible() || isListStale_ || layers_->currentIndex() < 0)
        return;
    const Value map = maps_.at(layers_->currentIndex());
    AttentionChart::Content content;
    const TensorDigest* digest = watchPlanes(weights_, map, [&](const Extents& extents) {
        content.patches = patchesAmong(extents.back());
        return windowOfHeads(extents, content.patches ? std::optional(chart_->query()) : std::nullopt);
    });
    const WatchResult* result = weights_.result();
    const bool isMissing = result && !result->digest;
    chart_->setHint(isMissing ? "This attention does not run for the sample that is shown."
                              : "Waiting for the run…");
    if (isMissing)
        chart_->present({});
    // The last maps stay until the next have come.
    if (!digest || (content.patches && content.patches->picture.isNull()))
        return;
    content.weights = digest->planes;
    content.queryCount = digest->extents[digest->extents.size() - 2];
    labelTokens(content, map.node, digest->extents.back());
    caption_->setText(
        content.patches
            ? QString("Light is where query %1 attends. Click a patch, or press ← or →, for another query.")
                  .arg(chart_->query())
            : "A row for each query and a column for each key. Colour follows the weight's square root.");
    chart_->present(std::move(content));
}

void AttentionPanel::showEvent(QShowEvent* /*event*/) { refresh(); }

void AttentionPanel::hideEvent(QHideEvent* /*event*/) {
    weights_.release();
    picture_.release();
}

} // namespace ty::ui

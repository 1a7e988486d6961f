#include "widgets/samples/sample_bar.h"

#include "engine/ir/routing.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/samples/live_strip.h"

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

SampleBar::SampleBar(const Document& document, LiveRun& live)
    : document_(document),
      live_(live),
      filters_(new QComboBox),
      play_(makeSmallButton("Play", "Show one sample after another")),
      pin_(makeSmallButton("Pin", "Mark this sample, to find it again under Pinned")),
      all_(makeSmallButton("All samples", "Go back to the whole data set")),
      place_(makeSmallLabel("samplePlace")) {
    constexpr int filterWidth = 170;
    filters_->setObjectName("sampleFilter");
    filters_->setAccessibleName("Filter of the samples");
    filters_->setFont(uiFont(12));
    filters_->setFixedWidth(filterWidth);
    filters_->view()->setMinimumWidth(filterWidth * 3 / 2);
    play_->setObjectName("playSamples");
    pin_->setObjectName("pinSample");
    all_->setObjectName("allSamples");
    for (QToolButton* toggle : {play_, pin_})
        toggle->setMinimumWidth(52);

    auto* controls = new QHBoxLayout;
    controls->setSpacing(4);
    const auto addStep = [&](const QString& text, const QString& purpose, int distance) {
        QToolButton* button = makeSmallButton(text, purpose);
        connect(button, &QToolButton::clicked, this, [this, distance] {
            live_.stepSample(distance);
            live_.setPlaying(false);
        });
        controls->addWidget(button);
    };
    addStep("‹", "The sample before", -1);
    controls->addWidget(play_);
    addStep("›", "The sample after", 1);
    controls->addWidget(pin_);
    controls->addWidget(filters_);
    controls->addWidget(all_);
    controls->addSpacing(6);
    controls->addWidget(place_, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(11, 6, 8, 0);
    column->setSpacing(3);
    column->addLayout(controls);
    column->addWidget(new LiveStrip(live));
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);

    SampleList& samples = live.samples();
    connect(play_, &QToolButton::clicked, this,
            [this] { live_.setPlaying(!live_.isPlaying() || !live_.isRunning()); });
    connect(pin_, &QToolButton::clicked, this, [this, &samples] {
        live_.setPlaying(false);
        samples.setPinned(live_.shownSample(), !samples.isPinned(live_.shownSample()));
    });
    connect(all_, &QToolButton::clicked, this, [this] { live_.setUsesData(true); });
    connect(filters_, &QComboBox::activated, this, [this, &samples](int index) {
        samples.setFilter(SampleFilter(offered_.at(index)));
        if (!samples.order().empty())
            live_.showSample(samples.order().front());
    });
    connect(&samples, &SampleList::changed, this, &SampleBar::refresh);
    connect(&live.store(), &ResultStore::updated, this, &SampleBar::refresh);
    connect(&live, &LiveRun::settingsChanged, this, &SampleBar::refresh);
    refresh();
}

QString SampleBar::titleOf(const SampleFilter& filter) const {
    const Graph& graph = document_.graph();
    switch (filter.kind) {
    case SampleFilter::Kind::All: return "All";
    case SampleFilter::Kind::Pinned: return "Pinned";
    case SampleFilter::Kind::Mistakes: return "Mistakes";
    case SampleFilter::Kind::Slowest: return "Slowest first";
    case SampleFilter::Kind::Label: return "Class " + toQt(filter.label);
    default:
        if (!graph.contains(filter.node))
            return "A branch that is gone";
        return toQt(graph.node(filter.node).name + " → " +
                    switchPortName(choosesByIndex(graph.node(filter.node)), filter.port));
    }
}

/// The list stays as it is while it is open, so that no choice moves under the pointer.
void SampleBar::offerFilters() {
    if (filters_->view()->isVisible())
        return;
    offered_.clear();
    for (const auto& [filter, count] : live_.samples().filters()) {
        const int index = static_cast<int>(offered_.size());
        if (index == filters_->count())
            filters_->addItem({});
        filters_->setItemText(index, titleOf(filter) + toQt(" (" + formatCount(count) + ")"));
        if (filter == live_.samples().filter())
            filters_->setCurrentIndex(index);
        offered_.push_back(filter);
    }
    while (std::cmp_greater(filters_->count(), offered_.size()))
        filters_->removeItem(filters_->count() - 1);
}

void SampleBar::refresh() {
    const LiveSettings& settings = live_.settings();
    setVisible(!settings.data.path.empty() && !live_.followsTraining() && !live_.showsRecording());
    if (isHidden())
        return;
    offerFilters();
    play_->setText(live_.isPlaying() && live_.isRunning() ? "Hold" : "Play");
    pin_->setText(live_.samples().isPinned(live_.shownSample()) ? "Unpin" : "Pin");
    all_->setVisible(!settings.chosenSamples.empty());
    QStringList parts;
    if (!settings.chosenSamples.empty())
        parts << live_.chosenTitle();
    if (const SampleCard* card = live_.samples().cardOf(live_.shownSample()))
        parts << toQt(card->place).section('/', -1)
              << (card->label.empty() ? "" : "label " + toQt(card->label));
    parts.removeAll(QString());
    place_->setText(parts.join(" · "));
}

} // namespace ty::ui

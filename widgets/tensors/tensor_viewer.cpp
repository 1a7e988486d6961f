#include "widgets/tensors/tensor_viewer.h"

#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "widgets/charts/histogram.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/edits/setting_edits.h"
#include "widgets/tensors/classes_page.h"
#include "widgets/tensors/heat_map_page.h"
#include "widgets/tensors/histogram_page.h"
#include "widgets/tensors/image_page.h"
#include "widgets/tensors/maps_page.h"
#include "widgets/tensors/non_finite_banner.h"
#include "widgets/tensors/photo_page.h"
#include "widgets/tensors/sound_page.h"
#include "widgets/tensors/values_page.h"
#include "widgets/tensors/view_chooser.h"
#include "widgets/tensors/weight_edits.h"

#include <QBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QStackedWidget>
#include <QToolButton>

namespace ty::ui {
namespace {

QString statisticsText(const TensorDigest& digest, bool isBrief) {
    const TensorStatistics& found = digest.statistics;
    if (found.finiteCount() == 0)
        return found.count == 0 ? "" : "No value is finite.";
    if (digest.element() == ElementType::String)
        return toQt(std::format("bytes in a string:   min {}   max {}   mean {:.3g}", found.min, found.max,
                                found.mean));
    const auto extreme = [&](double value) {
        const bool isExact = isInteger(digest.element()) && std::abs(value) < 1e15;
        return isExact ? std::format("{:.0f}", value) : std::format("{:.3g}", value);
    };
    QString text = toQt(std::format("min {}   max {}   mean {:.3g}   std {:.3g}", extreme(found.min),
                                    extreme(found.max), found.mean, found.deviation));
    if (isBrief)
        return text;
    return text + "   zeros " +
           formatPercent(static_cast<double>(found.zeros) / static_cast<double>(found.count)) +
           toQt("   NaN " + formatCount(found.nans));
}

QString typeText(const Graph& graph, const TensorFeed& feed) {
    const std::optional<TensorRef>& tensorRef = feed.tensorRef();
    if (!tensorRef || !feed.facts())
        return {};
    std::string text = std::format("{} · {}", nameOf(feed.facts()->element), toString(feed.facts()->extents));
    if (const TensorDigest* digest = feed.digest(); digest && !digest->tableType.empty())
        text = digest->leafCount == 0
                   ? digest->tableType
                   : std::format("entry {} of {} · {}", digest->leafPath, digest->leafCount, text);
    if (const auto* value = std::get_if<Value>(&tensorRef->source);
        value && loopAround(graph, value->node) != topLevel)
        text += " · last iteration";
    return toQt(feed.isStale() ? "updating… " + text : text);
}

} // namespace

TensorViewer::TensorViewer(Document& document, LiveRun& live, Form form, QWidget* title, QWidget* button)
    : document_(document),
      form_(form),
      feed_(document, live),
      viewChooser_(new ViewChooser(form == Form::Card)),
      options_(makeSmallButton("···", "Options of this view")),
      showsControls_(new QAction("Show the controls", this)),
      previousEntry_(makeSmallButton("‹", "Previous entry")),
      nextEntry_(makeSmallButton("›", "Next entry")),
      type_(makeSmallLabel("tensorType")),
      banner_(new NonFiniteBanner),
      remark_(makeWrappingLabel("remark", "warning", 12)),
      refusal_(makeWrappingLabel("tensorRefusal", "error", 12)),
      stack_(new QStackedWidget),
      hint_(makeWrappingLabel("tensorHint", "muted", 12)),
      strip_(new Histogram(Histogram::Heights::SquareRoot, false)),
      statistics_(makeSmallLabel("statistics")),
      reading_(makeSmallLabel("reading", "")) {
    showsControls_->setCheckable(true);
    showsControls_->setChecked(form == Form::Panel);
    createPages(live);
    arrange(title, button);

    connect(&feed_, &TensorFeed::restarted, this, &TensorViewer::forget);
    connect(&feed_, &TensorFeed::factsChanged, this, &TensorViewer::followFacts);
    connect(&feed_, &TensorFeed::changed, this, &TensorViewer::refresh);
    connect(viewChooser_, &ViewChooser::chosen, this, &TensorViewer::choose);
    connect(options_, &QToolButton::clicked, this, &TensorViewer::showOptions);
    connect(showsControls_, &QAction::toggled, this, &TensorViewer::showParts);
    connect(previousEntry_, &QToolButton::clicked, this, [this] { feed_.stepLeaf(-1); });
    connect(nextEntry_, &QToolButton::clicked, this, [this] { feed_.stepLeaf(1); });
    connect(strip_, &Histogram::readingChanged, this, &TensorViewer::showFooter);
    connect(banner_, &NonFiniteBanner::revealWanted, this, [this](std::int64_t offset) {
        reveal(view_ == ViewKind::HeatMap ? view_ : ViewKind::Values, offset);
    });
    forget();
    refresh();
}

void TensorViewer::createPages(LiveRun& live) {
    auto* maps = new MapsPage;
    auto* heatMap = new HeatMapPage;
    auto* values = new ValuesPage;
    pages_ = {maps,
              new ImagePage,
              heatMap,
              values,
              new HistogramPage,
              new ClassesPage,
              new SoundPage(live),
              new PhotoPage(live.store())};
    stack_->addWidget(hint_);
    for (TensorPage* each : pages_) {
        stack_->addWidget(each);
        // The connection is queued because one gesture may change the wanted window several times.
        connect(each, &TensorPage::wantedChanged, this, &TensorViewer::ask, Qt::QueuedConnection);
        connect(each, &TensorPage::readingChanged, this, &TensorViewer::showFooter);
        connect(each, &TensorPage::refused, this, &TensorViewer::showRefusal);
        connect(each, &TensorPage::valueWanted, this,
                [this](std::int64_t offset) { reveal(ViewKind::Values, offset); });
    }
    connect(values, &ValuesPage::typed, this, &TensorViewer::typeOver);
    connect(maps, &MapsPage::planeChosen, this,
            [this, heatMap](std::int64_t start, int rowAxis, int columnAxis) {
                showView(ViewKind::HeatMap);
                heatMap->showPlane(start, rowAxis, columnAxis);
                showParts();
            });
}

void TensorViewer::arrange(QWidget* title, QWidget* button) {
    hint_->setFont(uiFont(13));
    hint_->setAlignment(Qt::AlignCenter);
    hint_->setContentsMargins(20, 0, 20, 0);
    type_->setSizePolicy(form_ == Form::Panel ? QSizePolicy::Fixed : QSizePolicy::Preferred,
                         QSizePolicy::Preferred);
    type_->setMaximumWidth(260);
    strip_->setFixedHeight(44);
    strip_->setToolTip("Heights follow the square root of the count.");
    stack_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    stack_->setMinimumHeight(48);

    auto* heading = new QHBoxLayout;
    auto* subheading = new QHBoxLayout;
    QHBoxLayout* typeRow = form_ == Form::Panel ? heading : subheading;
    QHBoxLayout* viewRow = form_ == Form::Panel ? subheading : heading;
    heading->addWidget(title);
    heading->addStretch();
    typeRow->addWidget(type_);
    typeRow->addWidget(previousEntry_);
    typeRow->addWidget(nextEntry_);
    viewRow->addWidget(viewChooser_);
    subheading->addStretch();
    viewRow->addWidget(options_, 0, form_ == Form::Panel ? Qt::AlignBottom : Qt::Alignment());
    if (button)
        heading->addWidget(button);

    auto* headings = new QVBoxLayout;
    headings->setSpacing(0);
    for (QHBoxLayout* row : {heading, subheading}) {
        row->setSpacing(4);
        headings->addLayout(row);
    }
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(form_ == Form::Panel ? 6 : 3);
    column->addLayout(headings);
    column->addWidget(banner_);
    column->addWidget(remark_);
    for (const TensorPage* each : pages_) {
        if (each->controls())
            column->addWidget(each->controls());
    }
    column->addWidget(refusal_);
    column->addWidget(stack_, 1);
    column->addWidget(strip_);
    column->addWidget(statistics_);
    column->addWidget(reading_);
}

void TensorViewer::setTensorRef(const std::optional<TensorRef>& tensorRef, const QString& hint) {
    // The view is picked again only for a different tensor, so that it survives an edit.
    if (!tensorRef || tensorRef != feed_.tensorRef())
        isViewSettled_ = false;
    feed_.setTensorRef(tensorRef, hint);
}

void TensorViewer::setOnScreen(bool isOnScreen) {
    isOnScreen_ = isOnScreen;
    ask();
}

void TensorViewer::forget() {
    page().forget();
    showRefusal({});
}

void TensorViewer::followFacts() {
    const TensorFacts& facts = *feed_.facts();
    const bool isLikeBefore = std::exchange(isViewSettled_, true) &&
                              facts.element == page().facts().element &&
                              facts.rank() == page().facts().rank();
    if (isLikeBefore)
        showView(view_, true);
    else
        showView(chosenView_ && suits(*chosenView_, facts) ? *chosenView_ : suggestedView(facts));
}

void TensorViewer::choose(ViewKind view) {
    // Choosing the suggested view, unless it is Values, returns to picking views automatically.
    const bool isSuggested =
        feed_.facts() && view == suggestedView(*feed_.facts()) && view != ViewKind::Values;
    chosenView_ = isSuggested ? std::nullopt : std::optional(view);
    showView(view);
}

void TensorViewer::showView(ViewKind view, bool keepsViewState) {
    if (view != view_)
        forget();
    view_ = view;
    const TensorFacts* facts = feed_.facts();
    viewChooser_->showView(view, facts);
    if (facts && elementCount(facts->extents) > 0)
        page().setFacts(*facts, keepsViewState || page().facts().extents == facts->extents);
    refresh();
}

void TensorViewer::reveal(ViewKind view, std::int64_t offset) {
    if (!feed_.facts() || offset >= elementCount(feed_.facts()->extents))
        return;
    showView(view);
    layout()->activate();
    page().reveal(offset);
}

void TensorViewer::typeOver(std::int64_t offset, const QString& text) {
    const std::optional<TensorRef>& shown = feed_.tensorRef();
    if (!shown || !feed_.facts() || !feed_.facts()->stored)
        return;
    try {
        showRefusal({});
        typeWeightElement(document_, std::get<Binding>(shown->source).weight, offset, text.toStdString());
    } catch (const Error& error) {
        showRefusal(toQt(std::format("Not changed: {}.", error.what())));
    }
}

void TensorViewer::showRefusal(const QString& reason) {
    refusal_->setText(reason);
    refusal_->setVisible(!reason.isEmpty());
}

void TensorViewer::showOptions() {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(page().actions());
    if (page().controls()) {
        menu->addSeparator();
        menu->addAction(showsControls_);
        showsControls_->setEnabled(page().needsControls());
    }
    menu->popup(options_->mapToGlobal(options_->rect().bottomRight()) - QPoint(menu->sizeHint().width(), 0));
}

QString TensorViewer::whyNotShown() const {
    constexpr double roundingNoise = 1e-4;
    const TensorFacts* facts = feed_.facts();
    if (!feed_.reason().isEmpty() || !facts)
        return feed_.reason();
    if (elementCount(facts->extents) == 0)
        return facts->element == ElementType::None ? "This optional value is absent."
                                                   : "This tensor is empty.";
    // On their own colour scale, rounding errors would look like a real gradient.
    if (facts->isGradient && feed_.digest() && !feed_.remark().isEmpty() && view_ != ViewKind::Values &&
        std::max(-feed_.digest()->statistics.min, feed_.digest()->statistics.max) < roundingNoise)
        return "Only rounding errors are left. Values shows them.";
    return page().whyNotShown();
}

void TensorViewer::ask() {
    const TensorFacts* facts = feed_.facts();
    if (!isVisible() || !isOnScreen_)
        feed_.ask(std::nullopt);
    else if (facts && elementCount(facts->extents) > 0 && page().whyNotShown().isEmpty())
        feed_.ask(page().wanted());
    else
        feed_.ask(DigestWindow());
}

void TensorViewer::refresh() {
    const TensorDigest* digest = feed_.digest();
    const QString hint = whyNotShown();
    const bool showsPage = feed_.facts() && hint.isEmpty();
    hint_->setText(hint);
    stack_->setCurrentWidget(showsPage ? static_cast<QWidget*>(&page()) : hint_);
    if (showsPage && digest)
        page().offer(*digest);
    else if (!showsPage)
        page().forget();

    type_->setText(typeText(document_.graph(), feed_));
    type_->setToolTip(digest ? plainToolTip(toQt(digest->tableType)) : QString());
    for (QToolButton* step : {previousEntry_, nextEntry_})
        step->setVisible(digest && digest->leafCount > 1);
    previousEntry_->setEnabled(digest && digest->leaf > 0);
    nextEntry_->setEnabled(digest && digest->leaf + 1 < digest->leafCount);
    banner_->setStatistics(digest ? digest->statistics : TensorStatistics());
    remark_->setText(feed_.remark());
    remark_->setVisible(!feed_.remark().isEmpty());
    strip_->setBins(digest && digest->statistics.count > 1 ? digest->histogram : Bins());
    statistics_->setText(digest ? statisticsText(*digest, form_ == Form::Card) : QString());
    showParts();
    showFooter();
    layout()->activate(); // What a page wants depends on its size.
    ask();
}

void TensorViewer::showParts() {
    constexpr int leastHeightForStrip = 340;
    const TensorFacts* facts = feed_.facts();
    const bool hasPage = facts && elementCount(facts->extents) > 0 && page().whyNotShown().isEmpty();
    for (const TensorPage* each : pages_) {
        if (each->controls())
            each->controls()->setVisible(each == &page() && hasPage && showsControls_->isChecked() &&
                                         each->needsControls());
    }
    options_->setEnabled(hasPage);
    strip_->setVisible(hasPage && view_ != ViewKind::Histogram && view_ != ViewKind::Photo &&
                       height() >= leastHeightForStrip);
}

/// The footer describes what is under the mouse pointer, or else shows the statistics.
void TensorViewer::showFooter() {
    const QString text = strip_->reading().isEmpty() ? page().reading() : strip_->reading();
    reading_->setText(text);
    (text.isEmpty() ? reading_ : statistics_)->hide();
    (text.isEmpty() ? statistics_ : reading_)->show();
}

void TensorViewer::showEvent(QShowEvent* /*event*/) { ask(); }

void TensorViewer::hideEvent(QHideEvent* /*event*/) { feed_.ask(std::nullopt); }

void TensorViewer::resizeEvent(QResizeEvent* /*event*/) { showParts(); }

} // namespace ty::ui

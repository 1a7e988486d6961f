#include "widgets/samples/live_strip.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/samples/sample_card.h"

#include <QMouseEvent>
#include <QPainter>

namespace ty::ui {
namespace {

/// Leaves room for the outline of the card that is shown.
constexpr int stripMargin = 3;

} // namespace

LiveStrip::LiveStrip(LiveRun& live)
    : live_(live), samples_(live.samples()), cardWidth_(widthOfCard(nullptr)) {
    setObjectName("liveSamples");
    setAccessibleName("Samples of the live run");
    setFocusPolicy(Qt::StrongFocus);
    setFixedHeight(cardHeight + cardCaptionHeight + 2 * stripMargin);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(&samples_, &SampleList::changed, this, &LiveStrip::followShownSample);
    connect(&live.store(), &ResultStore::captured, this, &LiveStrip::followShownSample);
}

QRect LiveStrip::boxOf(int place) const {
    return {stripMargin + place * (cardWidth_ + cardGap), stripMargin, cardWidth_, cardHeight};
}

/// Turns the page when the run moves to a sample that is out of view.
void LiveStrip::followShownSample() {
    const std::vector<std::int64_t>& order = samples_.order();
    const std::int64_t shown = live_.shownSample();
    const std::int64_t place = std::ranges::find(order, shown) - order.begin();
    if (std::exchange(followed_, shown) != shown && place < std::ssize(order) &&
        std::ranges::count(inView_, shown) == 0)
        first_ = place;
    arrange();
}

void LiveStrip::arrange() {
    const std::vector<std::int64_t>& order = samples_.order();
    if (const SampleCard* card = inView_.empty() ? nullptr : samples_.cardOf(inView_.front()))
        cardWidth_ = widthOfCard(card);
    const std::int64_t room = std::max((width() - 2 * stripMargin + cardGap) / (cardWidth_ + cardGap), 1);
    first_ = std::clamp<std::int64_t>(first_, 0, std::max<std::int64_t>(std::ssize(order) - room, 0));
    inView_.assign(order.begin() + first_, order.begin() + std::min(first_ + room, std::ssize(order)));
    samples_.setInView(inView_, isVisible());
    const bool isWaiting = samples_.count() == 0 || samples_.nextOutcome();
    setHint(!live_.store().live().error.empty() ? "The model cannot run on this data. Problems says why."
            : isWaiting                         ? "Going through the samples…"
                                                : "No sample passes this filter.");
    redraw();
}

QString LiveStrip::captionOf(std::int64_t sample) const {
    const SampleOutcome* outcome = samples_.outcomeOf(sample);
    if (outcome && samples_.filter().kind == SampleFilter::Kind::Slowest)
        return toQt(formatDuration(static_cast<double>(outcome->latencyNs)));
    if (outcome && !outcome->answer.empty())
        return (outcome->isRight == false ? "✗ " : "") + toQt(outcome->answer);
    const SampleCard* card = samples_.cardOf(sample);
    return card ? toQt(card->label) : QString();
}

void LiveStrip::paint(QPainter& painter) const {
    for (int place = 0; const std::int64_t sample : inView_) {
        const QRect box = boxOf(place++);
        drawCard(painter, box, samples_.cardOf(sample));
        const SampleOutcome* outcome = samples_.outcomeOf(sample);
        const bool isShown = sample == live_.shownSample();
        const QColor ink = outcome && outcome->isRight == false ? theme().error
                           : isShown                            ? theme().text
                                                                : theme().mutedText;
        drawLine(painter, QRectF(box.left() - 2, box.bottom() + 3, box.width() + 4, cardCaptionHeight),
                 captionOf(sample), uiFont(10), ink, Qt::AlignHCenter);
        if (samples_.isPinned(sample)) {
            const QRect corner(box.right() - 14, box.top(), 15, 15);
            painter.fillRect(corner, theme().panel);
            drawLine(painter, corner, "★", uiFont(11), theme().heat, Qt::AlignHCenter, Qt::ElideNone);
        }
        painter.setPen(QPen(theme().accent, 2));
        if (isShown)
            painter.drawRect(box.adjusted(-1, -1, 1, 1));
    }
}

std::optional<std::int64_t> LiveStrip::sampleAt(QPointF point) const {
    const auto place =
        static_cast<std::size_t>(std::max(point.x() - stripMargin, 0.0)) / (cardWidth_ + cardGap);
    return place < inView_.size() ? std::optional(inView_[place]) : std::nullopt;
}

QString LiveStrip::readingAt(QPointF point) const {
    const std::optional<std::int64_t> sample = sampleAt(point);
    const SampleCard* card = sample ? samples_.cardOf(*sample) : nullptr;
    if (!card)
        return {};
    Texts lines{card->place, card->text, card->label.empty() ? "" : "Label: " + card->label};
    if (const SampleOutcome* outcome = samples_.outcomeOf(card->index))
        lines.insert(lines.end(),
                     {outcome->answer.empty() ? "" : "Answer: " + outcome->answer,
                      "One run took " + formatDuration(static_cast<double>(outcome->latencyNs))});
    std::erase(lines, "");
    return toQt(join(lines, "\n"));
}

void LiveStrip::mousePressEvent(QMouseEvent* event) {
    if (const std::optional<std::int64_t> sample = sampleAt(event->position()))
        live_.showSample(*sample);
}

void LiveStrip::keyPressEvent(QKeyEvent* event) {
    if (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right)
        return Plot::keyPressEvent(event);
    live_.stepSample(event->key() == Qt::Key_Left ? -1 : 1);
    live_.setPlaying(false);
}

void LiveStrip::wheelEvent(QWheelEvent* event) {
    constexpr int anglePerCard = 40;
    first_ -= (event->angleDelta().x() + event->angleDelta().y()) / anglePerCard;
    arrange();
}

} // namespace ty::ui

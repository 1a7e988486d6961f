#include "widgets/training/sample_strip.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/samples/sample_card.h"

#include <QMouseEvent>
#include <QPainter>

namespace ty::ui {

SampleStrip::SampleStrip(const TrainingRun& training) : training_(training) {
    setAccessibleName("Samples");
    setFixedHeight(cardHeight + cardCaptionHeight);
    connect(&training.store(), &ResultStore::trainingUpdated, this, &SampleStrip::redraw);
}

int SampleStrip::pitch() const { return widthOfCard(cards().empty() ? nullptr : cards().data()) + cardGap; }

int SampleStrip::shownCount() const {
    return std::min(static_cast<int>(cards().size()), (width() + cardGap) / pitch());
}

std::optional<int> SampleStrip::placeAt(QPointF point) const {
    const int place = static_cast<int>(point.x()) / pitch();
    return point.x() >= 0 && place < shownCount() ? std::optional(place) : std::nullopt;
}

void SampleStrip::paint(QPainter& painter) const {
    for (int place = 0; place < shownCount(); ++place) {
        const QRect box(place * pitch(), 0, pitch() - cardGap, cardHeight);
        drawCard(painter, box, &cards()[place]);
        drawLine(painter, QRectF(box.left(), cardHeight, box.width(), cardCaptionHeight),
                 toQt(cards()[place].label), uiFont(10), theme().mutedText, Qt::AlignHCenter);
    }
}

QString SampleStrip::readingAt(QPointF point) const {
    const std::optional<int> place = placeAt(point);
    return place ? toQt(cards()[*place].label + "\n" + cards()[*place].place).trimmed() : QString();
}

void SampleStrip::mousePressEvent(QMouseEvent* event) {
    std::vector<std::int64_t> samples;
    std::ranges::transform(cards(), std::back_inserter(samples), &SampleCard::index);
    if (const std::optional<int> place = placeAt(event->position()))
        emit chosen(samples, *place);
}

} // namespace ty::ui

#include "widgets/training/sample_strip.h"

#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {
namespace {

constexpr int cardSide = 56;
constexpr int cardPitch = cardSide + 6;
constexpr int cardCaptionHeight = 16;

} // namespace

SampleStrip::SampleStrip(const TrainingRun& training) : training_(training) {
    setAccessibleName("Samples");
    setFixedHeight(cardSide + cardCaptionHeight);
    connect(&training.store(), &ResultStore::trainingUpdated, this, &SampleStrip::redraw);
}

void SampleStrip::paint(QPainter& painter) const {
    for (int left = 0;
         const SampleCard& card : training_.store().training().cards |
                                      std::views::take((width() + cardPitch - cardSide) / cardPitch)) {
        const QRect box(std::exchange(left, left + cardPitch), 0, cardSide, cardSide);
        painter.fillRect(box, theme().field);
        if (card.picture)
            painter.drawImage(box, pictureImage(*card.picture));
        else
            drawLine(painter, box, toQt(card.place).section(": ", -1), uiFont(11), theme().text,
                     Qt::AlignHCenter, Qt::ElideLeft);
        drawLine(painter, QRectF(box.left(), cardSide, cardSide, cardCaptionHeight), toQt(card.label),
                 uiFont(10), theme().mutedText, Qt::AlignHCenter);
    }
}

QString SampleStrip::readingAt(QPointF point) const {
    const int index = static_cast<int>(point.x()) / cardPitch;
    if (point.x() < 0 || index >= std::min<std::int64_t>(std::ssize(training_.store().training().cards),
                                                         (width() + cardPitch - cardSide) / cardPitch))
        return {};
    const SampleCard& card = training_.store().training().cards[index];
    return toQt(card.label + "\n" + card.place).trimmed();
}

} // namespace ty::ui

#include "widgets/samples/sample_card.h"

#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {

int widthOfCard(const SampleCard* card) {
    constexpr int textWidth = 150;
    constexpr int placeWidth = 84;
    if (!card || card->picture)
        return cardHeight;
    return card->text.empty() ? placeWidth : textWidth;
}

void drawCard(QPainter& painter, const QRect& box, const SampleCard* card) {
    painter.fillRect(box, theme().field);
    if (!card)
        return;
    if (card->picture) {
        painter.drawImage(box, pictureImage(*card->picture));
    } else if (!card->text.empty()) {
        painter.setFont(uiFont(11));
        painter.setPen(theme().text);
        const int lines = (box.height() - 6) / painter.fontMetrics().lineSpacing();
        painter.drawText(QRect(box.left() + 5, box.top() + 4, box.width() - 10,
                               lines * painter.fontMetrics().lineSpacing()),
                         Qt::TextWordWrap, toQt(card->text).simplified());
    } else {
        drawLine(painter, box.adjusted(3, 0, -3, 0), toQt(card->place).section(": ", -1).section('/', -1),
                 uiFont(11), theme().text, Qt::AlignHCenter, Qt::ElideMiddle);
    }
}

} // namespace ty::ui

#include "widgets/tensors/pinned_strip.h"

#include "widgets/common/plain_text.h"
#include "widgets/tensors/pin_card.h"

#include <QBoxLayout>
#include <QLabel>
#include <QScrollBar>

namespace ty::ui {

PinnedStrip::PinnedStrip(Document& document, LiveRun& live)
    : document_(document),
      live_(live),
      row_(new QHBoxLayout),
      hint_(makeLabel("Select a node and press Pin to keep its tensor here.", "muted")) {
    auto* content = new QWidget;
    content->setLayout(row_);
    row_->setContentsMargins(14, 6, 14, 8);
    row_->setSpacing(8);
    row_->addWidget(hint_, 1, Qt::AlignCenter);
    setObjectName("pins");
    setWidgetResizable(true);
    setMinimumHeight(150);
    setWidget(content);

    connect(&live.pins(), &Pins::changed, this, &PinnedStrip::followPins);
    connect(horizontalScrollBar(), &QScrollBar::valueChanged, this, &PinnedStrip::updateCardsOnScreen);
    // Scrolls to a newly added pin.
    connect(horizontalScrollBar(), &QScrollBar::rangeChanged, this, [this](int /*least*/, int most) {
        if (std::exchange(wantsLastOnScreen_, false))
            horizontalScrollBar()->setValue(most);
    });
    followPins();
}

void PinnedStrip::followPins() {
    std::erase_if(cards_, [this](PinCard* card) {
        if (live_.pins().contains(card->tensorRef()))
            return false;
        card->hide();
        card->deleteLater(); // This call may come from the card's own Unpin button.
        return true;
    });
    wantsLastOnScreen_ = false;
    for (const TensorRef& tensorRef : live_.pins().all()) {
        if (std::ranges::count(cards_, tensorRef, &PinCard::tensorRef) > 0)
            continue;
        PinCard* card = cards_.emplace_back(new PinCard(document_, live_, tensorRef));
        connect(card, &PinCard::nodesChosen, this, &PinnedStrip::nodesChosen);
        card->installEventFilter(this);
        row_->addWidget(card, 1);
        wantsLastOnScreen_ = true;
    }
    hint_->setVisible(cards_.empty());
}

bool PinnedStrip::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::Move || event->type() == QEvent::Resize)
        updateCardsOnScreen();
    return QScrollArea::eventFilter(watched, event);
}

void PinnedStrip::resizeEvent(QResizeEvent* event) {
    QScrollArea::resizeEvent(event);
    updateCardsOnScreen();
}

void PinnedStrip::updateCardsOnScreen() {
    const QRect visible = viewport()->rect().translated(horizontalScrollBar()->value(), 0);
    for (PinCard* card : cards_)
        card->setOnScreen(card->x() <= visible.right() && card->geometry().right() >= visible.left());
}

} // namespace ty::ui

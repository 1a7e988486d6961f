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
    connect(horizontalScrollBar(), &QScrollBar::valueChanged, this, &PinnedStrip::wakeCardsOnScreen);
    // A new pin is the one that the user wants to see.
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
        card->deleteLater(); // Its own button may be what asked.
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
        wakeCardsOnScreen();
    return QScrollArea::eventFilter(watched, event);
}

void PinnedStrip::resizeEvent(QResizeEvent* event) {
    QScrollArea::resizeEvent(event);
    wakeCardsOnScreen();
}

void PinnedStrip::wakeCardsOnScreen() {
    const QRect result = viewport()->rect().translated(horizontalScrollBar()->value(), 0);
    for (PinCard* card : cards_)
        card->setOnScreen(card->x() <= result.right() && card->geometry().right() >= result.left());
}

} // namespace ty::ui

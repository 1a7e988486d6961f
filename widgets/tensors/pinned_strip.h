#pragma once

#include "widgets/run/live_run.h"

#include <QScrollArea>

class QHBoxLayout;
class QLabel;

namespace ty::ui {

class PinCard;

/// A card for each pin, side by side. They share the width, and scroll once they would get too narrow.
class PinnedStrip : public QScrollArea {
    Q_OBJECT

public:
    PinnedStrip(Document& document, LiveRun& live);

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void followPins();
    void updateCardsOnScreen();

    Document& document_;
    LiveRun& live_;
    QHBoxLayout* row_;
    QLabel* hint_;
    std::vector<PinCard*> cards_;
    bool wantsLastOnScreen_ = false;
};

} // namespace ty::ui

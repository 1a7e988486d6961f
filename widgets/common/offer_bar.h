#pragma once

#include <QFrame>
#include <functional>

class QHBoxLayout;
class QLabel;

namespace ty::ui {

/// A question that waits above the canvas without stopping the work. It is hidden while there is none.
class OfferBar : public QFrame {
public:
    struct Answer {
        QString text;
        std::function<void()> act; ///< Called once the bar has gone. It may be empty.
    };

    OfferBar();
    void offer(const QString& question, const std::vector<Answer>& answers);

private:
    QLabel* question_;
    QHBoxLayout* row_;
};

} // namespace ty::ui

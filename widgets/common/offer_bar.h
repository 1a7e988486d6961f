#pragma once

#include <QFrame>
#include <functional>

class QHBoxLayout;
class QLabel;

namespace ty::ui {

/// A non-modal question above the canvas, with a button for each answer. It is hidden while there is none.
class OfferBar : public QFrame {
public:
    struct Answer {
        QString text;
        std::function<void()> act; ///< Called after the bar is hidden. It may be empty.
    };

    OfferBar();
    void offer(const QString& question, const std::vector<Answer>& answers);

private:
    QLabel* question_;
    QHBoxLayout* row_;
};

} // namespace ty::ui

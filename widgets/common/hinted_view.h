#pragma once

#include "widgets/common/plain_text.h"

#include <QPaintEvent>
#include <QPainter>

namespace ty::ui {

/// An item view that says what to do next while it has no rows.
template <class View>
class Hinted : public View {
public:
    const QString& hint() const { return hint_; }
    void setHint(const QString& hint) {
        if (std::exchange(hint_, hint) != hint)
            this->viewport()->update();
    }

protected:
    void paintEvent(QPaintEvent* event) override {
        View::paintEvent(event);
        if (this->model()->rowCount() == 0) {
            QPainter painter(this->viewport());
            drawHint(painter, this->viewport()->rect(), hint_);
        }
    }

private:
    QString hint_;
};

} // namespace ty::ui

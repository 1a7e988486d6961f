#pragma once

#include <QWidget>

namespace ty::ui {

/// A small line of recent values, the newest on the right.
class Sparkline : public QWidget {
public:
    Sparkline() { setFixedHeight(30); }
    void setValues(std::vector<double> values);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::vector<double> values_;
};

} // namespace ty::ui

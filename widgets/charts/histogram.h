#pragma once

#include <QWidget>

namespace ty::ui {

/// Counts in equal bins, blue below zero and amber above.
class Histogram : public QWidget {
public:
    Histogram();
    void setBins(std::vector<std::int64_t> counts, double low, double high);
    QSize sizeHint() const override { return {200, 76}; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    double edge(double bin) const;

    std::vector<std::int64_t> counts_;
    double low_ = 0;
    double high_ = 0;
};

} // namespace ty::ui

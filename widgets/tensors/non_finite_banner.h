#pragma once

#include "engine/inspect/tensor_statistics.h"

#include <QWidget>

class QLabel;
class QToolButton;

namespace ty::ui {

/// A banner that counts a tensor's NaNs and infinities, with buttons that go to the first of each. It is
/// hidden while there are none.
class NonFiniteBanner : public QWidget {
    Q_OBJECT

public:
    NonFiniteBanner();
    void setStatistics(const TensorStatistics& statistics);

signals:
    void revealWanted(std::int64_t offset);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    TensorStatistics statistics_;
    QLabel* counts_;
    QToolButton* firstNan_;
    QToolButton* firstInfinity_;
};

} // namespace ty::ui

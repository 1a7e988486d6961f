#pragma once

#include "widgets/tensors/tensor_page.h"

class QLabel;
class QToolButton;

namespace ty::ui {

class Histogram;

/// How a tensor's values are spread, with ways to its extremes.
class HistogramPage : public TensorPage {
public:
    HistogramPage();
    QString obstacle() const override { return {}; }
    DigestWindow wanted() const override { return {.page = {}}; }
    QString reading() const override;
    QWidget* controls() const override { return controls_; }
    bool hasUseForControls() const override { return true; }

protected:
    void adopt(bool /*keepsPlace*/) override {}
    bool canUse(const TensorDigest& /*digest*/) const override { return true; }
    void digestChanged() override;

private:
    QToolButton* makeJump(const QString& text, std::int64_t TensorStatistics::* offset);

    Histogram* histogram_;
    QLabel* counts_;
    QWidget* controls_;
};

} // namespace ty::ui

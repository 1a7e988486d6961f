#pragma once

#include "widgets/tensors/tensor_page.h"

class QLabel;
class QToolButton;

namespace ty::ui {

class Histogram;

/// Shows the histogram of a tensor's values, with buttons that go to its minimum and maximum.
class HistogramPage : public TensorPage {
public:
    HistogramPage();
    QString whyNotShown() const override { return {}; }
    DigestWindow wanted() const override { return {.page = {}}; }
    QString reading() const override;
    QWidget* controls() const override { return controls_; }
    bool needsControls() const override { return true; }

protected:
    void applyFacts(bool /*keepsViewState*/) override {}
    bool canUse(const TensorDigest& /*digest*/) const override { return true; }
    void digestChanged() override;

private:
    QToolButton* makeJump(const QString& text, std::int64_t TensorStatistics::* offset);

    Histogram* histogram_;
    QLabel* counts_;
    QWidget* controls_;
};

} // namespace ty::ui

#pragma once

#include "widgets/run/tensor_subscription.h"
#include "widgets/tensors/attention_chart.h"

class QComboBox;
class QLabel;
class QToolButton;

namespace ty::ui {

/// The attention weights of one layer, for the sample that is shown. They come from a capture, in which
/// nothing is fused.
class AttentionPanel : public QWidget {
    Q_OBJECT

public:
    AttentionPanel(const Document& document, LiveRun& live);

signals:
    /// Whether the model has any attention.
    void offered(bool isOffered);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void listLayers();
    void refresh();
    std::optional<AttentionChart::Patches> patchesAmong(std::int64_t keyCount);
    void labelTokens(AttentionChart::Content& content, NodeId weigher, std::int64_t keyCount) const;

    const Document& document_;
    LiveRun& live_;
    QComboBox* layers_;
    QToolButton* overPicture_;
    QLabel* caption_;
    AttentionChart* chart_;
    TensorSubscription weights_;
    TensorSubscription picture_;
    std::vector<Value> maps_;
    bool isListStale_ = true;
};

} // namespace ty::ui

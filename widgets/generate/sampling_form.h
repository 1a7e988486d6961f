#pragma once

#include "engine/generate/generation.h"

#include <QWidget>

class QDoubleSpinBox;
class QSpinBox;

namespace ty::ui {

/// The boxes that say how many tokens to write, and how each is chosen.
class SamplingForm : public QWidget {
    Q_OBJECT

public:
    SamplingForm();

    /// A transcript has no limit at first.
    void resetLimit(bool isForSpeech);

    /// A model with a Sample node has its settings there, so the boxes for those are disabled.
    void offerSampling(bool isOffered);

    std::optional<std::int64_t> mostTokens() const;
    SamplingChoices choices() const;

signals:
    void changed();

private:
    void enableBoxes();

    bool offersSampling_ = true;
    QSpinBox* tokens_;
    QDoubleSpinBox* temperature_;
    QSpinBox* topK_;
    QDoubleSpinBox* topP_;
    QDoubleSpinBox* penalty_;
    QSpinBox* seed_;
};

} // namespace ty::ui

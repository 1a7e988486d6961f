#include "widgets/generate/sampling_form.h"

#include <QGridLayout>
#include <QLabel>
#include <QSpinBox>

namespace ty::ui {
namespace {

/// `leastText` says what the least value means, if it switches the setting off.
template <class Box, class Number>
Box* makeNumberBox(const char* name, Number least, Number most, Number value, const char* leastText = "") {
    auto* box = new Box;
    box->setObjectName(name);
    box->setRange(least, most);
    box->setValue(value);
    box->setSingleStep(std::is_integral_v<Number> ? 1 : static_cast<Number>(0.05));
    box->setSpecialValueText(leastText);
    box->setButtonSymbols(QAbstractSpinBox::NoButtons);
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    return box;
}

} // namespace

SamplingForm::SamplingForm()
    : tokens_(makeNumberBox<QSpinBox>("mostTokens", 0, 1 << 20, 0, "all")),
      temperature_(makeNumberBox<QDoubleSpinBox>("temperature", 0.0, 100.0, 0.0, "greedy")),
      topK_(makeNumberBox<QSpinBox>("topK", 0, 1 << 20, 0, "all")),
      topP_(makeNumberBox<QDoubleSpinBox>("topP", 0.0, 1.0, 1.0)),
      penalty_(makeNumberBox<QDoubleSpinBox>("repetitionPenalty", 0.01, 100.0, 1.0)),
      seed_(makeNumberBox<QSpinBox>("seed", 0, std::numeric_limits<int>::max(), 0)) {
    constexpr int perRow = 3;
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    for (int at = 0; const auto& [title, box] :
                     std::initializer_list<std::pair<const char*, QWidget*>>{{"Tokens", tokens_},
                                                                             {"Temperature", temperature_},
                                                                             {"Seed", seed_},
                                                                             {"Top-k", topK_},
                                                                             {"Top-p", topP_},
                                                                             {"Penalty", penalty_}}) {
        auto* label = new QLabel(title);
        label->setProperty("tone", "muted");
        box->setAccessibleName(title);
        grid->addWidget(label, at / perRow, at % perRow * 2);
        grid->addWidget(box, at / perRow, at % perRow * 2 + 1);
        grid->setColumnStretch(at++ % perRow * 2 + 1, 1);
    }
    penalty_->setToolTip("Above 1, tokens that the text has already are less likely");
    for (const QSpinBox* box : {topK_, seed_})
        connect(box, &QSpinBox::valueChanged, this, &SamplingForm::changed);
    for (const QDoubleSpinBox* box : {temperature_, topP_, penalty_})
        connect(box, &QDoubleSpinBox::valueChanged, this, &SamplingForm::changed);
    connect(this, &SamplingForm::changed, this, &SamplingForm::enableBoxes);
    enableBoxes();
}

void SamplingForm::resetLimit(bool isForSpeech) {
    tokens_->setMinimum(isForSpeech ? 0 : 1);
    tokens_->setSpecialValueText(isForSpeech ? "all" : "");
    tokens_->setValue(isForSpeech ? 0 : usualMostTokens);
}

void SamplingForm::offerSampling(bool isOffered) {
    offersSampling_ = isOffered;
    setToolTip(isOffered ? "" : "The Sample node in the loop has these settings");
    enableBoxes();
}

void SamplingForm::enableBoxes() {
    temperature_->setEnabled(offersSampling_);
    penalty_->setEnabled(offersSampling_);
    for (QWidget* box : std::initializer_list<QWidget*>{topK_, topP_, seed_})
        box->setEnabled(offersSampling_ && temperature_->value() > 0);
}

std::optional<std::int64_t> SamplingForm::mostTokens() const {
    return tokens_->value() > 0 ? std::optional(tokens_->value()) : std::nullopt;
}

SamplingChoices SamplingForm::choices() const {
    if (!offersSampling_)
        return {};
    return {static_cast<float>(temperature_->value()), topK_->value(), static_cast<float>(topP_->value()),
            static_cast<float>(penalty_->value()), static_cast<std::uint64_t>(seed_->value())};
}

} // namespace ty::ui

#include "widgets/generate/token_details.h"

#include "widgets/common/plain_text.h"

#include <QBoxLayout>
#include <QPushButton>

namespace ty::ui {

TokenDetails::TokenDetails() : alternatives_(new StudyTable("alternatives")) {
    QPushButton* attention = makeStudyButton("Attention", "tokenAttention",
                                             "Shows where each head looked. The last row is this token's.");
    QPushButton* tensors = makeStudyButton(
        "Tensors", "tokenTensors", "Shows the values that led to this token, at any node that you click");
    connect(attention, &QPushButton::clicked, this, &TokenDetails::attentionWanted);
    connect(tensors, &QPushButton::clicked, this, &TokenDetails::tensorsWanted);
    auto* buttons = new QVBoxLayout;
    buttons->addWidget(attention);
    buttons->addWidget(tensors);
    buttons->addStretch();
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(alternatives_, 1);
    row->addLayout(buttons);
}

void TokenDetails::present(const GeneratedToken& token, std::size_t position) {
    const std::string title =
        std::format("At position {}, in {}", position, formatDuration(static_cast<double>(token.latencyNs)));
    alternatives_->setColumns({toQt(title), "Probability"}, 90);
    for (const auto& [label, probability] : token.alternatives) {
        const CellTone tone = probability == token.probability ? CellTone::Heat : CellTone::Plain;
        alternatives_->addRow(
            {{toQt("“" + label + "”").replace('\n', "↵"), tone}, {formatPercent(probability)}}, {});
    }
}

} // namespace ty::ui

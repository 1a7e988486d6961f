#include "widgets/study/budget_form.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/study/study_controls.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <cmath>

namespace ty::ui {

BudgetForm::BudgetForm()
    : speedup_(makeNumberField("shrinkSpeedup", "Times as fast", Budget().speedup,
                               "Leave it empty to ask only for a size")),
      loss_(makeNumberField("shrinkLoss", "Points to lose", Budget().maxDrop,
                            "The most that it may lose, of accuracy, or without labels of agreement")),
      size_(makeNumberField("shrinkSize", "MB at most", 0, "The most that its weights may take")),
      minutes_(makeNumberField("shrinkMinutes", "Minutes", ShrinkJob().minutes, "Bounds the search")) {
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(3);
    for (int column = 0; QLineEdit* field : {speedup_, loss_, size_, minutes_}) {
        QLabel* caption = makeLabel(field->accessibleName(), "muted");
        caption->setFont(uiFont(12));
        grid->addWidget(caption, 0, column);
        grid->addWidget(field, 1, column);
        grid->setColumnStretch(column++, 1);
    }
    speedup_->setPlaceholderText("any");
    size_->setPlaceholderText("any");

    auto* row = new QHBoxLayout;
    row->setContentsMargins(0, 4, 0, 0);
    row->setSpacing(4);
    const auto addBox = [row](const QString& title, const QString& help) {
        auto* box = new QCheckBox(title);
        box->setObjectName("shrinkBy " + title);
        box->setToolTip(help);
        box->setFont(uiFont(12));
        box->setChecked(true);
        row->addWidget(box);
        return box;
    };
    means_[Means::Prune] = addBox("Prune", "Removes channels and heads");
    means_[Means::Blocks] = addBox("Blocks", "Bypasses residual blocks");
    means_[Means::LowRank] = addBox("Low rank", "Replaces a layer by two factors");
    means_[Means::Input] = addBox("Input", "Resizes pictures right after the Input");
    means_[Means::Int8] = addBox("int8", "Quantises the layers that can take it");
    recovers_ = addBox("Recover", "Fine-tunes each candidate, with the original as its teacher");
    grid->addLayout(row, 2, 0, 1, grid->columnCount());
}

ShrinkJob BudgetForm::job() const {
    const auto isBlank = [](const QLineEdit* field) { return field->text().trimmed().isEmpty(); };
    ShrinkJob job{.budget = {isBlank(speedup_) ? 1 : numberIn(*speedup_, 1, 1'000),
                             numberIn(*loss_, 0.001, 100),
                             isBlank(size_) ? 0 : std::llround(1e6 * numberIn(*size_, 0.001, 100'000))},
                  .minutes = numberIn(*minutes_, 0.01, 10'000),
                  .recovers = recovers_->isChecked()};
    for (const auto& [means, box] : means_) {
        if (box->isChecked())
            job.only.push_back(means);
    }
    if (job.only.empty())
        fail("tick at least one means, such as Prune");
    return job;
}

} // namespace ty::ui

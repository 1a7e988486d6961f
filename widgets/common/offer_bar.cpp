#include "widgets/common/offer_bar.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

OfferBar::OfferBar() : question_(makeLabel()), row_(new QHBoxLayout(this)) {
    setObjectName("offerBar");
    question_->setObjectName("offer");
    question_->setFont(uiFont(13));
    question_->setWordWrap(true);
    question_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    row_->setContentsMargins(14, 6, 8, 7);
    row_->setSpacing(4);
    row_->addWidget(question_, 1);
    hide();
}

void OfferBar::offer(const QString& question, const std::vector<Answer>& answers) {
    for (QToolButton* old : findChildren<QToolButton*>()) {
        old->hide();
        old->deleteLater();
    }
    question_->setText(question);
    for (const auto& [text, act] : answers) {
        QToolButton* button = makeSmallButton(text, text);
        button->setObjectName(text);
        connect(button, &QToolButton::clicked, this, &QWidget::hide);
        if (act)
            connect(button, &QToolButton::clicked, this, act, Qt::QueuedConnection);
        row_->addWidget(button);
    }
    show();
}

} // namespace ty::ui

#include "widgets/samples/text_bar.h"

#include "engine/data/inputs/text_inputs.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/text_field.h"
#include "widgets/edits/data_edits.h"

#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

TextBar::TextBar(Document& document, const ResultStore& store)
    : document_(document), pair_(makeSmallButton("Pair", "Add a second text, such as a question's passage")) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(14, 4, 8, 6);
    for (QLineEdit*& field : fields_) {
        const bool isFirst = &field == fields_.data();
        field = new TextField;
        field->setObjectName(isFirst ? "typedText" : "typedPair");
        field->setAccessibleName(isFirst ? "Text" : "Second text");
        field->setPlaceholderText(isFirst ? "Type a sentence, and press Enter" : "The second text");
        field->setMaxLength(std::numeric_limits<int>::max());
        connect(field, &QLineEdit::returnPressed, this, &TextBar::commit);
        row->addWidget(field, 1);
    }
    pair_->setCheckable(true);
    row->addWidget(pair_);
    QLabel* answer = makeLabel();
    answer->setObjectName("textAnswer");
    answer->setMaximumWidth(220);
    row->addWidget(answer);
    connect(&store, &ResultStore::captured, answer, [this, answer, &store] {
        const std::optional<Capture>& capture = store.live().capture;
        const bool isOfText =
            capture && capture->sampleFacts.name.empty() && !typedText(document_.graph()).empty();
        answer->setText(isOfText && !capture->answers.empty() ? toQt("→ " + capture->answers[0].summary)
                                                              : "");
    });
    fields_[1]->hide();
    connect(pair_, &QToolButton::toggled, fields_[1], &QWidget::setVisible);
    connect(&document, &Document::changed, this, &TextBar::refresh);
    connect(&document, &Document::lockChanged, this, &TextBar::refresh);
    refresh();
}

void TextBar::refresh() {
    const Node* input = textInputOf(document_.graph());
    setVisible(input != nullptr);
    setEnabled(!document_.isLocked());
    const Texts texts = typedText(document_.graph());
    pair_->setVisible(input && input->attributes.contains("tokenizer"));
    pair_->setChecked(texts.size() > 1 || (input && pair_->isChecked()));
    for (std::size_t index = 0; index < fields_.size(); ++index) {
        if (!fields_[index]->isModified() || !input)
            fields_[index]->setText(index < texts.size() ? toQt(texts[index]) : QString());
    }
}

void TextBar::commit() {
    Texts texts;
    for (const QLineEdit* field : fields_) {
        if (!field->isHidden() && !field->text().isEmpty())
            texts.push_back(field->text().toStdString());
    }
    // After the first sentence, the user may be watching another node.
    const bool showsAnswer = typedText(document_.graph()).empty() || document_.selection().isEmpty();
    if (!document_.attempt([&] { typeText(document_, texts); }))
        return;
    for (QLineEdit* field : fields_)
        field->setModified(false);
    if (const Node* input = textInputOf(document_.graph()); input && showsAnswer)
        selectAnswer(document_, input->id);
}

} // namespace ty::ui

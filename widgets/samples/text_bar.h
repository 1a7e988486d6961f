#pragma once

#include "widgets/run/result_store.h"

#include <QWidget>

class QLineEdit;
class QToolButton;

namespace ty::ui {

/// Where a sentence, or a pair, is typed into a model that has a tokenizer. It is hidden for other models.
class TextBar : public QWidget {
public:
    TextBar(Document& document, const ResultStore& store);

private:
    void refresh();
    void commit();

    Document& document_;
    std::array<QLineEdit*, 2> fields_{};
    QToolButton* pair_;
};

} // namespace ty::ui

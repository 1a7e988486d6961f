#pragma once

#include "widgets/document/document.h"

#include <QPlainTextEdit>

namespace ty::ui {

/// Edits the selected note's text, and is hidden while no note is selected.
class NoteForm : public QPlainTextEdit {
public:
    explicit NoteForm(Document& document);

protected:
    void focusOutEvent(QFocusEvent* event) override;

private:
    void commit();
    void refresh();

    Document& document_;
    std::optional<NoteId> id_;
};

} // namespace ty::ui

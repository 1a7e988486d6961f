#include "widgets/panels/note_form.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/edits/edits.h"

namespace ty::ui {

NoteForm::NoteForm(Document& document) : document_(document) {
    setObjectName("note");
    setAccessibleName("Note");
    setPlaceholderText("The note's text. It is applied when you click elsewhere.");
    setFont(uiFont(13));
    setTabChangesFocus(true);
    connect(&document, &Document::selectionChanged, this, [this] {
        commit();
        refresh();
    });
    connect(&document, &Document::changed, this, &NoteForm::refresh);
    refresh();
}

void NoteForm::focusOutEvent(QFocusEvent* event) {
    QPlainTextEdit::focusOutEvent(event);
    commit();
}

void NoteForm::commit() {
    if (!id_ || !document()->isModified() || !document_.model().notes.contains(*id_))
        return;
    document()->setModified(false);
    Note note = document_.model().notes.at(*id_);
    note.text = toPlainText().toStdString();
    changeNote(document_, *id_, note);
}

void NoteForm::refresh() {
    const bool isSameNote = std::exchange(id_, document_.selection().note) == document_.selection().note;
    if (!isSameNote || !document()->isModified())
        setPlainText(id_ ? toQt(document_.model().notes.at(*id_).text) : QString());
    setVisible(id_.has_value());
    if (id_ && !isSameNote && toPlainText().isEmpty())
        setFocus();
}

} // namespace ty::ui

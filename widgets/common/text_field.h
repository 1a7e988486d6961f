#pragma once

#include <QKeyEvent>
#include <QLineEdit>

namespace ty::ui {

/// Undo and redo act on the text only while there is typing to take back. Otherwise they reach the document.
class TextField : public QLineEdit {
protected:
    bool event(QEvent* event) override {
        const auto* key =
            event->type() == QEvent::ShortcutOverride ? dynamic_cast<QKeyEvent*>(event) : nullptr;
        if (key && !isModified() && (key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo)))
            return false;
        return QLineEdit::event(event);
    }
};

} // namespace ty::ui

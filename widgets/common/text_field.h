#pragma once

#include <QKeyEvent>
#include <QLineEdit>

namespace ty::ui {

/// A line edit that handles undo and redo only while its text is modified. Otherwise they reach the document.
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

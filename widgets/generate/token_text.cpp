#include "widgets/generate/token_text.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QScrollBar>
#include <bit>

namespace ty::ui {

TokenText::TokenText(const Generation& generation) : generation_(generation) {
    setObjectName("writtenText");
    setAccessibleName("The written text");
    setPlaceholderText("The text appears here. Click a token to see what else the model considered.");
    setFont(uiFont(14));
    setReadOnly(true);
    setUndoRedoEnabled(false);
}

void TokenText::begin(const QString& prompt) {
    prompt_ = prompt;
    chosen_.reset();
    rewrite();
    emit chosenChanged();
}

void TokenText::rewrite() {
    const int scrolled = verticalScrollBar()->value();
    std::vector<std::int64_t> times;
    std::ranges::transform(generation_.tokens, std::back_inserter(times), &GeneratedToken::latencyNs);
    std::ranges::sort(times);
    usualNs_ = times.empty() ? 0 : static_cast<double>(times[(times.size() - 1) / 2]);

    clear();
    QTextCharFormat muted;
    muted.setForeground(theme().mutedText);
    QTextCursor cursor(document());
    cursor.insertText(prompt_, muted);
    start_ = cursor.position();
    ends_.clear();
    follow();
    verticalScrollBar()->setValue(scrolled);
}

/// Shade means surprise: an unlikely token, or one that took up to twice the median time.
QTextCharFormat TokenText::formatOf(std::size_t token) const {
    const GeneratedToken& own = generation_.tokens[token];
    const double slowness = token > 0 && usualNs_ > 0 ? static_cast<double>(own.latencyNs) / usualNs_ - 1 : 0;
    const double shade = colour_ == TokenColour::Probability ? 1 - own.probability
                         : colour_ == TokenColour::Time      ? slowness
                                                             : 0;
    QColor heat = theme().heat;
    heat.setAlphaF(static_cast<float>(0.45 * std::clamp(shade, 0.0, 1.0)));
    QTextCharFormat format;
    format.setForeground(theme().text);
    format.setBackground(heat);
    return format;
}

void TokenText::follow() {
    // The median is renewed whenever the text has doubled.
    if (!ends_.empty() && std::has_single_bit(generation_.tokens.size()) && colour_ == TokenColour::Time)
        return rewrite();
    const bool isAtEnd = verticalScrollBar()->value() == verticalScrollBar()->maximum();
    QTextCursor cursor(document());
    cursor.movePosition(QTextCursor::End);
    while (ends_.size() < generation_.tokens.size()) {
        cursor.insertText(toQt(generation_.tokens[ends_.size()].text), formatOf(ends_.size()));
        ends_.push_back(cursor.position());
    }
    if (isAtEnd)
        verticalScrollBar()->setValue(verticalScrollBar()->maximum());
}

void TokenText::colourBy(TokenColour colour) {
    colour_ = colour;
    rewrite();
}

void TokenText::choose(std::size_t token) {
    if (token >= ends_.size())
        return;
    chosen_ = token;
    QTextCursor cursor(document());
    cursor.setPosition(token == 0 ? start_ : ends_[token - 1]);
    cursor.setPosition(ends_[token], QTextCursor::KeepAnchor);
    setTextCursor(cursor);
    emit chosenChanged();
}

void TokenText::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange && !ends_.empty())
        rewrite();
}

void TokenText::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right)
        choose(chosen_ ? *chosen_ + (event->key() == Qt::Key_Left ? -1 : 1) : 0);
    else
        QPlainTextEdit::keyPressEvent(event);
}

void TokenText::mouseReleaseEvent(QMouseEvent* event) {
    QPlainTextEdit::mouseReleaseEvent(event);
    const QTextCursor cursor = textCursor();
    // The cursor goes to the nearer edge of the letter that was clicked.
    const int letter = cursor.position() - (cursorRect(cursor).x() > event->position().x() ? 1 : 0);
    if (cursor.hasSelection())
        return;
    const std::size_t token = std::ranges::upper_bound(ends_, letter) - ends_.begin();
    if (letter >= start_ && token < ends_.size() && token != chosen_)
        return choose(token);
    chosen_.reset();
    emit chosenChanged();
}

} // namespace ty::ui

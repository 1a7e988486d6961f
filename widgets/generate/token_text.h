#pragma once

#include "engine/generate/generation.h"

#include <QPlainTextEdit>

namespace ty::ui {

enum class TokenColour : std::uint8_t { Probability, Time, None };

/// Shows a prompt and the text that follows it, with each token shaded. A click or ← and → choose a token.
class TokenText : public QPlainTextEdit {
    Q_OBJECT

public:
    /// `generation` must outlive the view.
    explicit TokenText(const Generation& generation);

    void begin(const QString& prompt);

    /// Appends the tokens that are new.
    void follow();

    /// Shows all the tokens anew.
    void rewrite();
    void colourBy(TokenColour colour);
    void choose(std::size_t token);
    std::optional<std::size_t> chosen() const { return chosen_; }

signals:
    void chosenChanged();

protected:
    void changeEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    QTextCharFormat formatOf(std::size_t token) const;

    const Generation& generation_;
    QString prompt_;
    std::vector<int> ends_; ///< Where the text of each token that is shown ends.
    int start_ = 0;
    TokenColour colour_ = TokenColour::Probability;
    std::optional<std::size_t> chosen_;
    double usualNs_ = 0;
};

} // namespace ty::ui

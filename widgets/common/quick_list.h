#pragma once

#include <QFrame>
#include <functional>

class QLineEdit;
class QListWidget;

namespace ty::ui {

struct QuickChoice {
    QString title;
    QString detail;
    QColor mark;
    QStringList names;       ///< Search terms besides the title.
    bool isFallback = false; ///< Listed only when it is searched for, and after others that match as well.
    std::function<void()> take;
};

/// A popup with a search field over a list. Enter or a click picks a choice.
class QuickList : public QFrame {
public:
    /// Shows the popup, which deletes itself when it closes.
    static void open(QWidget& parent, QPoint globalPoint, const QString& prompt,
                     std::vector<QuickChoice> choices);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    QuickList(QWidget& parent, const QString& prompt, std::vector<QuickChoice> choices);
    void fill();
    void takeCurrent();

    std::vector<QuickChoice> choices_;
    std::vector<const QuickChoice*> listed_;
    QLineEdit* search_;
    QListWidget* list_;
};

} // namespace ty::ui

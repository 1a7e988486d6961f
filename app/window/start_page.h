#pragma once

#include <QFrame>
#include <QPointer>
#include <functional>

class QVBoxLayout;

namespace ty::app {

class DocumentFiles;

/// A card of ways to begin. It lies over the running model and blocks nothing: a click or key elsewhere puts
/// it away, and still does what it would have done.
class StartPage : public QFrame {
public:
    /// Replaces any that is open.
    static void open(QWidget& over, DocumentFiles& files);
    static bool isWantedAtStart();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    StartPage(QWidget& over, DocumentFiles& files);
    QVBoxLayout* makeFileColumn();
    QVBoxLayout* makeExampleColumn();
    QWidget* makeEntry(const QString& icon, const QString& text, const std::function<void()>& take);
    bool takesKey(const QKeyEvent& event) const;
    void centre();
    void dismiss();

    DocumentFiles& files_;
    QPointer<QWidget> focusBefore_;
};

} // namespace ty::app

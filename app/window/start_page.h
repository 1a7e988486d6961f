#pragma once

#include <QFrame>
#include <QPointer>
#include <functional>

class QVBoxLayout;

namespace ty::app {

class DocumentFiles;

/// A welcome card with New, Open, recent files and examples, shown over the running model. It is not modal: a
/// click or key press elsewhere closes it and still has its usual effect.
class StartPage : public QFrame {
public:
    /// Replaces any start page that is already open.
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

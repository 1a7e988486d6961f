#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QAbstractButton>
#include <QActionGroup>
#include <QApplication>
#include <QClipboard>
#include <QSignalSpy>
#include <QTabBar>
#include <QToolBar>

namespace ty::test {

class EveryControlTest : public QObject {
    Q_OBJECT

    /// Tries a control, and notes its name if nothing follows that a user could notice.
    void tryOut(const QString& name, const std::function<void()>& use) {
        const QImage picture = driver_->window.grab().toImage();
        const QString choices = checkedCommands();
        const QSignalSpy copies(QApplication::clipboard(), &QClipboard::dataChanged);
        const QSignalSpy edits(&driver_->document(), &ui::Document::changed);
        const QSignalSpy runs(&driver_->window.live().store(), &ui::ResultStore::updated);
        const QSignalSpy notices(&driver_->document(), &ui::Document::noticed);
        const int windows = closedWindows_;
        ++tried_;
        use();
        const auto isNoticed = [&] {
            return closedWindows_ != windows || !copies.isEmpty() || !edits.isEmpty() || !runs.isEmpty() ||
                   !notices.isEmpty() || checkedCommands() != choices ||
                   driver_->window.grab().toImage() != picture;
        };
        if (!QTest::qWaitFor(isNoticed)) {
            driver_->document().select({}); // It may go to the node that was selected already.
            use();
            if (driver_->document().selection().isEmpty())
                idle_ << name;
        }
        QTest::qWait(20);
    }

    QString checkedCommands() const {
        QString names;
        for (const QAction* action : driver_->commands())
            names += action->isChecked() ? action->text() : QString();
        return names;
    }

    void closeOtherWindows() {
        for (QWidget* other : QApplication::topLevelWidgets()) {
            if (other != &driver_->window && other->isVisible() && other->windowType() != Qt::ToolTip) {
                ++closedWindows_;
                other->close();
            }
        }
    }

    /// A window at rest, so that whatever changes is the control's doing.
    void settle() {
        ui::Document& document = driver_->document();
        driver_->window.training().stop();
        driver_->window.live().stop();
        document.history().setClean();
        ui::CanvasView& canvas = driver_->window.canvas();
        canvas.zoomBy(0.9 / canvas.zoom()); // Neither fitted nor at actual size.
        driver_->press(Qt::Key_Shift);      // It makes the window the active one again.
        if (const Node* node = document.graph().findNode("conv1"))
            document.select({{node->id}});
        QTest::qWait(30);
    }

    void startAfresh() {
        driver_ = std::make_unique<WindowDriver>();
        driver_->window.files().openExample("lenet.tyard");
        QTRY_COMPARE_GT_WITH_TIMEOUT(driver_->results().profile.timedLatency.count, 5, 60'000);
    }

    void clickShownButtons(const QString& place) {
        QList<QPointer<QAbstractButton>> buttons;
        for (QAbstractButton* button : driver_->window.findChildren<QAbstractButton*>())
            buttons << button;
        for (const QPointer<QAbstractButton>& button : buttons) {
            if (!button || !button->isVisible() || !button->isEnabled() || button->property("tried").toBool())
                continue;
            button->setProperty("tried", true);
            const QString name = button->text().isEmpty() ? button->toolTip() : button->text();
            const bool isChosenAlready = button->isChecked() && (button->autoExclusive() || button->group());
            if (isChosenAlready)
                continue;
            settle();
            if (button && button->isEnabled())
                tryOut(place + ": " + name, [&] {
                    if (button)
                        button->click();
                });
        }
    }

    void clickThroughTabs() {
        for (QTabBar* bar : driver_->window.findChildren<QTabBar*>()) {
            for (int tab = 0; bar->isVisible() && tab < bar->count(); ++tab) {
                bar->setCurrentIndex(tab);
                QTest::qWait(100);
                clickShownButtons(bar->tabText(tab));
            }
        }
    }

    std::unique_ptr<WindowDriver> driver_;
    QTimer closer_;
    int closedWindows_ = 0;
    int tried_ = 0;
    QStringList idle_;

private slots:

    void init() {
        startAfresh();
        tried_ = 0;
        idle_.clear();
        closer_.callOnTimeout(this, &EveryControlTest::closeOtherWindows, Qt::UniqueConnection);
        closer_.start(10);
    }

    void cleanup() {
        closer_.stop();
        driver_.reset();
    }

    void eachMenuItemDoesSomething() {
        // Backwards, so that File's come last: they replace the model, and end the window.
        for (qsizetype at = driver_->commands().size() - 1; at >= 0; --at) {
            settle();
            const QPointer action = driver_->commands().value(at);
            const bool isChoice =
                action && (action->actionGroup() || action->parent()->property("title") == "Machine");
            if (!action || !action->isEnabled() || (isChoice && action->isChecked()) ||
                action->text() == "&Quit")
                continue;
            const int steps = driver_->document().history().index();
            tryOut(action->text().remove('&'), [&] {
                if (action)
                    action->trigger();
            });
            if (driver_->document().history().index() > steps)
                driver_->document().history().undo();
            if (action &&
                action->text() == "&Plan as executed") // It hides the canvas, where the others show.
                action->trigger();
        }
        qInfo("%d menu items", tried_);
        QCOMPARE(idle_.join("; "), "");
        QCOMPARE_GT(tried_, 80);
    }

    void eachButtonDoesSomething() {
        // The workspaces would hide the panels whose turn it is. Their keys are pressed below.
        for (QAbstractButton* button : driver_->window.findChildren<QAbstractButton*>())
            button->setProperty("tried", button->property("workspace"));
        clickThroughTabs();
        for (const Qt::Key panel : {Qt::Key_F3, Qt::Key_F4}) {
            driver_->press(panel);
            clickThroughTabs();
        }
        qInfo("%d buttons", tried_);
        QCOMPARE(idle_.join("; "), "");
        QCOMPARE_GT(tried_, 30);
    }
};

TY_SUITE("every_control", EveryControlTest);

} // namespace ty::test

#include "every_control_test.moc"

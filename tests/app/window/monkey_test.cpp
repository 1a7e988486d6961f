#include "app/files/examples.h"
#include "engine/ir/verifier.h"
#include "tests/support/suite.h"
#include "tests/widgets/support/window_driver.h"

#include <QAbstractButton>
#include <QApplication>
#include <QElapsedTimer>

namespace ty::test {
namespace {

/// Works the window at random. It cancels every dialog but a question, so it names no file and no host.
class Monkey {
public:
    Monkey(WindowDriver& driver, int seed) : driver_(driver), random_(seed) {
        dialogTimer_.callOnTimeout([this] { unblock(); });
        dialogTimer_.start(20);
    }

    void act() {
        sinceAction_.start();
        if (!driver_.window.isVisible()) // It chose Quit.
            driver_.window.show();
        if (QWidget* popup = QApplication::activePopupWidget())
            return useUp(*popup);
        constexpr std::array ways{
            &Monkey::clickAControl,   &Monkey::clickAControl,    &Monkey::clickAControl,
            &Monkey::clickTheCanvas,  &Monkey::clickTheCanvas,   &Monkey::dragOnTheCanvas,
            &Monkey::dragOnTheCanvas, &Monkey::dragFromAControl, &Monkey::chooseACommand,
            &Monkey::chooseACommand,  &Monkey::pressAKey,        &Monkey::typeAValue,
            &Monkey::turnTheWheel};
        (this->*anyOf(ways))();
    }

    void openAnExample() {
        sinceAction_.start();
        driver_.window.files().openExample(anyOf(app::examples).file);
    }

private:
    template <class Range>
    std::ranges::range_value_t<Range> anyOf(const Range& choices) {
        return choices[random_.integer(0, std::ssize(choices) - 1)];
    }

    QPoint pointIn(const QWidget& widget) {
        return {static_cast<int>(random_.integer(0, std::max(widget.width() - 1, 0))),
                static_cast<int>(random_.integer(0, std::max(widget.height() - 1, 0)))};
    }

    /// Small controls are chosen as often as large ones.
    QPoint pointOnAControl() {
        QList<QWidget*> shown = driver_.window.findChildren<QWidget*>();
        shown.removeIf([this](const QWidget* widget) {
            return widget->window() != &driver_.window || widget->visibleRegion().isEmpty();
        });
        const QWidget& widget = *anyOf(shown);
        return widget.mapTo(&driver_.window, pointIn(widget));
    }

    QPoint pointOnTheCanvas() {
        const ui::CanvasView& view = driver_.window.canvas();
        const auto items = driver_.window.canvas().canvas().nodesIn(view.visibleArea());
        const std::int64_t part = random_.integer(0, 3);
        if (items.empty() || part == 0)
            return driver_.onCanvas(0, 0) + pointIn(*view.viewport());
        const Node node = driver_.document().graph().node(anyOf(items)->id());
        if (part == 1 && node.inputCount() > 0)
            return driver_.inputOf(node.name);
        return part == 2 && node.outputCount() > 0 ? driver_.outputOf(node.name) : driver_.bodyOf(node.name);
    }

    Qt::KeyboardModifiers anyModifiers() {
        return anyOf(std::array{Qt::NoModifier, Qt::NoModifier, Qt::NoModifier, Qt::ShiftModifier,
                                Qt::ControlModifier, Qt::AltModifier});
    }

    QWindow* handle() const { return driver_.window.windowHandle(); }

    void clickAt(QPoint point) {
        if (random_.integer(0, 5) == 0)
            QTest::mouseDClick(handle(), Qt::LeftButton, {}, point);
        else
            QTest::mouseClick(handle(), random_.integer(0, 7) == 0 ? Qt::RightButton : Qt::LeftButton,
                              anyModifiers(), point);
    }

    void dragTo(QPoint from, QPoint to) {
        QTest::mousePress(handle(), Qt::LeftButton, anyModifiers(), from);
        QTest::mouseMove(handle(), (from + to) / 2);
        if (random_.integer(0, 5) == 0)
            random_.integer(0, 1) == 0 ? chooseACommand() : pressAKey();
        QTest::mouseMove(handle(), to);
        QTest::mouseRelease(handle(), Qt::LeftButton, {}, to);
    }

    void clickAControl() { clickAt(pointOnAControl()); }
    void clickTheCanvas() { clickAt(pointOnTheCanvas()); }

    void dragOnTheCanvas() {
        const QPoint from = pointOnTheCanvas();
        dragTo(from, pointOnTheCanvas());
    }

    void dragFromAControl() {
        const QPoint from = pointOnAControl();
        dragTo(from, pointOnTheCanvas());
    }

    void chooseACommand() {
        if (QAction* action = anyOf(driver_.commands()); action->isEnabled())
            action->trigger();
    }

    void pressAKey() {
        constexpr std::array keys{Qt::Key_Return, Qt::Key_Escape, Qt::Key_Tab,  Qt::Key_Delete,
                                  Qt::Key_Space,  Qt::Key_Up,     Qt::Key_Down, Qt::Key_Left,
                                  Qt::Key_Right,  Qt::Key_End,    Qt::Key_Z};
        const Qt::Key key = anyOf(keys);
        QTest::keyClick(handle(), key, anyModifiers());
    }

    void typeAValue() {
        driver_.type(anyOf(
            std::array{"0", "1", "3", "-2", "17", "2,2", "0.5", "1e30", "nan", "N", "<b>", "conv", "[]"}));
        QTest::keyClick(handle(), Qt::Key_Return);
    }

    void turnTheWheel() {
        const QPoint point = random_.integer(0, 1) == 0 ? pointOnAControl() : pointOnTheCanvas();
        const QPoint turn(0, anyOf(std::array{-240, -120, 120, 240}));
        QTest::wheelEvent(handle(), point, turn, {}, anyModifiers());
    }

    void useUp(QWidget& popup) {
        if (random_.integer(0, 3) == 0)
            popup.close();
        else
            QTest::mouseClick(popup.windowHandle(), Qt::LeftButton, {}, pointIn(popup));
    }

    /// A dialog or a menu may hold an action up in an event loop of its own.
    void unblock() {
        constexpr int patienceMs = 300;
        QWidget* dialog = QApplication::activeModalWidget();
        if (const auto* question = qobject_cast<QMessageBox*>(dialog);
            question && !question->buttons().isEmpty())
            QMetaObject::invokeMethod(anyOf(question->buttons()), &QAbstractButton::click,
                                      Qt::QueuedConnection);
        else if (dialog)
            dialog->close();
        else if (QWidget* popup = QApplication::activePopupWidget();
                 popup && sinceAction_.hasExpired(patienceMs))
            popup->close();
    }

    WindowDriver& driver_;
    Random random_;
    QTimer dialogTimer_;
    QElapsedTimer sinceAction_;
};

} // namespace

class MonkeyTest : public QObject {
    Q_OBJECT

private slots:
    void theWindowOutlastsRandomUse() {
        constexpr int actionsOnOneModel = 150;
        const int actions = std::max(qEnvironmentVariableIntValue("MONKEY_ACTIONS"), 2 * actionsOnOneModel);
        WindowDriver driver;
        Monkey monkey(driver, qEnvironmentVariableIntValue("MONKEY_SEED"));
        int edits = 0;
        int updates = 0;
        const QObject counter;
        connect(&driver.document(), &ui::Document::changed, &counter, [&] { ++edits; });
        connect(&driver.window.live().store(), &ui::ResultStore::captured, &counter, [&] { ++updates; });
        for (int action = 0; action < actions; ++action) {
            if (action % actionsOnOneModel == 0)
                monkey.openAnExample();
            monkey.act();
            QTest::qWait(2);
            verify(driver.document().graph());
        }
        qInfo("%d actions made %d changes and %d captures", actions, edits, updates);
        QCOMPARE_GT(edits, actions / 100);

        driver.show(Sketch().input("x", "4").add("relu", "Relu", "x").output("relu"));
        driver.window.live().setBreakpoints({});
        driver.window.live().setRunning(true);
        QTRY_COMPARE_GT_WITH_TIMEOUT(driver.results().profile.latency.count, 0, 60'000);
    }
};

TY_SUITE("monkey", MonkeyTest);

} // namespace ty::test

#include "monkey_test.moc"

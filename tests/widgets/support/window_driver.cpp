#include "tests/widgets/support/window_driver.h"

#include "engine/analysis/dump.h"
#include "engine/core/text.h"
#include "engine/layout/layered_layout.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QDockWidget>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMenuBar>
#include <QMimeData>
#include <QPushButton>
#include <QScrollArea>
#include <QTabBar>
#include <QTableView>
#include <QTest>
#include <QToolButton>

namespace ty::test {
namespace {

constexpr int betweenEventsMs = 1;

QAction* entryOf(const QMenu& menu, const QString& text) {
    const QList<QAction*> actions = menu.actions();
    const auto found =
        std::ranges::find(actions, text, [](const QAction* action) { return action->text().remove('&'); });
    return found == actions.end() ? nullptr : *found;
}

void clickInOpenMenu(const QString& text) {
    QMenu* menu = nullptr;
    const auto isOffered = [&] {
        menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
        return menu && entryOf(*menu, text);
    };
    if (!QTest::qWaitFor(isOffered))
        throw std::logic_error("no open menu offers " + text.toStdString());
    QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(entryOf(*menu, text)).center());
}

} // namespace

WindowDriver::WindowDriver(const QString& workerProgram) : window(workerProgram) {
    window.resize(1600, 1000);
    window.show();
    // So that a test need not change the workspace to reach a panel.
    for (const app::Workspace workspace :
         {app::Workspace::Optimise, app::Workspace::Train, app::Workspace::Profile, app::Workspace::Design}) {
        window.workspaces().enter(workspace);
        const QStringList names{"Layers", "Inspector", "Profile", "Tensor"};
        for (const QString& name : names.first(workspace <= app::Workspace::Profile ? 4 : 2))
            window.findChild<QDockWidget*>(name)->show();
    }
    activate();
    for (const QTableView* table : window.findChildren<QTableView*>())
        new QAbstractItemModelTester(table->model(), &window);
}

void WindowDriver::activate() {
    if (window.isActiveWindow())
        return;
    window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&window));
}

void WindowDriver::show(const Sketch& sketch) {
    Model model{sketch.graph};
    placeUnplaced(model);
    document().replace(model);
}

NodeId WindowDriver::id(const std::string& name) {
    const Node* found = document().graph().findNode(name);
    if (!found)
        throw std::logic_error("there is no node named " + name);
    return found->id;
}

std::string WindowDriver::sourcesOf(const std::string& name) {
    return join(node(name).inputs, ", ", [this](const Source& source) {
        const auto* value = std::get_if<Value>(&source);
        return value ? describe(document().graph(), *value) : "_";
    });
}

QPoint WindowDriver::onCanvas(int x, int y) const {
    return window.canvas().viewport()->mapTo(&window, QPoint(x, y));
}

QPoint WindowDriver::fromScene(QPointF point) const {
    return onCanvas(0, 0) + window.canvas().mapFromScene(point);
}

QPoint WindowDriver::bodyOf(const std::string& name) {
    return fromScene(window.canvas().canvas().nodeItem(id(name)).body().center());
}

QPoint WindowDriver::inputOf(const std::string& name, int port) {
    return fromScene(window.canvas().canvas().nodeItem(id(name)).portPosition(true, port));
}

QPoint WindowDriver::outputOf(const std::string& name, int port) {
    return fromScene(window.canvas().canvas().nodeItem(id(name)).portPosition(false, port));
}

QPoint WindowDriver::middleOfWireTo(const std::string& name, int port) {
    return fromScene(
        window.canvas().canvas().wireItem(InputRef{id(name), port}).route().path.pointAtPercent(0.5));
}

QPoint WindowDriver::centreOf(const QWidget& widget, std::optional<QRect> part) const {
    return widget.mapTo(&window, part.value_or(widget.rect()).center());
}

void WindowDriver::click(QPoint point, Qt::KeyboardModifiers modifiers) {
    activate();
    QTest::mouseClick(window.windowHandle(), Qt::LeftButton, modifiers, point, betweenEventsMs);
    QCoreApplication::processEvents(); // Layouts settle.
}

void WindowDriver::doubleClick(QPoint point) {
    activate();
    QTest::mouseDClick(window.windowHandle(), Qt::LeftButton, {}, point, betweenEventsMs);
    QCoreApplication::processEvents();
}

void WindowDriver::pressAndMove(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers) {
    activate();
    QTest::mousePress(window.windowHandle(), Qt::LeftButton, modifiers, from, betweenEventsMs);
    QTest::mouseMove(window.windowHandle(), (from + to) / 2, betweenEventsMs);
    QTest::mouseMove(window.windowHandle(), to, betweenEventsMs);
}

void WindowDriver::release(QPoint point) {
    QTest::mouseRelease(window.windowHandle(), Qt::LeftButton, {}, point, betweenEventsMs);
}

void WindowDriver::drag(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers) {
    pressAndMove(from, to, modifiers);
    release(to);
}

void WindowDriver::press(QKeyCombination keys) {
    activate();
    QTest::keyClick(window.windowHandle(), keys.key(), keys.keyboardModifiers());
}

void WindowDriver::type(const QString& text) {
    for (const QChar letter : text)
        QTest::keyClick(window.windowHandle(), letter.toLatin1());
}

void WindowDriver::chooseFromQuickList(const QString& search) {
    auto& field = find<QLineEdit>("quickSearch");
    QTest::keyClicks(&field, search);
    QTest::keyClick(&field, Qt::Key_Return);
    QCoreApplication::processEvents();
    QCoreApplication::processEvents(); // The choice is taken once the list has closed, and layouts follow.
}

QStringList WindowDriver::quickChoices() const {
    const auto& list = find<QListWidget>("quickChoices");
    QStringList titles;
    for (int row = 0; row < list.count(); ++row)
        titles << list.item(row)->text();
    return titles;
}

void WindowDriver::dragFromPalette(const QString& search, QPoint to) {
    click(centreOf(find<QLineEdit>("search")));
    press(Qt::CTRL | Qt::Key_A);
    type(search);
    const auto& list = find<QListWidget>("palette");
    drag(centreOf(*list.viewport(), list.visualItemRect(list.item(0))), to);
}

void WindowDriver::wire(const std::string& from, int fromPort, const std::string& to, int toPort) {
    drag(outputOf(from, fromPort), inputOf(to, toPort));
}

void WindowDriver::setField(const std::string& name, const QString& field, const QString& text) {
    click(bodyOf(name));
    auto& edit = find<QLineEdit>(field);
    find<QScrollArea>().ensureWidgetVisible(&edit);
    typeOver(edit, text);
}

void WindowDriver::typeOver(const QLineEdit& field, const QString& text) {
    click(centreOf(field));
    press(Qt::CTRL | Qt::Key_A);
    press(Qt::Key_Delete);
    type(text);
    press(Qt::Key_Return);
}

void WindowDriver::dropFiles(const std::vector<Path>& paths, QPoint point) {
    QList<QUrl> urls;
    for (const Path& path : paths)
        urls << QUrl::fromLocalFile(path.c_str());
    QMimeData data;
    data.setUrls(urls);
    QT_WARNING_PUSH
    QT_WARNING_DISABLE_DEPRECATED // Its replacement is newer than Qt 6.8.
        QDragEnterEvent enter(point, Qt::CopyAction, &data, Qt::LeftButton, {});
    QT_WARNING_POP
    QDropEvent drop(QPointF(point), Qt::CopyAction, &data, Qt::LeftButton, {});
    QCoreApplication::sendEvent(window.windowHandle(), &enter);
    QCoreApplication::sendEvent(window.windowHandle(), &drop);
}

std::string WindowDriver::labelText(const QString& objectName) const {
    return find<QLabel>(objectName).text().toStdString();
}

void WindowDriver::chooseFromMenuBar(const QString& text) {
    const QMenuBar& bar = *window.menuBar();
    const QStringList entries = text.split(" ▸ ");
    for (QAction* title : bar.actions()) {
        if (entryOf(*title->menu(), entries[0]))
            click(centreOf(bar, bar.actionGeometry(title)));
    }
    std::ranges::for_each(entries, clickInOpenMenu);
}

void WindowDriver::chooseFromContextMenu(QPoint point, const QString& text) {
    activate();
    QTest::mouseClick(window.windowHandle(), Qt::RightButton, {}, point, betweenEventsMs);
    clickInOpenMenu(text);
}

void WindowDriver::clickTab(const QString& title) {
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest); // The tab may be new.
    for (const QTabBar* bar : window.findChildren<QTabBar*>()) {
        for (int tab = 0; tab < bar->count(); ++tab) {
            if (bar->isVisible() && bar->tabText(tab).startsWith(title))
                click(centreOf(*bar, bar->tabRect(tab)));
        }
    }
}

QList<QAction*> WindowDriver::commands() const {
    QList<QAction*> found = window.menuBar()->actions();
    for (qsizetype at = 0; at < found.size(); ++at) {
        if (const QMenu* menu = found[at]->menu(); menu && found[at]->isEnabled())
            found << menu->actions();
    }
    found.removeIf([](const QAction* action) { return action->isSeparator() || action->menu(); });
    return found;
}

void WindowDriver::expectOneUndoStepFrom(const Model& original) {
    const Model edited = document().model();
    QCOMPARE(document().history().count(), 1);
    window.canvas().setFocus();
    document().select({});
    press(Qt::CTRL | Qt::Key_Z);
    QVERIFY(document().model() == original);
    press(Qt::CTRL | Qt::SHIFT | Qt::Key_Z);
    QVERIFY(document().model() == edited);
}

std::string WindowDriver::notice() const {
    const auto* label = window.findChild<QLabel*>("notice");
    return label->isVisible() ? label->text().toStdString() : "";
}

std::string WindowDriver::shownText() {
    const auto* table = window.findChild<QTableView*>("values");
    const QAbstractItemModel& model = *table->model();
    QStringList cells;
    for (int cell = 0; table->isVisible() && cell < model.rowCount() * model.columnCount(); ++cell)
        cells << model.index(cell / model.columnCount(), cell % model.columnCount()).data().toString();
    return cells.join(' ').toStdString();
}

std::vector<double> WindowDriver::shownValues() {
    if (std::ranges::none_of(window.findChildren<QTableView*>("values"), &QWidget::isVisible))
        return {}; // A hint stands in its place.
    const QAbstractItemModel& model = *find<QTableView>("values").model();
    std::vector<double> values(static_cast<std::size_t>(model.rowCount()) * model.columnCount());
    for (int cell = 0; cell < std::ssize(values); ++cell) {
        const QVariant shown = model.index(cell / model.columnCount(), cell % model.columnCount()).data();
        if (!shown.isValid())
            return {};
        values[cell] = shown.toDouble();
    }
    return values;
}

void WindowDriver::whenShown(const std::function<bool(QWidget*)>& handle) {
    auto* poll = new QTimer(&window);
    poll->callOnTimeout([poll, handle] {
        if (QWidget* dialog = QApplication::activeModalWidget(); dialog && handle(dialog)) {
            poll->stop();
            poll->deleteLater();
        }
    });
    poll->start(10);
}

bool WindowDriver::isOffering() const {
    return std::ranges::any_of(window.findChildren<QLabel*>("offer"), &QWidget::isVisible);
}

void WindowDriver::answerOffer(const QString& text) {
    QCoreApplication::processEvents();
    click(centreOf(find<QToolButton>(text)));
}

void WindowDriver::willAnswer(QMessageBox::StandardButton button) {
    whenShown([this, button](QWidget* dialog) {
        auto* box = qobject_cast<QMessageBox*>(dialog);
        if (!box || !box->button(button))
            return false;
        lastMessage = box->text().toStdString();
        QTest::mouseClick(box->button(button), Qt::LeftButton);
        return true;
    });
}

void WindowDriver::willChooseFile(const Path& path) {
    whenShown([path](QWidget* dialog) {
        auto* name =
            qobject_cast<QFileDialog*>(dialog) ? dialog->findChild<QLineEdit*>("fileNameEdit") : nullptr;
        if (!name)
            return false;
        name->setText(path.c_str());
        QTest::keyClick(name, Qt::Key_Return);
        return true;
    });
}

} // namespace ty::test

#pragma once

#include "app/window/main_window.h"
#include "tests/support/sketch.h"
#include "widgets/canvas/canvas_view.h"

#include <QMessageBox>

class QLineEdit;

namespace ty::test {

/// The real window with a real worker, worked as a person would. Events enter at the window, so Qt routes
/// them as it would the pointer's and the keyboard's. Points are in the window's coordinates.
class WindowDriver {
public:
    explicit WindowDriver(const QString& workerProgram = TENSORYARD_PROGRAM);

    /// Replaces the document with this graph, laid out.
    void show(const Sketch& sketch);

    ui::Document& document() { return window.document(); }
    const ui::LiveResults& results() { return window.live().store().live(); }
    Capture capture() { return results().capture.value_or(Capture()); }
    NodeId id(const std::string& name);
    const Node& node(const std::string& name) { return document().graph().node(id(name)); }
    const ui::NodeFace& face(const std::string& name) {
        return window.canvas().canvas().nodeItem(id(name)).face();
    }

    /// What feeds each input port, as "a, _, b:1".
    std::string sourcesOf(const std::string& name);

    QPoint onCanvas(int x, int y) const;
    QPoint bodyOf(const std::string& name);
    QPoint inputOf(const std::string& name, int port = 0);
    QPoint outputOf(const std::string& name, int port = 0);
    QPoint middleOfWireTo(const std::string& name, int port = 0);
    QPoint centreOf(const QWidget& widget, std::optional<QRect> part = {}) const;

    void click(QPoint point, Qt::KeyboardModifiers modifiers = {});
    void doubleClick(QPoint point);
    void pressAndMove(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers = {});
    void release(QPoint point);
    void drag(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers = {});
    void press(QKeyCombination keys);
    void type(const QString& text);

    /// In the list that has popped up, types and presses Enter.
    void chooseFromQuickList(const QString& search);
    QStringList quickChoices() const;

    /// Searches for it, and drags the first hit.
    void dragFromPalette(const QString& search, QPoint to);
    void wire(const std::string& from, int fromPort, const std::string& to, int toPort);

    /// Selects the node, types over one field of the inspector, and presses Enter.
    void setField(const std::string& name, const QString& field, const QString& text);
    void typeOver(const QLineEdit& field, const QString& text);
    void dropFiles(const std::vector<Path>& paths, QPoint point);
    void chooseFromMenuBar(const QString& text);
    void chooseFromContextMenu(QPoint point, const QString& text);
    void clickTab(const QString& title);

    /// Every entry of the menu bar's menus, and of those within.
    QList<QAction*> commands() const;

    /// Undoes and redoes by the keys, and compares the models on the way.
    void expectOneUndoStepFrom(const Model& original);

    /// The visible one.
    template <class Widget>
    Widget& find(const QString& objectName = {}) const {
        for (Widget* widget : window.findChildren<Widget*>(objectName)) {
            if (widget->isVisible())
                return *widget;
        }
        throw std::logic_error("nothing visible is named " + objectName.toStdString());
    }

    std::string labelText(const QString& objectName) const;

    /// The line over the canvas.
    std::string notice() const;

    /// The cells of the Values tab, in order. None until all have arrived.
    std::vector<double> shownValues();
    std::string shownText();

    /// Each of these waits for the next such dialog, even while another call is blocked in it.
    void willAnswer(QMessageBox::StandardButton button);

    /// These are for the bars above the canvas.
    bool isOffering() const;
    void answerOffer(const QString& text);
    void willChooseFile(const Path& path);
    void whenShown(const std::function<bool(QWidget*)>& handle);

    /// The text of the last message box that was answered.
    std::string lastMessage;
    app::MainWindow window;

private:
    QPoint fromScene(QPointF point) const;
    void activate();
};

} // namespace ty::test

#include "app/menus/shortcut_sheet.h"

#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QDialog>
#include <QMainWindow>
#include <QMenuBar>
#include <QScreen>
#include <QTextBrowser>

namespace ty::app {
namespace {

using SheetRows = std::vector<std::pair<QString, QString>>;

QString sheetSection(const QString& title, const SheetRows& rows) {
    QString html = QString("<tr><td colspan=2><br><b>%1</b></td></tr>").arg(title);
    for (const auto& [what, how] : rows)
        html += QString("<tr><td style='color: %1'>%2&nbsp;&nbsp;</td><td>%3</td></tr>")
                    .arg(ui::theme().mutedText.name(), what.toHtmlEscaped(), how.toHtmlEscaped());
    return html;
}

QString gestureSections() {
    return sheetSection("Mouse", {{"Add a node", "Double-click, or drag it from Layers"},
                                  {"Wire", "Drag from a port to a port or node"},
                                  {"Add and wire", "Let a new wire go on empty canvas"},
                                  {"Insert", "Drop a node on a wire"},
                                  {"Rewire", "Drag a wire's end off its input"},
                                  {"Reroute", "Drag a wire's middle"},
                                  {"Cut wires", "Ctrl and a right drag across them"},
                                  {"Gate", "Drop a wire on the square at a node's top left"},
                                  {"Select", "Click; Shift-click adds; Shift-drag takes a box"},
                                  {"Go inside", "Double-click a module or loop"},
                                  {"Give data", "Drop a file or folder on an Input"},
                                  {"Pan", "Drag empty canvas, or Shift and the wheel"},
                                  {"Zoom", "Turn the wheel, or pinch"}}) +
           sheetSection("Keys on the canvas",
                        {{"Add a node", "Tab, after the selected node or in the selected wire"},
                         {"Select", "Arrows; Shift adds"},
                         {"Move", "Ctrl and the arrows"},
                         {"Edit settings", "Enter; Enter or Esc comes back"},
                         {"Cancel, go out", "Esc"},
                         {"Leave the canvas", "Shift+Tab"}});
}

void addShortcutsOf(const QMenu& menu, SheetRows& rows) {
    for (const QAction* action : menu.actions()) {
        if (action->menu())
            addShortcutsOf(*action->menu(), rows);
        else if (!action->shortcut().isEmpty())
            rows.emplace_back(action->text().remove('&').remove(u'…'),
                              action->shortcut().toString(QKeySequence::NativeText));
    }
}

QString menuSections(const QMenuBar& bar, qsizetype first, qsizetype count) {
    QString html;
    for (const QAction* title : bar.actions().mid(first, count)) {
        SheetRows rows;
        addShortcutsOf(*title->menu(), rows);
        html += rows.empty() ? "" : sheetSection(title->text().remove('&'), rows);
    }
    return html;
}

} // namespace

void showShortcutSheet(QMainWindow& window) {
    auto* dialog = new QDialog(&window);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Mouse and keys");
    auto* sheet = new QTextBrowser;
    sheet->setObjectName("shortcuts");
    sheet->setFont(ui::uiFont(13));
    QString columns;
    for (const QString& column :
         {gestureSections(), menuSections(*window.menuBar(), 0, 2), menuSections(*window.menuBar(), 2, -1)})
        columns += "<td><table cellspacing=3>" + column + "</table></td>";
    sheet->setHtml("<table cellspacing=12><tr>" + columns + "</tr></table>");
    auto* column = new QVBoxLayout(dialog);
    column->setContentsMargins({});
    column->addWidget(sheet);
    dialog->resize(QSize(1120, 680).boundedTo(window.screen()->availableSize()));
    dialog->show();
}

} // namespace ty::app

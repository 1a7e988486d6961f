#include "app/commands/command_line.h"
#include "app/window/main_window.h"
#include "app/window/render.h"

#include <QApplication>
#include <QFileInfo>
#include <QIcon>

namespace {

/// Without one, Qt aborts with a page about plug-ins.
void requireDisplay() {
#ifdef Q_OS_LINUX
    if (std::ranges::all_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"},
                            qEnvironmentVariableIsEmpty))
        ty::fail("the window needs a display, and there is none; tensoryard --help lists the commands that "
                 "do not");
#endif
}

int openWindow(char** argv, const std::optional<ty::Path>& model, const ty::RunSettings& settings) {
    requireDisplay();
    int argumentsForQt = 1;
    const QApplication application(argumentsForQt, argv);
    QApplication::setOrganizationName("Tensoryard");
    QApplication::setApplicationName("Tensoryard");
    QApplication::setDesktopFileName("tensoryard");
    QApplication::setWindowIcon(QIcon(":/icons/tensoryard.png"));

    ty::app::MainWindow window(QApplication::applicationFilePath());
    window.live().setSettings({.run = settings});
    window.show();
    if (model)
        window.files().open(QFileInfo(*model).filePath());
    else
        window.begin();
    window.recovery().offerAbandoned();
    return QApplication::exec();
}

} // namespace

int main(int argc, char** argv) {
    return ty::app::runCommandLine(argc, argv, {std::bind_front(openWindow, argv), ty::app::render});
}

#include "app/commands/command_line.h"
#include "app/window/main_window.h"
#include "app/window/render.h"

#include <QApplication>
#include <QFileInfo>
#include <QIcon>

#include <iostream>
#include <unistd.h>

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

int openWindow(char** argv, const ty::app::WindowArguments& arguments) {
    requireDisplay();
    int argumentsForQt = 1;
    const QApplication application(argumentsForQt, argv);
    QApplication::setOrganizationName("Tensoryard");
    QApplication::setApplicationName("Tensoryard");
    QApplication::setDesktopFileName("tensoryard");
    QApplication::setWindowIcon(QIcon(":/icons/tensoryard.png"));

    ty::app::MainWindow window(QApplication::applicationFilePath());
    window.live().setSettings({.run = arguments.settings});
    window.show();
    if (arguments.followsInput)
        std::cout << QFile::encodeName(window.follow(STDIN_FILENO)).toPercentEncoding().toStdString() << '\n'
                  << std::flush;
    else if (!arguments.model.empty())
        window.files().open(QFileInfo(arguments.model).filePath());
    else
        window.begin();
    window.recovery().offerAbandoned();
    return QApplication::exec();
}

} // namespace

int main(int argc, char** argv) {
    return ty::app::runCommandLine(argc, argv, {std::bind_front(openWindow, argv), ty::app::render});
}

// The program as TENSORYARD_GUI=OFF builds it, without Qt.

#include "app/commands/command_line.h"

int main(int argc, char** argv) {
    const auto refuse = [](const auto&... /*arguments*/) -> int {
        ty::fail("this build has no window and cannot draw; tensoryard --help lists the other commands");
    };
    return ty::app::runCommandLine(argc, argv, {refuse, refuse});
}

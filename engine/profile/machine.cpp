#include "engine/profile/machine.h"

#include "engine/backends/cpu/device.h"
#include "engine/core/text.h"

#include <fstream>

namespace ty {
namespace {

std::string cpuName() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
        if (line.starts_with("model name"))
            return std::string(trimmed(std::string_view(line).substr(line.find(':') + 1)));
    }
    return "unknown";
}

} // namespace

Machine describeMachine() { return {cpuName(), cpu::instructionSet(), cpu::oneDnnVersion()}; }

} // namespace ty

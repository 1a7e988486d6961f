#include "engine/core/os/loaded_module.h"

#include <dlfcn.h>
#include <fstream>
#include <sstream>

namespace ty {
namespace {

/// Empty if no file is mapped there, or /proc is not mounted.
Path fileMappedAt(const void* address) {
    const auto wanted = reinterpret_cast<std::uintptr_t>(address);
    std::ifstream mappings("/proc/self/maps");
    for (std::string line; std::getline(mappings, line);) {
        // A line starts with START-END and ends with the path, which has the line's first slash.
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        char dash = 0;
        std::istringstream(line) >> std::hex >> start >> dash >> end;
        if (const std::size_t slash = line.find('/'); start <= wanted && wanted < end)
            return slash == std::string::npos ? Path() : Path(line.substr(slash));
    }
    return {};
}

} // namespace

Path loadedModulePath() {
    // The kernel is asked first, because the loader's name may be relative to an earlier working folder.
    const char* const inModule = "a constant of this module";
    if (Path mapped = fileMappedAt(inModule); !mapped.empty())
        return mapped;
    Dl_info loaded{};
    return ::dladdr(inModule, &loaded) != 0 ? realPath(loaded.dli_fname) : Path();
}

} // namespace ty

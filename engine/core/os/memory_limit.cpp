#include "engine/core/os/memory_limit.h"

#include "engine/core/error.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/text.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <sys/resource.h>
#include <unistd.h>

namespace ty {
namespace {

std::atomic<std::int64_t> heldBytes;

/// The lowest memory limit of this process's control group, such as a container's, and the groups above it.
std::uint64_t controlGroupBytes() {
    std::uint64_t least = UINT64_MAX;
    for (const std::filesystem::path& folder : controlGroupFolders("memory")) {
        for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
            if (std::uint64_t bytes = 0; std::ifstream(folder / file) >> bytes)
                least = std::min(least, bytes);
        }
    }
    return least;
}

std::uint64_t usableBytes() {
    static const std::uint64_t ofMachine =
        std::min<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE), controlGroupBytes());
    std::uint64_t least = ofMachine;
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS}) {
        if (rlimit limit{}; ::getrlimit(resource, &limit) == 0)
            least = std::min<std::uint64_t>(least, limit.rlim_cur);
    }
    return least;
}

} // namespace

void requireMemory(std::uint64_t bytes, std::string_view purpose) {
    constexpr std::uint64_t smallestCheckedBytes = 1 << 20;
    if (bytes < smallestCheckedBytes)
        return;
    const std::uint64_t usable = usableBytes();
    const std::uint64_t left = usable - std::min<std::uint64_t>(usable, heldBytes);
    const auto inBytes = [](std::uint64_t count) { return formatQuantity(static_cast<double>(count), "B"); };
    if (bytes > left)
        fail("{} needs {} of memory, and {} is left of the {} that this process may use", purpose,
             inBytes(bytes), inBytes(left), inBytes(usable));
}

void countHeldBytes(std::int64_t bytes) { heldBytes.fetch_add(bytes, std::memory_order_relaxed); }

} // namespace ty

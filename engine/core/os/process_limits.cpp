#include "engine/core/os/process_limits.h"

#include "engine/core/text.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <sched.h>

namespace ty {

std::vector<std::filesystem::path> controlGroupFolders(std::string_view controller) {
    std::vector<std::filesystem::path> folders;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        // A line is NUMBER:CONTROLLERS:PATH. In cgroup v2, CONTROLLERS is empty.
        const std::vector<std::string> fields = split(line, ':');
        if (fields.size() < 3 ||
            (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0))
            continue;
        std::filesystem::path folder = std::filesystem::path("/sys/fs/cgroup") / fields[1];
        for (const std::filesystem::path& name : std::filesystem::path(fields[2]))
            folders.push_back(folder /= name.relative_path());
    }
    return folders;
}

int cpuQuotaIn(const std::vector<std::filesystem::path>& groups) {
    std::int64_t least = 0;
    for (const std::filesystem::path& group : groups) {
        std::int64_t quota = 0;
        std::int64_t period = 0;
        if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
            std::ifstream(group / "cpu.cfs_quota_us") >> quota;
            std::ifstream(group / "cpu.cfs_period_us") >> period;
        }
        if (const std::int64_t cores = period > 0 ? (quota + period - 1) / period : 0;
            cores > 0 && (least == 0 || cores < least))
            least = cores;
    }
    return static_cast<int>(least);
}

int availableCores() {
    static const int quota = cpuQuotaIn(controlGroupFolders("cpu"));
    std::array<cpu_set_t, 8> allowed{}; // Linux refuses a mask that is too short for its processors.
    ::sched_getaffinity(0, sizeof allowed, allowed.data());
    const int cores = std::max(CPU_COUNT_S(sizeof allowed, allowed.data()), 1);
    return quota > 0 ? std::min(quota, cores) : cores;
}

int defaultThreads() {
    const char* stated = std::getenv("OMP_NUM_THREADS");
    const std::vector<std::string> levels = split(stated ? stated : "", ',');
    if (const int threads = levels.empty() ? 0 : parseNumber<int>(levels[0]).value_or(0); threads > 0)
        return std::min(threads, maxThreads);
    return availableCores();
}

} // namespace ty

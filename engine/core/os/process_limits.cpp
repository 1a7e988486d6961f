#include "engine/core/os/process_limits.h"

#include "engine/core/text.h"

#include <algorithm>
#include <fstream>
#include <omp.h>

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
    return quota > 0 ? std::min(quota, omp_get_num_procs()) : omp_get_num_procs();
}

int defaultThreads() {
    // omp_get_max_threads() does not give the default, because sessions change it.
    const char* stated = std::getenv("OMP_NUM_THREADS");
    const std::vector<std::string> levels = split(stated ? stated : "", ',');
    if (const int threads = levels.empty() ? 0 : parseNumber<int>(levels[0]).value_or(0); threads > 0)
        return std::min(threads, maxThreads);
    return availableCores();
}

} // namespace ty

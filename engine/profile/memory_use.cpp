#include "engine/profile/memory_use.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

/// The position of the innermost Loop around the step at `position`. A Loop's step comes after its body.
/// Outside any Loop, it returns the last position.
std::size_t endOfBodyAround(std::size_t position, const std::vector<std::size_t>& loops, const MemoryUse& use,
                            const Profile& profile) {
    const auto nameAt = [&](std::size_t at) { return profile.steps[use.steps[at]].info.nodeNames.front(); };
    const auto around =
        std::find_if(std::ranges::upper_bound(loops, position), loops.end(),
                     [&](std::size_t loop) { return nameAt(position).starts_with(nameAt(loop) + "/"); });
    return around == loops.end() ? use.steps.size() - 1 : *around;
}

std::vector<ResultLife> livesAlong(const MemoryUse& use, const Profile& profile) {
    std::vector<ResultLife> lives;
    std::vector<std::size_t> loops;
    std::ranges::copy_if(std::views::iota(std::size_t{0}, use.steps.size()), std::back_inserter(loops),
                         [&](std::size_t at) { return profile.steps[use.steps[at]].info.kind == "loop"; });
    std::map<StepSource, std::size_t> places;
    for (std::size_t position = 0; position < use.steps.size(); ++position) {
        const StepInfo& step = profile.steps[use.steps[position]].info;
        for (const StepSource& source : step.sources) {
            // A Merge also names the results of the branches that did not run.
            if (const auto place = places.find(source); place != places.end())
                lives[place->second].lastNeededAt = std::max(lives[place->second].lastNeededAt, position);
        }
        for (std::int64_t index = 0; index < std::ssize(step.results); ++index) {
            const StepResult& result = step.results[index];
            const StepSource source{use.steps[position], index};
            places[source] = lives.size();
            lives.push_back({source, result.bytes, position,
                             result.isKept ? endOfBodyAround(position, loops, use, profile) : position});
        }
    }
    return lives;
}

} // namespace

std::size_t MemoryUse::peak() const { return std::ranges::max_element(liveBytes) - liveBytes.begin(); }

std::vector<ResultLife> MemoryUse::aliveAt(std::size_t position) const {
    std::vector<ResultLife> alive;
    std::ranges::copy_if(lives, std::back_inserter(alive), [&](const ResultLife& life) {
        return life.writtenAt <= position && position <= life.lastNeededAt;
    });
    std::ranges::stable_sort(alive, std::greater(), &ResultLife::bytes);
    return alive;
}

MemoryUse memoryUseOf(const Profile& profile, const RunTrace& trace) {
    MemoryUse use;
    for (const StepTime& time : trace.steps) {
        if (time.step >= 0 && time.step < std::ssize(profile.steps))
            use.steps.push_back(time.step);
    }
    use.lives = livesAlong(use, profile);
    std::vector<std::int64_t> changes(use.steps.size() + 1);
    for (const ResultLife& life : use.lives) {
        changes[life.writtenAt] += life.bytes;
        changes[life.lastNeededAt + 1] -= life.bytes;
    }
    std::partial_sum(changes.begin(), changes.end() - 1, std::back_inserter(use.liveBytes));
    return use;
}

} // namespace ty

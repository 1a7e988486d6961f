#include "engine/runtime/step.h"

#include "engine/core/text.h"

#include <format>

namespace ty {

std::string_view StepInfo::phaseName() const {
    if (isUpdate())
        return "update";
    return isBackward() ? "backward" : "forward";
}

std::string StepInfo::title() const {
    std::string names = join(nodeNames, " + ");
    if (isReorder())
        return std::format("reorder {} for {}{}", layouts, names, isBackward() ? " backward" : "");
    if (kind == "gradient_norm")
        return std::format("{} backward: size of {}", names, gradientOf);
    // Only recordings from earlier releases have handover steps.
    if (kind == "statistics" || kind == "seed" || kind == "handover")
        return std::format("{} for {}", kind, names);
    return isBackward() ? std::format("{} {}: {}", names, phaseName(), gradientOf) : names;
}

std::string StepInfo::shortTitle() const {
    if (isReorder())
        return std::format("reorder for {}{}", isBackward() ? "∇ " : "", nodeNames.front());
    if (isBackward() && !isUpdate())
        return std::format("∇ {}: {}", nodeNames.front(), gradientOf);
    StepInfo shortened = *this;
    for (std::string& name : shortened.nodeNames | std::views::drop(1))
        name.erase(0, name.size() < 2 ? 0 : name.rfind('/', name.size() - 2) + 1);
    return shortened.title();
}

void RunTrace::clear() {
    steps.clear();
    branches.clear();
    loops.clear();
}

void RunTrace::append(const RunTrace& other) {
    steps.insert(steps.end(), other.steps.begin(), other.steps.end());
    branches.insert(branches.end(), other.branches.begin(), other.branches.end());
    loops.insert(loops.end(), other.loops.begin(), other.loops.end());
}

void RunTrace::addStep(StepTime time, std::size_t firstInner) {
    for (std::size_t inner = firstInner; inner < steps.size(); ++inner)
        time.durationNs -= steps[inner].durationNs;
    steps.push_back(time);
}

} // namespace ty

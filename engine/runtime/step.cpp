#include "engine/runtime/step.h"

#include "engine/core/text.h"

#include <format>

namespace ty {

std::string StepInfo::title() const {
    std::string names = join(nodeNames, " + ");
    return kind == "reorder" ? std::format("reorder {} for {}", layouts, names) : names;
}

std::string StepInfo::shortTitle() const {
    if (kind == "reorder")
        return "reorder for " + nodeNames.front();
    StepInfo shortened = *this;
    for (std::string& name : shortened.nodeNames | std::views::drop(1))
        name.erase(0, name.size() < 2 ? 0 : name.rfind('/', name.size() - 2) + 1);
    return shortened.title();
}

} // namespace ty

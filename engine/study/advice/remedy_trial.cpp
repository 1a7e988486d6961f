#include "engine/study/advice/remedy_trial.h"

#include "engine/study/comparison_text.h"

namespace ty {

Texts RemedyTrial::describe(const std::string& title) const {
    if (!comparison)
        return {std::format("“{}” is not offered, because it failed: {}", title, failure)};
    if (!upholdsRemedy())
        return {std::format("“{}” is not offered, because no gain was measured. {}", title,
                            describeLatencies(*comparison))};
    // A rewrite may change inner values on purpose, so only the outputs say what it does to the answers.
    const Comparison ofOutputs{.outputs = comparison->outputs, .notCompared = comparison->notCompared};
    Texts lines = describeValues(ofOutputs);
    lines.insert(lines.begin(), "Tried: " + describeLatencies(*comparison));
    return lines;
}

} // namespace ty

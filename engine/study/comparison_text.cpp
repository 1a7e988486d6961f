#include "engine/study/comparison_text.h"

namespace ty {

std::string formatError(double error) { return error == 0 ? "0" : std::format("{:.2g}", error); }

std::string describeAmounts(double before, double after, std::string_view unit) {
    if (before == after)
        return formatQuantity(after, unit) + " in both";
    return std::format("{} → {}{}", formatQuantity(before, unit), formatQuantity(after, unit),
                       before > 0 ? ", " + formatChange(after / before) : "");
}

std::string formatRelativeError(double error) { return std::format("{:.1f}%", 100 * error); }

std::string describeLatencies(const Comparison& comparison) {
    return std::format("{} → {}: {}", formatDuration(comparison.costs[0].latencyNs),
                       formatDuration(comparison.costs[1].latencyNs), comparison.time.describe());
}

std::string describeAccuracies(double before, double after) {
    return std::format("Accuracy goes from {:.2f}% to {:.2f}%.", 100 * before, 100 * after);
}

Texts describeAgreement(const Comparison& comparison) {
    Texts lines;
    for (const ValueComparison& output : comparison.outputs)
        std::ranges::move(output.agreement.describe(output.name), std::back_inserter(lines));
    return lines;
}

Texts describeValues(const Comparison& comparison) {
    Texts lines;
    for (const ValueComparison& output : comparison.outputs) {
        if (output.error == 0)
            lines.push_back(std::format("The output {} is identical.", output.name));
        else if (output.error)
            lines.push_back(
                std::format("The output {} has an error of {}{}.", output.name, formatError(*output.error),
                            output.cosine ? std::format(", and a cosine of {:.6f}", *output.cosine) : ""));
    }
    if (const std::optional<ValueComparison>& first = comparison.firstDivergence)
        lines.push_back(
            std::format("The first value to diverge is {}{}: {}.", first->name,
                        first->name == first->node ? "" : ", of " + first->node,
                        first->error ? "its error is " + formatError(*first->error) : first->whyNot));
    else if (comparison.comparedValues > 0)
        lines.push_back(
            std::format("No inner value diverges, of {} compared.", formatCount(comparison.comparedValues)));
    lines.insert(lines.end(), comparison.notCompared.begin(), comparison.notCompared.end());
    return lines;
}

} // namespace ty

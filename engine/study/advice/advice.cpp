#include "engine/study/advice/advice.h"

#include "engine/study/advice/rules.h"

#include <algorithm>

namespace ty {
namespace {

struct ReachRow {
    std::string_view name;
    std::string_view sentence;
};

const ReachRow& rowOf(RemedyReach reach) {
    static constexpr auto rows = std::to_array<ReachRow>({
        {"settings", "It changes only this engine's settings, not the exported model."},
        {"model", "It changes the exported model, and needs no retraining."},
        {"inference", "It changes the exported model, which gives the same answers but trains differently."},
        {"interface", "It changes the exported model, and the order of axes that its callers get."},
        {"answers", "It changes the exported model, and can change its answers."},
        {"retraining", "It changes the exported model and its answers. The remaining weights are kept, and "
                       "fine-tuning can make up for the loss."},
    });
    return rows.at(static_cast<std::size_t>(reach));
}

} // namespace

std::string Remedy::describe() const { return std::format("Remedy: {}. {}", title, rowOf(reach).sentence); }

std::string Advice::describeAction(const std::optional<RemedyTrial>& trial) const {
    return remedy && offersRemedy(trial) ? remedy->describe() : "What you can do: " + suggestion;
}

std::string_view nameOf(RemedyReach reach) { return rowOf(reach).name; }

std::vector<Advice> adviseOn(const Graph& graph, const RunSettings& settings, const Profile& profile) {
    using namespace advising;
    Findings findings(graph, settings, profile);
    for (const auto rule :
         {findWhatIsSwitchedOff, findSlowKernels, findReorders, findWastedLanes, findBlockedFusions,
          findMemoryBoundChains, findTinySteps, findDenormals, findInt8Candidates})
        rule(findings);
    return std::move(findings).ranked();
}

} // namespace ty

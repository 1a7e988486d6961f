#include "engine/quantise/calibration_data.h"

#include "engine/data/inputs/preprocessing.h"
#include "engine/data/model_needs.h"

namespace ty {
namespace {

std::vector<NamedInputs> evenlyDrawn(const SampleRuns& runs, std::size_t most) {
    std::vector<NamedInputs> drawn;
    for (std::size_t at = 0, all = runs.size(), count = std::min(most, all); at < count; ++at)
        drawn.push_back(runs.at(at * all / count).inputs);
    return drawn;
}

} // namespace

std::vector<NamedInputs> calibrationRunsOf(DataPart part, const Graph& graph, std::size_t most) {
    // Without shuffling, evenly spaced samples could all be of one class if the data cycles through the
    // classes.
    part.samples = shuffled(part.samples, "calibration");
    return evenlyDrawn(runsOf(std::move(part), dataInputsOf(graph)), most);
}

std::vector<NamedInputs> calibrationRunsOf(const Graph& graph, std::size_t most) {
    for (const Node& input : dataInputsOf(graph)) {
        if (!input.attributes.contains("samples"))
            fail("{} holds no samples, and ranges found on seeded data would not suit real data; choose data "
                 "to "
                 "calibrate on",
                 input.name);
        if (ops::holdsPictureFiles(input))
            requireStatedPreprocessing(graph, input);
    }
    return evenlyDrawn(runsOf(graph, {}), most);
}

} // namespace ty

#include "engine/worker/sample_cards.h"

#include "engine/data/inputs/pixels.h"
#include "engine/formats/json.h"

#include <cmath>

namespace ty {

std::string nameOfLabel(double label, const Texts& classes) {
    const bool isNamed =
        label >= 0 && label < static_cast<double>(classes.size()) && label == std::floor(label);
    return isNamed ? classes[static_cast<std::size_t>(label)] : std::format("{:.6g}", label);
}

SampleCard cardOf(const BatchMaker& batches, std::int64_t sample, const Node& input, const Texts& classes) {
    constexpr std::size_t mostTextBytes = 240;
    const Column& column = batches.part().inputs[0];
    const Batch batch = batches.make({&sample, 1});
    SampleCard card{sample, column.placeOf(sample)};
    if (batch.labels && batch.labels->size() == 1)
        card.label = nameOfLabel(batch.labels->at(0), classes);
    if (column.textOf)
        card.text = validUtf8(column.textOf(sample).substr(0, mostTextBytes));
    else if (const std::optional<ops::PictureAxes> axes = batches.pictureAxes(0))
        card.picture = thumbnailOf(batch.inputs.at(interfaceName(input)), *axes);
    return card;
}

} // namespace ty

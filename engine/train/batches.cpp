#include "engine/train/batches.h"

#include "engine/core/error.h"
#include "engine/core/random.h"
#include "engine/ops/interface.h"
#include "engine/session/pixels.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// A sample's sizes under these dimensions. Axes of 1 may come and go, and either side may be flat.
std::optional<Extents> sizesUnder(std::span<const Dim> dims, Extents sample) {
    if (ops::fitsShape(sample, dims))
        return sample;
    std::erase(sample, 1);
    Extents sizes;
    std::size_t used = 0;
    for (const Dim& dim : dims)
        sizes.push_back(dim == Dim(1) || used >= sample.size() ? 1 : sample[used++]);
    if (used == sample.size() && ops::fitsShape(sizes, dims))
        return sizes;
    const Shape shape(dims.begin(), dims.end());
    const bool isFlat = sample.size() == 1 || shape.size() == 1;
    return isFlat && isConcrete(shape) && elementCount(toExtents(shape)) == elementCount(sample)
               ? std::optional(toExtents(shape))
               : std::nullopt;
}

Tensor withChannelsFirst(const Tensor& batch, const Extents& extents) {
    const std::int64_t channels = extents[1];
    const std::int64_t pixels = extents[2] * extents[3];
    const std::size_t size = bytesOf(batch.element());
    return {batch.element(), extents, [&](std::byte* data) {
                for (std::int64_t plane = 0; plane < extents[0] * channels; ++plane) {
                    const std::int64_t first = plane / channels * channels * pixels + plane % channels;
                    for (std::int64_t pixel = 0; pixel < pixels; ++pixel)
                        data = std::copy_n(&batch.bytes()[(first + pixel * channels) * size], size, data);
                }
            }};
}

Tensor augmented(const Tensor& batch, const ops::PictureAxes& axes, const Augmentation& augmentation,
                 Random& random) {
    const Extents sizes = axes.sizesIn(batch.extents());
    const Extents strides = pictureStrides(axes, batch.extents());
    const auto size = static_cast<std::int64_t>(bytesOf(batch.element()));
    const std::int64_t sampleBytes = elementCount(sizes) * size;
    const auto draw = [&](const std::byte* source, std::byte* target) {
        const bool flips = augmentation.flips && random.integer(0, 1) == 1;
        const std::int64_t down = random.integer(-augmentation.crop, augmentation.crop);
        const std::int64_t right = random.integer(-augmentation.crop, augmentation.crop);
        for (std::int64_t pixel = 0; pixel < sizes[0] * sizes[1]; ++pixel) {
            const auto [y, x] = std::div(pixel, sizes[1]);
            const std::int64_t fromY = y + down;
            const std::int64_t fromX = (flips ? sizes[1] - 1 - x : x) + right;
            const bool isInside = fromY >= 0 && fromY < sizes[0] && fromX >= 0 && fromX < sizes[1];
            for (std::int64_t channel = 0; isInside && channel < sizes[2]; ++channel)
                std::copy_n(source + (fromY * strides[0] + fromX * strides[1] + channel * strides[2]) * size,
                            size, target + (y * strides[0] + x * strides[1] + channel * strides[2]) * size);
        }
    };
    return {batch.type(), [&](std::byte* data) {
                std::fill_n(data, batch.bytes().size(), std::byte{0});
                for (std::int64_t start = 0; start < std::ssize(batch.bytes()); start += sampleBytes)
                    draw(&batch.bytes()[start], data + start);
            }};
}

/// Refuses what would change in the conversion by more than rounding, and what is not finite.
Tensor checkedAs(ElementType element, const Tensor& batch, const Column& column,
                 std::span<const std::int64_t> samples) {
    Tensor converted = batch.convertedTo(element);
    for (std::int64_t at = 0; at < batch.size(); ++at) {
        if (isFloat(element) ? !std::isfinite(converted.at(at)) : converted.at(at) != batch.at(at))
            fail("{}: it holds {}, which is no {}{}",
                 column.placeOf(samples[at / elementCount(column.extents)]), formatElement(batch, at),
                 isFloat(element) ? "finite " : "", nameOf(element));
    }
    return converted;
}

} // namespace

BatchMaker::BatchMaker(DataPart part, const std::vector<Node>& inputs) : part_(std::move(part)) {
    for (std::size_t index = 0; index < part_.inputs.size(); ++index)
        fits_.push_back(fitTo(inputs[index], part_.inputs[index]));
}

BatchMaker::Fit BatchMaker::fitTo(const Node& input, const Column& column) {
    const auto* stated = attributeOf<Shape>(input, "shape");
    if (!stated || stated->empty() || !isNumber(ops::statedElement(input)))
        fail("{}: to take samples, it needs numbers in a shape whose first axis is the batch", input.name);
    const std::span dims = std::span(*stated).subspan(1);
    Fit fit{.input = input, .picture = ops::pictureAxesOf(*stated)};
    if (fit.picture && !fit.picture->hasBatch)
        fit.picture.reset();
    const Extents& sample = column.extents;
    std::optional<Extents> sizes = sizesUnder(dims, sample);
    if (!sizes && sample.size() == 3 && dims.size() == 3) {
        sizes = sizesUnder(dims, {sample[2], sample[0], sample[1]});
        fit.movesChannels = true;
    }
    if (!sizes)
        fail("{}: its samples are {}, but {} takes {}", column.file, toString(sample), input.name,
             toString(Shape(dims.begin(), dims.end())));
    fit.extents = *sizes;
    return fit;
}

Batch BatchMaker::make(std::span<const std::int64_t> samples, const Augmentation& augmentation,
                       std::string_view seed) const {
    Batch batch;
    for (std::size_t index = 0; index < fits_.size(); ++index) {
        const Fit& fit = fits_[index];
        const Column& column = part_.inputs[index];
        Extents extents = fit.extents;
        extents.insert(extents.begin(), std::ssize(samples));
        Tensor values = column.gather(samples);
        values = fit.movesChannels ? withChannelsFirst(values, extents)
                                   : Tensor::fromBytes(column.element, extents, values.bytes());
        if (fit.picture && (augmentation.flips || augmentation.crop > 0)) {
            Random random(seed);
            values = augmented(values, *fit.picture, augmentation, random);
        }
        const ElementType element = ops::statedElement(fit.input);
        const bool arePixels =
            column.element == ElementType::U8 && (isFloat(element) || normalisesPixels(fit.input));
        batch.inputs[interfaceName(fit.input)] =
            arePixels
                ? normalisedPixels(values, fit.input, fit.picture ? fit.picture->channels : std::nullopt)
                : checkedAs(element, values, column, samples);
    }
    if (const std::optional<Column>& labels = part_.labels)
        batch.labels = checkedAs(ElementType::F32, labels->gather(samples), *labels, samples);
    return batch;
}

void BatchMaker::requirePictures() const {
    if (std::ranges::none_of(fits_, [](const Fit& fit) { return fit.picture.has_value(); }))
        fail("flips and crops are for pictures, and no input takes one");
}

std::optional<ops::PictureAxes> BatchMaker::pictureAxes(std::size_t input) const {
    const Column& column = part_.inputs[input];
    const bool isTable =
        fits_[input].extents.size() == 1 && column.extents.size() == 1 && column.element != ElementType::U8;
    return isTable ? std::nullopt : fits_[input].picture;
}

std::optional<int> BatchMaker::featureAxis(std::size_t input) const {
    const Fit& fit = fits_[input];
    if (const std::optional<ops::PictureAxes> axes = pictureAxes(input))
        return axes->channels;
    return fit.extents.empty() ? std::nullopt : std::optional<int>(fit.extents.size());
}

} // namespace ty

#include "engine/data/inputs/feed.h"

#include "engine/core/text.h"
#include "engine/data/inputs/index_limits.h"
#include "engine/data/inputs/seeded_data.h"
#include "engine/ops/control/interface.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ty {
namespace {

/// The stored samples in batches, the last one wrapping round. Empty when they do not fit the input.
std::vector<Tensor> batchesOf(const Tensor& stored, const TensorType& type) {
    const std::int64_t count = elementCount(toExtents(type.shape));
    const bool isConvertible =
        stored.element() == type.element || (isNumber(stored.element()) && isNumber(type.element));
    if (!isConvertible || !ops::samplesFit(stored, type.shape) || stored.size() == 0 || count == 0 ||
        count > maxSeededElements)
        return {};
    const Tensor converted = stored.convertedTo(type.element);
    const auto size = static_cast<std::int64_t>(bytesOf(type.element));
    std::vector<Tensor> batches;
    for (std::int64_t start = 0; start < stored.size(); start += count) {
        batches.emplace_back(type, [&](std::byte* data) {
            for (std::int64_t done = 0; done < count;) {
                const std::int64_t from = (start + done) % stored.size();
                const std::int64_t run = std::min(count - done, stored.size() - from);
                std::copy_n(&converted.bytes()[from * size], run * size, data + done * size);
                done += run;
            }
        });
    }
    return batches;
}

Tensor convertedInput(const Tensor& given, ElementType element) {
    if (given.element() == element || (isFloat(given.element()) && isFloat(element)))
        return given.convertedTo(element);
    if (!isInteger(given.element()) || !isInteger(element))
        fail("expected {} values, got {}", nameOf(element), nameOf(given.element()));
    Tensor converted = given.convertedTo(element);
    for (std::int64_t at = 0; at < given.size(); ++at) {
        if (converted.at(at) != given.at(at) || std::abs(given.at(at)) >= 0x1p53)
            fail("expected {} values, got the {} {}", nameOf(element), nameOf(given.element()),
                 formatElement(given, at));
    }
    return converted;
}

/// Checks a table against its Input. The entries may differ in the sizes that the Input leaves open.
Tensor checkedTable(const Node& input, const Tensor& given) {
    const auto* count = attributeOf<std::int64_t>(input, "entries");
    if (!count || !given.type().isTable() || (*count >= 0 && *count != given.size()))
        fail("expected {}, got {}",
             !count       ? "a tensor"
             : *count < 0 ? "a table"
                          : std::format("a table of {}", *count),
             toString(given.type()));
    const auto* shape = attributeOf<Shape>(input, "shape");
    std::vector<Tensor> entries = given.entries();
    for (Tensor& entry : entries) {
        if (shape && !ops::fitsShape(entry.extents(), *shape))
            fail("expected entries of the shape {}, got {}", toString(*shape), toString(entry.extents()));
        entry = convertedInput(entry, statedElement(input));
    }
    return Tensor::tableOf(entries);
}

/// Checks a tensor against its Input, and fixes the Input's type to it.
Tensor takeGiven(Graph& graph, NodeId input, Tensor given) {
    const Node& node = graph.node(input);
    if (given.type().isNone() && ops::isOptional(node)) {
        fixInputType(graph, input, given.type());
        return given;
    }
    if (given.type().isTable() || node.attributes.contains("entries")) {
        given = checkedTable(node, given);
        fixInputType(graph, input, given.type());
        return given;
    }
    given = adaptedToInput(given, node);
    takeShapeOf(graph, input, given.extents());
    return given;
}

/// Sets an Input's open height and width from a single image. The image keeps its size if both are open, and
/// its aspect ratio if one is.
void takePictureSize(Graph& graph, NodeId input, const ops::PictureAxes& axes, const Tensor& files) {
    const Shape shape = *attributeOf<Shape>(graph.node(input), "shape");
    const std::array sides{axes.height, axes.width};
    if (files.size() != 1 || (shape[axes.height].isKnown() && shape[axes.width].isKnown()) ||
        graph.node(input).attributes.contains("picture_size"))
        return;
    Sides own = sidesOfPicture(files.values<std::string_view>()[0]);
    if (followsPictureSides(graph.node(input)))
        own = scaledSides(own, resizingOf(graph.node(input), {}));
    double zoom = 1;
    for (const int side : {0, 1}) {
        if (shape[sides[side]].isKnown())
            zoom = static_cast<double>(shape[sides[side]].size()) / static_cast<double>(own[side]);
    }
    for (const int side : {0, 1})
        setOpenDim(graph, nameOfDim(graph.node(input), sides[side]),
                   std::max<std::int64_t>(std::llround(zoom * static_cast<double>(own[side])), 1));
}

/// Empty for an Input that has a problem of its own, which the analysis will report.
std::optional<TensorType> typeOfInput(const Graph& graph, const Registry& registry, NodeId input) {
    if (!graph.node(input).wires().empty())
        return std::nullopt;
    Analysis analysis;
    analyzeNode(graph, registry, input, analysis);
    const ValueFacts* facts = analysis.factsOf({input, 0});
    return facts ? std::optional(facts->type) : std::nullopt;
}

/// Turns Inputs that keep their default values into constants, which can be folded and packed.
void bindDefaults(Graph& graph, const InputChoices& choices) {
    for (const Node* input : graph.nodesOf(own::input)) {
        if (!input->boundWeight(0) || choices.tensors.contains(interfaceName(*input)) ||
            choices.pictures.contains(interfaceName(*input)) || input->attributes.contains("samples"))
            continue;
        graph.update(input->id, [](Node& node) {
            node = {.id = node.id,
                    .name = node.name,
                    .op = "Identity",
                    .inputs = node.inputs,
                    .outputs = node.outputs};
        });
    }
}

constexpr auto notNormalised = "not normalised";

void noteUnusedPreprocessing(const Node& input, Assumptions& notes) {
    if (normalisesPixels(input))
        notes.push_back(
            {std::format("{}: these values are not pixels, so its scale, mean and deviation do not apply",
                         interfaceName(input)),
             notNormalised});
}

/// Chooses the data for the Inputs that were given no tensor.
class DataChooser {
public:
    DataChooser(const InputChoices& choices, Feed& feed, IndexLimits& limits)
        : choices_(choices),
          feed_(feed),
          limits_(limits),
          cache_(choices.pictureCache ? choices.pictureCache : std::make_shared<PictureCache>()) {}

    std::vector<Tensor> dataFor(const Node& input, const TensorType& type) {
        const std::string& name = interfaceName(input);
        if (const auto given = choices_.pictures.find(name); given != choices_.pictures.end())
            return withErrorContext(name, [&] { return fromPictures(input, type, given->second); });
        const auto* stored = attributeOf<Tensor>(input, "samples");
        std::vector<Tensor> batches =
            stored ? withErrorContext(name, [&] { return fromSamples(input, type, *stored); })
                   : std::vector<Tensor>();
        if (!batches.empty())
            return batches;
        feed_.assumptions.push_back({std::format("{}: using seeded data of {}{}", name, toString(type),
                                                 stored ? ", as its samples have another shape or type" : ""),
                                     "seeded data"});
        return {seededData(name, type, isInteger(type.element) ? limits_.of(input.id) : std::nullopt)};
    }

private:
    std::vector<Tensor> fromSamples(const Node& input, const TensorType& type, const Tensor& stored) {
        const auto axes = feed_.pictureAxes.find(input.id);
        const bool hasAxes = axes != feed_.pictureAxes.end();
        if (ops::holdsPictureFiles(input))
            return hasAxes && !type.isTable() ? fromPictures(input, type, stored) : std::vector<Tensor>();
        const bool arePixels = stored.element() == ElementType::U8 && isNumber(type.element) &&
                               (isFloat(type.element) || normalisesPixels(input));
        std::vector<Tensor> batches =
            batchesOf(stored, arePixels ? TensorType{ElementType::U8, type.shape} : type);
        if (batches.empty())
            return batches;
        for (Tensor& batch : arePixels ? std::span(batches) : std::span<Tensor>())
            batch = normalisedPixels(batch, input, hasAxes ? axes->second.channels : std::nullopt);
        feed_.assumptions.push_back(
            {std::format("{}: using the document's samples", interfaceName(input)), "stored samples"});
        if (!arePixels)
            noteUnusedPreprocessing(input, feed_.assumptions);
        return batches;
    }

    std::vector<Tensor> fromPictures(const Node& input, const TensorType& type, const Tensor& files) {
        if (!isNumber(type.element))
            fail("expected {}, got images", toString(type));
        const ops::PictureAxes& axes = feed_.pictureAxes.at(input.id);
        const Extents extents = toExtents(type.shape);
        std::vector<Tensor> batches = pictureBatches(files, input, axes, extents, *cache_);
        const std::int64_t batch = axes.hasBatch ? extents[0] : 1;
        const std::int64_t used = std::min(files.size(), batch * std::ssize(batches));
        const Extents sizes = axes.sizesIn(extents);
        std::string sentence = std::format(
            "{}: using {}{} at {}×{}", interfaceName(input), used < files.size() ? "the first " : "",
            formatCount(used, sizes[2] == 1 ? "grey image" : "image"), sizes[0], sizes[1]);
        if (used != batch)
            sentence += std::format(", {} in a run", batch);
        if (!normalisesPixels(input) && isFloat(type.element))
            sentence += "; pixels are 0–1, with no mean or deviation";
        feed_.assumptions.push_back({sentence, formatCount(used, "image")});
        return batches;
    }

    const InputChoices& choices_;
    Feed& feed_;
    IndexLimits& limits_;
    std::shared_ptr<PictureCache> cache_;
};

/// This must run while the shapes are still open: N×H×W is a batch of grey images, but 3×H×W looks like one
/// colour image.
void findPictureAxes(const Graph& graph, const InputChoices& choices, Feed& feed) {
    for (const Node* input : graph.nodesOf(own::input)) {
        const auto* stated = attributeOf<Shape>(*input, "shape");
        std::optional<ops::PictureAxes> axes = stated ? ops::pictureAxesOf(*stated) : std::nullopt;
        if (const auto chosen = choices.shapes.find(interfaceName(*input)); chosen != choices.shapes.end()) {
            const std::optional<ops::PictureAxes> chosenAxes = ops::pictureAxesOf(chosen->second);
            if (!axes || !chosenAxes || stated->size() != 3 || chosen->second.size() != 3)
                axes = chosenAxes;
        }
        if (axes)
            feed.pictureAxes[input->id] = *axes;
    }
}

/// The feed for one set of sizes. It ignores the stream in `choices`.
Feed feedOfOneSize(Graph& graph, const Registry& registry, const InputChoices& choices, IndexLimits& limits) {
    Feed feed;
    findPictureAxes(graph, choices, feed);
    applyShapes(graph, choices);
    for (const auto& [name, tensor] : choices.tensors)
        takeExpressionSizesOf(graph, inputNamed(graph, name).id, tensor.extents());
    std::map<NodeId, std::vector<Tensor>> data;
    for (const auto& [name, tensor] : choices.tensors) {
        const NodeId id = inputNamed(graph, name).id;
        data[id] = {withErrorContext(name, [&] { return takeGiven(graph, id, tensor); })};
        noteUnusedPreprocessing(graph.node(id), feed.assumptions);
    }
    for (const auto& [name, files] : choices.pictures) {
        const NodeId id = inputNamed(graph, name).id;
        withErrorContext(name, [&] {
            if (!feed.pictureAxes.contains(id))
                feed.pictureAxes[id] = requirePictureAxes(attributeOf<Shape>(graph.node(id), "shape"));
            takePictureSize(graph, id, feed.pictureAxes.at(id), files);
        });
    }
    bindDefaults(graph, choices);

    ClosedDims closed = closeOpenDims(graph, choices.batch);
    feed.assumedDims = std::move(closed.sizes);
    std::ranges::move(closed.notes, std::back_inserter(feed.assumptions));
    DataChooser chooser(choices, feed, limits);
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const auto type = typeOfInput(graph, registry, input->id); type && !data.contains(input->id))
            data[input->id] = chooser.dataFor(*input, *type);
    }

    feed.samples.resize(1);
    for (const auto& [id, batches] : data)
        feed.samples.resize(std::max(feed.samples.size(), batches.size()));
    for (std::size_t index = 0; index < feed.samples.size(); ++index) {
        for (const auto& [id, batches] : data)
            feed.samples[index][id] = batches[index % batches.size()];
    }
    return feed;
}

/// Each new set of sizes is checked against the open Inputs. An Input that the samples leave out gets its
/// data at those sizes too, since it may share a symbol with the others.
Feed feedOfStream(Graph& graph, const Registry& registry, InputChoices choices, IndexLimits& limits) {
    const std::vector<NamedInputs> samples = std::exchange(choices.samples, {});
    const NamedInputs shared = choices.tensors;
    std::vector<NodeId> inputIds;
    std::ranges::transform(graph.nodesOf(own::input), std::back_inserter(inputIds), &Node::id);
    Graph open = graph;
    keepOnly(open, neededBy(graph, inputIds));

    Feed feed;
    std::map<InputShapes, std::size_t> firstOfSize;
    const auto valuesOf = [&](const NamedInputs& sample) {
        if (!std::ranges::equal(sample | std::views::keys, samples.front() | std::views::keys))
            fail("it has {}, but the first has {}", join(sample | std::views::keys, ", "),
                 join(samples.front() | std::views::keys, ", "));
        const auto [alike, isNew] = firstOfSize.try_emplace(shapesOf(sample), feed.samples.size());
        if (!isNew &&
            std::ranges::all_of(sample, [](const auto& given) { return isNumber(given.second.element()); })) {
            InputValues values = feed.samples[alike->second];
            for (const auto& given : sample) {
                const Node& input = inputNamed(open, given.first);
                values[input.id] =
                    withErrorContext(given.first, [&] { return adaptedToInput(given.second, input); });
            }
            return values;
        }
        choices.tensors = sample;
        choices.tensors.insert(shared.begin(), shared.end());
        if (feed.samples.empty()) {
            feed = feedOfOneSize(graph, registry, choices, limits);
            // The reader of the data has prepared a stream's samples.
            std::erase_if(feed.assumptions,
                          [](const Assumption& note) { return note.brief == notNormalised; });
            return std::exchange(feed.samples, {}).front();
        }
        Graph sized = open;
        return feedOfOneSize(sized, registry, choices, limits).samples.front();
    };
    for (const NamedInputs& sample : samples) {
        InputValues values = withErrorContext(std::format("sample {}", feed.samples.size() + 1),
                                              [&] { return valuesOf(sample); });
        feed.samples.push_back(std::move(values));
    }
    return feed;
}

} // namespace

InputShapes shapesOf(const NamedInputs& inputs) {
    InputShapes shapes;
    for (const auto& [name, tensor] : inputs)
        shapes.emplace(name, tensor.extents());
    return shapes;
}

ElementType expectedInFile(const Node& input) {
    if (ops::isOptional(input))
        return ElementType::None;
    return input.attributes.contains("entries") ? ElementType::Table : statedElement(input);
}

Tensor adaptedToInput(const Tensor& given, const Node& input) {
    // A file that is read as one string has no shape of its own.
    const auto* shape = attributeOf<Shape>(input, "shape");
    if (given.element() == ElementType::String && given.extents().empty() && shape && !shape->empty())
        return adaptedToInput(
            Tensor::fromBytes(ElementType::String, Extents(shape->size(), 1), given.serialised()), input);
    return convertedInput(given, statedElement(input));
}

ops::PictureAxes requirePictureAxes(const Shape* shape) {
    const std::optional<ops::PictureAxes> axes = shape ? ops::pictureAxesOf(*shape) : std::nullopt;
    if (!axes)
        fail("an image needs an input such as N×3×224×224 or N×224×224×3, with 1, 3 or 4 channels; this one "
             "is {}",
             shape ? toString(*shape) : "of no stated shape");
    return *axes;
}

Extents pictureSizesOf(const Node& input) {
    const ops::PictureAxes axes =
        withErrorContext(input.name, [&] { return requirePictureAxes(attributeOf<Shape>(input, "shape")); });
    Graph alone;
    const NodeId id = alone.add(
        {.name = input.name, .op = input.op, .domain = input.domain, .attributes = input.attributes});
    closeOpenDims(alone, 1);
    return axes.sizesIn(toExtents(*attributeOf<Shape>(alone.node(id), "shape")));
}

void storePreparedSamples(Graph& graph, NodeId input, const Tensor& samples) {
    graph.update(input, [&](Node& node) {
        node.attributes["samples"] = samples;
        for (const char* applied : {"scale", "mean", "deviation", "channel_order", "source", "text"})
            node.attributes.erase(applied);
    });
}

void storeAsSamples(Graph& graph, const NamedInputs& inputs) {
    Graph checked = graph;
    for (const auto& [name, given] : inputs) {
        const NodeId id = inputNamed(graph, name).id;
        takeExpressionSizesOf(checked, id, given.extents());
        const Tensor value = withErrorContext(name, [&] { return takeGiven(checked, id, given); });
        if (isElement(value.element()))
            storePreparedSamples(graph, id, value);
    }
}

void applyShapes(Graph& graph, const InputChoices& choices) {
    for (const auto& [name, shape] : choices.shapes)
        setInputShape(graph, inputNamed(graph, name).id, shape);
    if (const Texts unknown = setOpenDims(graph, choices.dims); !unknown.empty())
        fail("no input has an open dimension named '{}'", unknown.front());
}

Feed makeFeed(Graph& graph, const Registry& registry, const InputChoices& choices) {
    IndexLimits limits(graph, registry);
    return choices.samples.empty() ? feedOfOneSize(graph, registry, choices, limits)
                                   : feedOfStream(graph, registry, choices, limits);
}

} // namespace ty

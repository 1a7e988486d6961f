#include "engine/session/feed.h"

#include "engine/core/random.h"
#include "engine/core/text.h"
#include "engine/ops/interface.h"

#include <algorithm>

namespace ty {
namespace {

/// Seeded data beyond this is a slip of the keyboard, and would take minutes to make.
constexpr std::int64_t maxSeededElements = std::int64_t{1} << 30;
constexpr std::int64_t maxSeededStrings = 1 << 20;
constexpr std::int64_t customaryEntries = 3;

const Node& inputNamed(const Graph& graph, const std::string& name) {
    const std::vector<const Node*> inputs = graph.nodesOf("Input");
    const auto nameOfInput = [](const Node* input) { return interfaceName(*input); };
    const auto found = std::ranges::find(inputs, name, nameOfInput);
    if (found == inputs.end())
        fail("the model has no input named '{}'; it has {}", name,
             inputs.empty() ? "none" : join(inputs, ", ", nameOfInput));
    return **found;
}

void setShape(Graph& graph, NodeId input, const Shape& shape) {
    graph.update(input, [&](Node& node) { node.attributes.insert_or_assign("shape", shape); });
}

/// Returns whether any input has the symbol.
bool substitute(Graph& graph, const std::string& symbol, std::int64_t size) {
    bool found = false;
    for (const Node* input : graph.nodesOf("Input")) {
        const auto* stated = attributeOf<Shape>(*input, "shape");
        if (!stated || symbol.empty() || std::ranges::count(*stated, Dim::named(symbol)) == 0)
            continue;
        Shape shape = *stated;
        std::ranges::replace(shape, Dim::named(symbol), Dim(size));
        setShape(graph, input->id, shape);
        found = true;
    }
    return found;
}

/// Fixes the input's shape, and with it the symbols that it shares with other inputs.
void takeShapeOf(Graph& graph, NodeId input, const Extents& extents) {
    const auto* declared = attributeOf<Shape>(graph.node(input), "shape");
    const Shape expected = declared ? *declared : toShape(extents);
    for (std::size_t axis = 0; axis < std::min(expected.size(), extents.size()); ++axis)
        substitute(graph, expected[axis].symbol(), extents[axis]);
    const auto* resolved = attributeOf<Shape>(graph.node(input), "shape");
    if (resolved && !ops::fitsShape(extents, *resolved))
        fail("expected the shape {}, got {}", toString(expected), toString(extents));
    setShape(graph, input, toShape(extents));
}

/// By where the axis is: a batch, a picture's channels or side, or a sequence's length.
std::int64_t customarySize(std::size_t axis, std::size_t rank, std::int64_t batch) {
    if (axis == 0)
        return batch;
    if (rank >= 4)
        return axis == 1 ? 3 : 224;
    return 128;
}

void closeDimsOf(Graph& graph, NodeId input, std::int64_t batch, Assumptions& notes) {
    const std::string name = interfaceName(graph.node(input));
    const auto current = [&] { return *attributeOf<Shape>(graph.node(input), "shape"); };
    for (std::size_t axis = 0; axis < current().size(); ++axis) {
        Shape shape = current();
        if (shape[axis].isKnown())
            continue;
        const std::int64_t size = customarySize(axis, shape.size(), batch);
        const std::string dim = shape[axis].isSymbol() ? shape[axis].symbol() : std::format("axis {}", axis);
        notes.push_back({std::format("{}: {} is open, and is taken as {}", name, dim, size),
                         std::format("{} = {}", dim, size)});
        if (!substitute(graph, shape[axis].symbol(), size)) {
            shape[axis] = size;
            setShape(graph, input, shape);
        }
    }
}

/// Eight digits can be cast to a number and decoded as any type, so whatever reads them runs.
Tensor seededStrings(const std::string& name, const Extents& extents) {
    Random random(name);
    Texts texts(elementCount(extents));
    std::ranges::generate(texts, [&] { return std::to_string(random.integer(10'000'000, 99'999'999)); });
    return Tensor::fromStrings(extents, texts);
}

Tensor seededData(const std::string& name, const TensorType& type) {
    const bool areStrings = type.element == ElementType::String;
    if (bytesOf(type) / sizeof(double) > maxSeededElements ||
        elementCount(toExtents(type.shape)) > (areStrings ? maxSeededStrings : maxSeededElements))
        fail("{}: {} is too large to fill with seeded data", name, toString(type.shape));
    if (areStrings)
        return seededStrings(name, toExtents(type.shape));
    if (type.isTable()) {
        std::vector<Tensor> entries(type.entries.size());
        for (std::size_t index = 0; index < entries.size(); ++index)
            entries[index] = seededData(std::format("{}[{}]", name, index), type.entries[index]);
        return Tensor::tableOf(entries);
    }
    const bool isMask = lowerCase(name).find("mask") != std::string::npos;
    const bool isTokenType = lowerCase(name).find("token_type") != std::string::npos;
    Random random(name);
    return Tensor::generate(type.element, toExtents(type.shape), [&](std::int64_t) -> double {
        if (isMask || isTokenType)
            return isMask ? 1 : 0;
        if (isFloat(type.element))
            return random.uniform(-1, 1);
        return static_cast<double>(random.integer(0, type.element == ElementType::Bool ? 1 : 99));
    });
}

/// The stored samples in batches, the last one wrapping round. Empty when they do not fit the input.
std::vector<Tensor> batchesOf(const Tensor& stored, const TensorType& type) {
    const Extents extents = toExtents(type.shape);
    const bool arePixels = stored.element() == ElementType::U8 && isFloat(type.element);
    const bool isConvertible =
        stored.element() == type.element || (isNumber(stored.element()) && isNumber(type.element));
    if (!isConvertible || !ops::samplesFit(stored, type.shape) || stored.size() == 0 || extents[0] == 0 ||
        extents[0] * stored.size() / stored.extents()[0] > maxSeededElements)
        return {};
    const std::int64_t count = elementCount(extents);
    const std::size_t size = bytesOf(type.element);
    std::vector<Tensor> batches;
    for (std::int64_t start = 0; start < stored.size(); start += count) {
        batches.emplace_back(type, [&](std::byte* data) {
            for (std::int64_t at = 0; at < count; ++at) {
                const std::int64_t from = (start + at) % stored.size();
                if (stored.element() == type.element)
                    std::copy_n(&stored.bytes()[from * size], size, data + at * size);
                else
                    storeElement(type.element, data, at, stored.at(from) / (arePixels ? 255 : 1));
            }
        });
    }
    return batches;
}

std::vector<Tensor> chosenData(const Node& input, const TensorType& type, Assumptions& notes) {
    const std::string& name = interfaceName(input);
    const auto* stored = attributeOf<Tensor>(input, "samples");
    std::vector<Tensor> batches = stored ? batchesOf(*stored, type) : std::vector<Tensor>();
    if (!batches.empty()) {
        notes.push_back({std::format("{}: using the document's samples", name), "stored samples"});
        return batches;
    }
    notes.push_back({std::format("{}: using seeded data of {}{}", name, toString(type),
                                 stored ? ", as its samples have another shape or type" : ""),
                     "seeded data"});
    return {seededData(name, type)};
}

Tensor convertedInput(const Tensor& given, ElementType element) {
    if (given.element() != element && !(isFloat(given.element()) && isFloat(element)))
        fail("expected {} values, got {}", nameOf(element), nameOf(given.element()));
    return given.convertedTo(element);
}

/// Its entries may differ in the sizes that the Input leaves open.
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
    // A file that is read as one string has no shape of its own.
    const auto* shape = attributeOf<Shape>(node, "shape");
    if (given.element() == ElementType::String && given.extents().empty() && shape)
        given = Tensor::fromBytes(ElementType::String, Extents(shape->size(), 1), given.serialised());
    given = convertedInput(given, statedElement(node));
    takeShapeOf(graph, input, given.extents());
    return given;
}

void closeOpenLength(Graph& graph, NodeId input, Assumptions& notes) {
    const auto* count = attributeOf<std::int64_t>(graph.node(input), "entries");
    if (!count || *count != ops::anyNumberOfEntries)
        return;
    graph.update(input, [](Node& node) { node.attributes["entries"] = customaryEntries; });
    notes.push_back({std::format("{}: the table's length is open, and is taken as {}",
                                 interfaceName(graph.node(input)), customaryEntries),
                     std::format("{} entries", customaryEntries)});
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

/// As constants, defaults can be folded and packed.
void bindDefaults(Graph& graph, const InputChoices& choices) {
    for (const Node* input : graph.nodesOf("Input")) {
        if (!input->boundWeight(0) || choices.tensors.contains(interfaceName(*input)))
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

} // namespace

ElementType statedElement(const Node& input) {
    const auto* name = attributeOf<std::string>(input, "type");
    return (name ? findElementType(&ElementTraits::name, *name) : std::nullopt).value_or(ElementType::F32);
}

ElementType expectedInFile(const Node& input) {
    if (ops::isOptional(input))
        return ElementType::None;
    return input.attributes.contains("entries") ? ElementType::Table : statedElement(input);
}

void applyShapes(Graph& graph, const InputChoices& choices) {
    for (const auto& [name, shape] : choices.shapes)
        setShape(graph, inputNamed(graph, name).id, shape);
    for (const auto& [symbol, size] : choices.dims) {
        if (!substitute(graph, symbol, size))
            fail("no input has an open dimension named '{}'", symbol);
    }
}

Assumptions closeOpenDims(Graph& graph, std::int64_t batch) {
    Assumptions notes;
    for (const NodeId id : graph.nodeIds()) {
        if (!graph.node(id).is("Input") || graph.node(id).fixedType)
            continue;
        closeOpenLength(graph, id, notes);
        if (attributeOf<Shape>(graph.node(id), "shape"))
            closeDimsOf(graph, id, batch, notes);
    }
    return notes;
}

Feed makeFeed(Graph& graph, const Registry& registry, const InputChoices& choices) {
    applyShapes(graph, choices);
    std::map<NodeId, std::vector<Tensor>> data;
    for (const auto& [name, tensor] : choices.tensors) {
        const NodeId id = inputNamed(graph, name).id;
        data[id] = {blaming(name, [&] { return takeGiven(graph, id, tensor); })};
    }
    bindDefaults(graph, choices);

    Feed feed{.assumptions = closeOpenDims(graph, choices.batch)};
    for (const Node* input : graph.nodesOf("Input")) {
        if (const auto type = typeOfInput(graph, registry, input->id); type && !data.contains(input->id))
            data[input->id] = chosenData(*input, *type, feed.assumptions);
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

} // namespace ty

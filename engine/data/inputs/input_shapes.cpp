#include "engine/data/inputs/input_shapes.h"

#include "engine/analysis/analysis.h"
#include "engine/core/error.h"
#include "engine/core/size_expression.h"
#include "engine/core/text.h"
#include "engine/data/inputs/pixels.h"
#include "engine/ops/common/picture_axes.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <utility>

namespace ty {
namespace {

constexpr std::int64_t customaryEntries = 3;

bool symbolHas(const Dim& dim, std::initializer_list<std::string_view> words) {
    const std::string symbol = lowerCase(dim.symbol());
    return std::ranges::any_of(words,
                               [&](std::string_view word) { return symbol.find(word) != std::string::npos; });
}

bool isNamedAsLength(const Dim& dim) { return symbolHas(dim, {"seq", "len", "time"}); }

bool isBatchAxis(const Shape& shape, std::size_t axis) {
    const Dim& dim = shape[axis];
    if (symbolHas(dim, {"batch"}))
        return true;
    return axis == 0 && !isNamedAsLength(dim) && !symbolHas(dim, {"height", "channel"});
}

/// Guesses a dimension's size from its name, or else from its position in the shape.
std::int64_t customarySize(const Shape& shape, std::size_t axis, std::int64_t batch) {
    const Dim& dim = shape[axis];
    if (isBatchAxis(shape, axis))
        return batch;
    if (symbolHas(dim, {"past"}) && symbolsInExpression(dim).empty())
        return 0;
    const std::optional<ops::PictureAxes> picture = ops::pictureAxesOf(shape);
    if (picture && picture->channels == static_cast<int>(axis))
        return 3;
    const bool isSide = shape.size() >= 4 || symbolHas(dim, {"height", "width"});
    if (isNamedAsLength(dim) || !isSide)
        return 128;
    return axis == 1 && shape.size() > 4 ? 3 : 224;
}

/// Every dimension of every Input that states a shape.
Shape statedDimsOf(const Graph& graph) {
    Shape dims;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const auto* shape = input->fixedType ? nullptr : attributeOf<Shape>(*input, "shape"))
            dims.insert(dims.end(), shape->begin(), shape->end());
    }
    return dims;
}

/// A mask of "past_length + 1" says that the decoder was exported for one new token.
bool isPastPlusOne(const Dim& dim) { return symbolHas(dim, {"past"}) && dim.symbol().ends_with("+ 1"); }

/// The height or width that the Input's settings give a picture, if `axis` is one of those.
std::optional<std::int64_t> statedSideOf(const Node& input, std::size_t axis) {
    const std::optional<ops::PictureAxes> axes = ops::pictureAxesOf(*attributeOf<Shape>(input, "shape"));
    if (!axes || (!std::cmp_equal(axis, axes->height) && !std::cmp_equal(axis, axes->width)))
        return std::nullopt;
    const std::size_t side = std::cmp_equal(axis, axes->height) ? 0 : 1;
    if (const auto sides = ops::settingOf<Integers>(input, "picture_size");
        sides.size() == 2 && sides[side] > 0)
        return sides[side];
    if (!ops::holdsPictureFiles(input) || !followsPictureSides(input))
        return std::nullopt;
    try {
        const std::string_view file = attributeOf<Tensor>(input, "samples")->values<std::string_view>()[0];
        return scaledSides(sidesOfPicture(file), resizingOf(input, {}))[side];
    } catch (const Error&) {
        return std::nullopt; // The run reports a damaged picture.
    }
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

} // namespace

const Node& inputNamed(const Graph& graph, const std::string& name) {
    const std::vector<const Node*> inputs = graph.nodesOf(own::input);
    const auto nameOfInput = [](const Node* input) { return interfaceName(*input); };
    const auto found = std::ranges::find(inputs, name, nameOfInput);
    if (found == inputs.end())
        fail("the model has no input named '{}'; it has {}", name,
             inputs.empty() ? "none" : join(inputs, ", ", nameOfInput));
    return **found;
}

std::string nameOfDim(const Node& input, std::size_t axis) {
    const Dim& dim = attributeOf<Shape>(input, "shape")->at(axis);
    return dim.isSymbol() ? dim.symbol() : std::format("{}[{}]", interfaceName(input), axis);
}

DimSizes dimsOfShapes(const std::vector<const Node*>& inputs, const InputShapes& shapes) {
    DimSizes dims;
    for (const Node* input : inputs) {
        const auto* stated = attributeOf<Shape>(*input, "shape");
        const auto given = shapes.find(interfaceName(*input));
        if (!stated || given == shapes.end() || given->second.size() != stated->size())
            continue;
        for (std::size_t axis = 0; axis < stated->size(); ++axis) {
            if (!(*stated)[axis].isKnown())
                dims.emplace(nameOfDim(*input, axis), given->second[axis]);
        }
    }
    return dims;
}

std::optional<std::int64_t> sampledSize(const Node& input, std::size_t axis) {
    const Shape& shape = *attributeOf<Shape>(input, "shape");
    const auto* samples = attributeOf<Tensor>(input, "samples");
    if (const std::optional<std::int64_t> side = statedSideOf(input, axis))
        return side;
    // A lone axis is more often a signal than a batch of single numbers.
    if (!samples || ops::holdsPictureFiles(input) || !ops::samplesFit(*samples, shape) ||
        (axis == 0 && isBatchAxis(shape, axis) &&
         (shape.size() > 1 || symbolHas(shape[0], {"batch"}) || shape[0].symbol() == "N")))
        return std::nullopt;
    return samples->extents()[axis];
}

void setInputShape(Graph& graph, NodeId input, const Shape& shape) {
    graph.update(input, [&](Node& node) { node.attributes.insert_or_assign("shape", shape); });
}

bool setOpenDim(Graph& graph, const std::string& name, std::int64_t size) {
    bool found = false;
    for (const Node* input : graph.nodesOf(own::input)) {
        const auto* stated = attributeOf<Shape>(*input, "shape");
        Shape shape = stated ? *stated : Shape();
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (!shape[axis].isKnown() && nameOfDim(*input, axis) == name)
                shape[axis] = size;
            else if (shape[axis].isSymbol())
                shape[axis] = substituted(shape[axis], name, size);
        }
        if (stated && shape != *stated) {
            setInputShape(graph, input->id, shape);
            found = true;
        }
    }
    return found;
}

Texts setOpenDims(Graph& graph, const DimSizes& dims) {
    Texts unknown;
    // Expressions are set first, because substituting one of their symbols changes their names.
    for (const bool areExpressions : {true, false}) {
        for (const auto& [name, size] : dims) {
            if (symbolsInExpression(Dim::named(name)).empty() != areExpressions &&
                !setOpenDim(graph, name, size))
                unknown.push_back(name);
        }
    }
    return unknown;
}

Graph withDims(Graph graph, const DimSizes& dims) {
    setOpenDims(graph, dims);
    return graph;
}

void takeExpressionSizesOf(Graph& graph, NodeId input, const Extents& extents) {
    const auto* stated = attributeOf<Shape>(graph.node(input), "shape");
    const Shape shape = stated && stated->size() == extents.size() ? *stated : Shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (!symbolsInExpression(shape[axis]).empty())
            setOpenDim(graph, shape[axis].symbol(), extents[axis]);
    }
}

void takeShapeOf(Graph& graph, NodeId input, const Extents& extents) {
    const auto* declared = attributeOf<Shape>(graph.node(input), "shape");
    const Shape expected = declared ? *declared : toShape(extents);
    for (std::size_t axis = 0; axis < std::min(expected.size(), extents.size()); ++axis)
        setOpenDim(graph, expected[axis].symbol(), extents[axis]);
    const auto* resolved = attributeOf<Shape>(graph.node(input), "shape");
    if (resolved && !ops::fitsShape(extents, *resolved))
        fail("expected the shape {}, got {}", toString(expected), toString(extents));
    setInputShape(graph, input, toShape(extents));
}

std::vector<OpenDim> openDimsOf(const Graph& graph, std::int64_t batch) {
    const Shape all = statedDimsOf(graph);
    const bool takesOneToken = std::ranges::any_of(all, isPastPlusOne);
    const auto followsFromOthers = [&](const Dim& dim) {
        const Texts symbols = symbolsInExpression(dim);
        return !symbols.empty() && std::ranges::all_of(symbols, [&](const std::string& symbol) {
            return std::ranges::count(all, symbol, &Dim::symbol) > 0;
        });
    };
    std::vector<OpenDim> dims;
    for (const Node* input : graph.nodesOf(own::input)) {
        const auto* shape = input->fixedType ? nullptr : attributeOf<Shape>(*input, "shape");
        for (std::size_t axis = 0; shape && axis < shape->size(); ++axis) {
            const Dim& stated = (*shape)[axis];
            if (stated.isKnown() || followsFromOthers(stated))
                continue;
            const std::string name = nameOfDim(*input, axis);
            auto dim = std::ranges::find(dims, name, &OpenDim::name);
            if (dim == dims.end()) {
                const bool countsNewTokens =
                    takesOneToken && isNamedAsLength(stated) && !symbolHas(stated, {"past", "encoder"});
                dim = dims.insert(
                    dim, {name, countsNewTokens ? 1 : customarySize(*shape, axis, batch), input->id, axis});
            }
            dim->size = sampledSize(*input, axis).value_or(dim->size);
        }
    }
    return dims;
}

ClosedDims closeOpenDims(Graph& graph, std::int64_t batch) {
    Assumptions notes;
    DimSizes closed;
    for (const Node* input : graph.nodesOf(own::input)) {
        if (!input->fixedType)
            closeOpenLength(graph, input->id, notes);
    }
    // An expression that has no valid size, such as a negative one, is still open after the first round.
    for (std::vector<OpenDim> dims; !(dims = openDimsOf(graph, batch)).empty();) {
        DimSizes sizes;
        for (const OpenDim& dim : dims) {
            const Node& input = graph.node(dim.input);
            const bool isSymbol = attributeOf<Shape>(input, "shape")->at(dim.axis).isSymbol();
            const std::string label = isSymbol ? dim.name : std::format("axis {}", dim.axis);
            notes.push_back(
                {std::format("{}: {} is open, and is taken as {}", interfaceName(input), label, dim.size),
                 std::format("{} = {}", label, dim.size)});
            sizes[dim.name] = dim.size;
        }
        setOpenDims(graph, sizes);
        closed.merge(sizes);
    }
    return {closed, notes};
}

void rethrowNamingDims(const Error& error, const DimSizes& assumed) {
    constexpr std::size_t mostNamed = 4;
    const std::string options = join(assumed | std::views::take(mostNamed), " ", [](const auto& dim) {
        const std::string option = std::format("{}={}", dim.first, dim.second);
        return "--dim " + (option.find_first_of("[ ") == std::string::npos ? option : "'" + option + "'");
    });
    const std::string message = std::format(
        "{}\nopen sizes were taken as {}; if the model needs others, set them so", error.what(), options);
    if (const auto* blamed = dynamic_cast<const NodeError*>(&error))
        throw NodeError(blamed->node(), message);
    throw Error(message);
}

} // namespace ty

#include "engine/train/fitting.h"

#include "engine/data/batches.h"
#include "engine/data/model_needs.h"
#include "engine/edit/parameters.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"
#include "engine/train/preparation.h"

#include <algorithm>

namespace ty {
namespace {

// The names that standardiseInputs() gives the nodes after an Input, and those of the nodes before an Output.
constexpr std::array inputScalingSuffixes{"_centred", "_scaled"};
constexpr std::array outputScalingSuffixes{"_rescaled", "_recentred"};

bool hasErrors(const Graph& graph) {
    return std::ranges::count(analyze(graph, builtinOperators()).diagnostics, Severity::Error,
                              &Diagnostic::severity) > 0;
}

/// The shape in which an Input would take a column's samples. Pictures get their channels first.
Shape shapeFor(const Column& column) {
    Extents sizes = column.extents;
    if (column.element == ElementType::U8 && sizes.size() == 2)
        sizes.insert(sizes.begin(), 1);
    else if (column.element == ElementType::U8 && sizes.size() == 3 && sizes[2] <= 4)
        std::ranges::rotate(sizes, sizes.end() - 1);
    Shape shape = toShape(sizes);
    shape.insert(shape.begin(), Dim::named("N"));
    return shape;
}

class ModelFitter {
public:
    ModelFitter(Graph& graph, const DataSet& data, const FitChoices& choices)
        : graph_(graph),
          data_(data),
          fit_(data.fit),
          choices_(choices),
          before_(dataInputsOf(graph).front()),
          isUntrained_(isUntrained(graph)) {
        if (const std::vector<const Node*> outputs = graph.nodesOf(own::output);
            !outputs.empty() && outputs[0]->wire(0))
            output_ = outputs[0]->id;
    }

    Texts run() && {
        const bool fitsTable = !fit_.features.empty();
        if (fitsTable && choices_.leavesTables)
            return {};
        graph_.update(before_.id, [&](Node& input) {
            for (const auto& [name, value] : fit_.input)
                input.attributes[name] = value;
            if (fitsTable && !isFloat(ops::statedElement(input)))
                input.attributes.erase("type");
        });
        if (!fit_.input.empty())
            recordDataNames(graph_, data_.names);
        const bool scales =
            fitsTable && (isUntrained_ || choices_.alwaysScales ||
                          (fit_.hasCategoriesOrGaps && !before_.attributes.contains("columns")));
        if (isUntrained_) {
            if (fitsTable)
                removeScaling(before_.name, inputScalingSuffixes);
            resize();
        }
        if (scales && fitSample({std::ssize(fit_.features)}, graph_.node(before_.id)))
            scaleFeatures();
        if (output_ && fitsTable)
            presentTarget(*output_, scales);
        return std::move(notes_);
    }

private:
    void resize() {
        for (const NodeId id : graph_.nodeIds()) {
            if (fit_.vocabulary > 0 && graph_.node(id).is(own::embedding) &&
                graph_.node(id).source(0) == Source(Value{before_.id, 0}))
                setSize(id, "vocabulary", fit_.vocabulary);
        }
        if (const Column& column = data_.training.inputs[0];
            !column.shapes && !fitSample(column.extents, graph_.node(before_.id))) {
            Graph resized = graph_;
            setInputShape(resized, before_.id, shapeFor(column));
            fitParameters(resized, builtinOperators());
            if (!hasErrors(resized))
                graph_ = std::move(resized);
        }
        if (const auto shape = ops::settingOf<Shape>(graph_.node(before_.id), "shape");
            shape != ops::settingOf<Shape>(before_, "shape")) {
            notes_.insert(notes_.begin(), std::format("{} now takes {}", before_.name, toString(shape)));
            graph_.update(before_.id, [](Node& input) {
                for (const char* outdated : {"samples", "source"})
                    input.attributes.erase(outdated);
            });
        }
        sizeScores();
        fitParameters(graph_, builtinOperators());
    }

    void setSize(NodeId id, const char* name, std::int64_t size) {
        if (ops::settingOf<std::int64_t>(graph_.node(id), name) == size)
            return;
        graph_.update(id, [&](Node& node) { node.attributes[name] = size; });
        notes_.push_back(std::format("{} gets {} = {}", graph_.node(id).name, name, formatCount(size)));
    }

    /// The last layer is the first with units on the one path up from the Output.
    void sizeScores() {
        const Node* layer = output_ ? &graph_.node(*output_) : nullptr;
        while (layer && !layer->attributes.contains("units"))
            layer = layer->wires().size() == 1 && !layer->hasBody() ? &graph_.node(layer->wires()[0].node)
                                                                    : nullptr;
        if (!layer || !layer->sizesParameters || layer->is(own::embedding))
            return;
        const auto units = ops::settingOf<std::int64_t>(*layer, "units");
        const std::int64_t classes = std::max(fit_.classCount, std::ssize(data_.names.classes));
        // One score tells two classes apart, with a binary loss.
        const bool isBinary = units == 1 && classes <= 2;
        if (fit_.target || fit_.predictsNextToken)
            setSize(layer->id, "units", fit_.target ? 1 : fit_.vocabulary);
        else if (classes > 1 && !isBinary &&
                 (choices_.dropsSpareScores || (classes > units && !fit_.input.empty())))
            setSize(layer->id, "units", classes);
    }

    /// Takes out the nodes that an earlier fit put in.
    void removeScaling(const std::string& owner, const std::array<const char*, 2>& suffixes) {
        for (const char* suffix : suffixes) {
            const Node* node = graph_.findNode(owner + suffix);
            if (!node || !node->wire(0))
                continue;
            const auto [id, source] = std::pair(node->id, *node->wire(0));
            const std::vector<InputRef> readers = Readers(graph_).of({id, 0});
            for (const InputRef& reader : readers)
                graph_.connect(reader, source);
            graph_.remove({id});
        }
        graph_.removeUnusedWeights();
    }

    void scaleFeatures() {
        if (graph_.findNode(before_.name + inputScalingSuffixes[0]))
            return;
        const Node input = graph_.node(before_.id);
        const Extents extents = fitSample({std::ssize(fit_.features)}, input).value_or(SampleFit()).extents;
        // The pixels of a picture in a table share one scale, or the rarely lit ones would swamp the rest.
        if (extents.size() > 1)
            return standardiseInputs(graph_, measureInputs(graph_, data_.training));
        const auto valuesOf = [&](double Scaling::* field) {
            return Tensor::generate(ops::statedElement(input), extents,
                                    [&](std::int64_t at) { return fit_.features[at].*field; });
        };
        standardiseInputs(graph_, {{input.id, valuesOf(&Scaling::mean), valuesOf(&Scaling::deviation)}});
    }

    /// The layers learn the scaled target, and nodes before the Output give it its own units back.
    void presentTarget(NodeId output, bool scales) {
        const std::string name = graph_.node(output).name;
        if (isUntrained_) {
            removeScaling(name, outputScalingSuffixes);
            graph_.update(output, [](Node& node) {
                node.attributes.erase("target_deviation");
                if (ops::presentationOf(node) == ops::Presentation::Number)
                    node.attributes.erase("presents");
            });
        }
        if (!fit_.target)
            return;
        graph_.update(output, [](Node& node) { ops::setPresentation(node, ops::Presentation::Number); });
        Value last = *graph_.node(output).wire(0);
        const bool hasOtherPredictions = std::ranges::any_of(graph_.nodes(), [&](const Node& node) {
            return ops::hasTarget(node) && node.source(0) != Source(last);
        });
        if (!scales || hasOtherPredictions || graph_.node(output).attributes.contains("target_deviation"))
            return;
        const std::vector<InputRef> readers = Readers(graph_).of(last);
        const ElementType element = ops::statedElement(graph_.node(before_.id));
        for (const auto& [op, suffix, operand] :
             {std::tuple{"Mul", outputScalingSuffixes[0], fit_.target->deviation},
              {"Add", outputScalingSuffixes[1], fit_.target->mean}}) {
            const NodeId id = addNode(graph_, builtinOperators().get(op), name + suffix);
            graph_.connect({id, 0}, std::exchange(last, {id, 0}));
            graph_.bind({id, 1}, name + suffix + ".B", {Tensor::fromValues(element, {}, {operand})});
        }
        for (const InputRef& reader : readers)
            graph_.connect(reader, last);
        graph_.update(output, [&](Node& node) {
            node.attributes["target_deviation"] = static_cast<float>(fit_.target->deviation);
        });
    }

    Graph& graph_;
    const DataSet& data_;
    const DataFit& fit_;
    FitChoices choices_;
    Node before_; ///< The first Input as it was.
    bool isUntrained_;
    std::optional<NodeId> output_;
    Texts notes_;
};

/// Compares by names, since nodes that are made again get other ids.
bool isSameModel(const Graph& one, const Graph& other) {
    return one.size() == other.size() && one.weights() == other.weights() &&
           std::ranges::all_of(one.nodes(), [&](const Node& node) {
               const Node* twin = other.findNode(node.name);
               return twin && twin->op == node.op && twin->attributes == node.attributes;
           });
}

} // namespace

Texts fitToData(Graph& graph, const DataSet& data, const FitChoices& choices) {
    Graph fitted = graph;
    Texts notes = ModelFitter(fitted, data, choices).run();
    if (isSameModel(graph, fitted))
        return {};
    if (!data.fit.features.empty() && fitted.findNode(dataInputsOf(fitted)[0].name + inputScalingSuffixes[0]))
        notes.push_back(std::format("nodes scale the table's numbers{}, as measured on the training part",
                                    data.fit.target ? " and its target" : ""));
    graph = std::move(fitted);
    return notes;
}

} // namespace ty

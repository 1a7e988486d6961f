#include "engine/generate/generation_loop.h"

#include "engine/edit/collapsed_groups.h"
#include "engine/generate/decoding_step.h"
#include "engine/io/decoders/decoder_files.h"
#include "engine/ir/appending.h"
#include "engine/ir/bodies.h"
#include "engine/model/name_scopes.h"
#include "engine/ops/builtin.h"
#include "engine/passes/rewriter.h"

#include <algorithm>

namespace ty {
namespace {

/// Enough to watch, and few enough for a live run.
constexpr std::int64_t tokensInLiveRun = 16;

std::vector<NodeId> inputsOfEachToken(const DecodingStep& step) {
    std::vector inputs{step.ids};
    for (const std::optional<NodeId> id : {step.mask, step.positions, step.usesCache}) {
        if (id)
            inputs.push_back(*id);
    }
    std::ranges::transform(step.caches, std::back_inserter(inputs), &DecoderPorts::Cache::past);
    if (step.fixedRoom)
        inputs.insert(inputs.end(), {step.fixedRoom->lastPosition, step.fixedRoom->text});
    return inputs;
}

/// The top-level nodes that depend on those inputs, and the constants that only they read.
std::set<NodeId> nodesOfEachToken(const Graph& graph, const Analysis& analysis, const DecodingStep& step) {
    const std::vector<NodeId> inputs = inputsOfEachToken(step);
    std::set<NodeId> inside(inputs.begin(), inputs.end());
    for (const NodeId id : analysis.order) {
        if (std::ranges::any_of(graph.node(id).wires(),
                                [&](const Value& value) { return inside.contains(value.node); }))
            inside.insert(id);
    }
    std::set<NodeId> readOutside;
    for (const NodeId id : analysis.order | std::views::reverse) {
        if (!analysis.of(id).dependsOnInputs && !readOutside.contains(id) && !graph.node(id).is(own::input))
            inside.insert(id);
        for (const Value& value : inside.contains(id) ? std::vector<Value>() : graph.node(id).wires())
            readOutside.insert(value.node);
    }
    return inside;
}

class LoopBuilder {
public:
    LoopBuilder(Graph& graph, const GenerationSettings& settings)
        : graph_(graph),
          settings_(settings),
          step_(prepareDecodingStep(graph, settings.contextLength)),
          prompt_(graph.node(step_.ids)) {}

    void run(const std::function<void(Graph&)>& tidy) {
        moveDecoderIntoLoop(tidy);
        const Value given = addInputs();
        const Value prompt{prompt_.id, 0};
        const Value promptLength = lengthOf("prompt length", prompt);
        const Value text = outside("whole text", "Concat", {prompt, given}, {{"axis", std::int64_t{1}}});
        graph_.connect({loop_, tripLimitPort}, lengthOf("most tokens", given));
        addBodyInput(graph_, loop_, "iteration");
        addBodyInput(graph_, loop_, "running");

        const Value position = carry("position", outside("last of prompt", "Sub", {promptLength, list({1})}));
        const Value written = carry("text", text);
        const NodeId sample = addSample(written, position);
        const Value token{sample, 0};
        const Value next = inside("advance", "Add", {position, list({1})});
        results_ = {next, Value{sample, 1}};
        carryTokens(token, next);
        carryCaches(text);
        if (step_.fixedRoom)
            ports_.insert(
                {{{step_.fixedRoom->lastPosition, 0}, position}, {{step_.fixedRoom->text, 0}, written}});
        graph_.update(loop_, [&](Node& loop) { loop.attributes["carried"] = std::ssize(results_); });
        for (const auto& [placeholder, source] : crossings_)
            ports_[placeholder] = carry("in", source);

        addBodyOutput(graph_, loop_, "go on", Value{sample, 2});
        const Body body = bodyOf(graph_, loop_);
        for (auto input = body.inputs.begin() + firstCarriedPort; const Source& result : results_)
            addBodyOutput(graph_, loop_, "next " + localName(graph_, graph_.node(*input++)), result);
        addBodyOutput(graph_, loop_, "token", token);
        const Value tokens =
            outside("in a row", "Reshape", {Value{loop_, static_cast<int>(results_.size())}, list({1, -1})});
        graph_.put({.id = step_.logits,
                    .name = unusedNodeName("tokens"),
                    .op = "Output",
                    .domain = std::string(ownDomain),
                    .inputs = {tokens}});
        connectPorts();
        if (tidy)
            collapseAsPlanned(graph_, builtinOperators(),
                              {{.name = "Start", .nodes = startNodes(tokens.node)}}, {});
        graph_.removeUnusedWeights();
    }

private:
    std::string unusedNodeName(const std::string& wanted) const {
        return unusedName(wanted,
                          [this](const std::string& name) { return graph_.findNode(name) != nullptr; });
    }

    Value outside(const std::string& name, const char* op, std::vector<Source> inputs,
                  Attributes attributes = {}) {
        return appendNode(graph_, name, builtinOperators().get(op), std::move(inputs), std::move(attributes));
    }

    Value inside(const std::string& name, const char* op, std::vector<Source> inputs,
                 Attributes attributes = {}) {
        return appendNode(graph_, pathIn(graph_, loop_, name), builtinOperators().get(op), std::move(inputs),
                          std::move(attributes), loop_);
    }

    Source constant(const Tensor& tensor) {
        const std::string name = unusedName("generation.constant", [this](const std::string& taken) {
            return graph_.weights().contains(taken);
        });
        graph_.setWeight(name, {tensor});
        return Binding{name};
    }

    Source list(const Integers& values) { return constant(Tensor::fromIntegers(values)); }

    Value lengthOf(const char* name, Value row) {
        return outside(name, "Shape", {row}, {{"start", std::int64_t{1}}});
    }

    /// The two sides are tidied as models of their own, so that no group has nodes of both.
    void moveDecoderIntoLoop(const std::function<void(Graph&)>& tidy) {
        const Analysis analysis = analyzeTopLevel(graph_, builtinOperators());
        const std::set<NodeId> members = nodesOfEachToken(graph_, analysis, step_);
        std::map<Value, NodeId> exits;
        Graph body = graph_;
        for (const NodeId id : members) {
            for (const Value& value : body.node(id).wires()) {
                if (!members.contains(value.node) && !exits.contains(value))
                    exits[value] = outside("exit", "Output", {value}).node;
            }
        }
        graph_.remove(members);
        if (tidy)
            tidy(graph_);
        loop_ = outside("generation", "Loop", {}).node;

        body.put({.id = loop_}); // The body's new nodes must not get the ids of those outside.
        std::map<Value, Source> placeholders;
        for (const auto& [value, exit] : exits) {
            const Value placeholder = appendNode(body, "entry", builtinOperators().get("Input"), {});
            if (const ValueFacts* facts = analysis.factsOf(value))
                body.update(placeholder.node, [&](Node& node) { node.fixedType = facts->type; });
            placeholders[value] = placeholder;
            crossings_.emplace_back(placeholder, graph_.node(exit).source(0));
            graph_.removeUnread(exit);
        }
        rewireReaders(body, placeholders);
        std::vector<NodeId> outputs{step_.logits};
        std::ranges::transform(step_.caches, std::back_inserter(outputs), &DecoderPorts::Cache::present);
        keepOnly(body, neededBy(body, outputs));
        if (tidy)
            tidy(body);
        adopt(body);
    }

    void adopt(const Graph& body) {
        for (const auto& [name, weight] : body.weights())
            graph_.setWeight(name, weight);
        for (Node node : body.nodes()) {
            if (node.is(own::input) || node.is(own::output)) {
                interface_[node.id] = node;
                continue;
            }
            node.name = unusedNodeName(node.name);
            node.parent = node.parent == topLevel ? loop_ : node.parent;
            graph_.put(std::move(node));
        }
        // The next id is past those of the body's interface, to which its wires still lead.
        graph_.put({.id = static_cast<NodeId>(body.indexLimit())});
        graph_.removeUnread(static_cast<NodeId>(body.indexLimit()));
    }

    /// The nodes that give the Loop its first values.
    std::vector<NodeId> startNodes(NodeId last) const {
        std::vector<NodeId> ids = graph_.childrenOf(topLevel);
        std::erase_if(ids,
                      [&](NodeId id) { return id <= loop_ || id == last || isInterface(graph_.node(id)); });
        return ids;
    }

    /// Returns the given tokens.
    Value addInputs() {
        const bool hasEncoder = interfaceName(prompt_) == decoderIdsName;
        if (hasEncoder && settings_.opening.empty())
            fail("the model does not say which token its decoder starts from; put its config.json beside it");
        Node prompt = prompt_;
        prompt.name = unusedNodeName(prompt.name);
        prompt.attributes["type"] = std::string("i64");
        prompt.attributes["shape"] = Shape{1, hasEncoder ? Dim(1) : Dim::named("sequence_length")};
        Integers given(tokensInLiveRun, freePlace);
        if (hasEncoder) {
            prompt.attributes["samples"] = rowOfTokens({settings_.opening[0]});
            given.insert(given.begin(), settings_.opening.begin() + 1, settings_.opening.end());
        }
        graph_.put(std::move(prompt));
        return outside(givenTokensName, "Input", {},
                       {{"shape", Shape{1, Dim::named("new_tokens")}},
                        {"type", std::string("i64")},
                        {"samples", rowOfTokens(given)}});
    }

    /// Adds a port to the Loop, and returns its value in the body.
    Value carry(const std::string& name, const Source& start) {
        const NodeId port = addBodyInput(graph_, loop_, name);
        graph_.connect({loop_, std::max(graph_.node(loop_).inputCount(), firstCarriedPort)}, start);
        return {port, 0};
    }

    NodeId addSample(Value text, Value position) {
        Source scores = interface_.at(step_.logits).source(0);
        if (const SpeechSettings& speech = settings_.speech; speech.noTimestamps)
            scores = inside("rules", "TranscriptRules", {scores, text, position},
                            {{"opening", std::ssize(settings_.opening)},
                             {"languages", speech.languages},
                             {"suppressed", speech.suppressed},
                             {"suppressed_first", speech.suppressedFirst},
                             {"end_token", settings_.endTokens.empty() ? -1 : settings_.endTokens[0]},
                             {"no_timestamps_token", *speech.noTimestamps},
                             {"latest_start", speech.latestStart.value_or(-1)}});
        const Value token =
            inside("sample", "Sample", {scores, text, position}, {{"end_tokens", settings_.endTokens}});
        return token.node;
    }

    /// A value that `grows` has an entry for each token so far. Any other has one for each that is read.
    void carryRow(NodeId input, const std::string& name, const Source& start, const Source& entry,
                  bool grows) {
        const Value row = carry(name, start);
        results_.push_back(
            grows ? inside("longer " + name, "Concat", {row, entry}, {{"axis", std::int64_t{1}}}) : entry);
        const ElementType element =
            interface_.contains(input) ? statedElement(interface_.at(input)) : ElementType::I64;
        ports_[{input, 0}] =
            element == ElementType::I64
                ? row
                : inside("cast " + name, "Cast", {row}, {{"to", std::int64_t{traitsOf(element).onnxCode}}});
    }

    void carryTokens(Value token, Value nextPosition) {
        const Value prompt{prompt_.id, 0};
        const bool readsAllAgain = step_.caches.empty();
        carryRow(step_.ids, "tokens", prompt, token, readsAllAgain);
        if (step_.usesCache) {
            ports_[{*step_.usesCache, 0}] =
                carry("has cache", constant(Tensor::fromValues(ElementType::Bool, {1}, {0})));
            results_.push_back(constant(Tensor::fromValues(ElementType::Bool, {1}, {1})));
        }
        if (!step_.mask && !step_.positions)
            return;
        const Value ones = outside("ones", "ConstantOfShape", {outside("prompt shape", "Shape", {prompt})},
                                   {{"value", Tensor::fromIntegers({1})}});
        if (step_.mask)
            carryRow(*step_.mask, "mask", ones, constant(rowOfTokens({1})), true);
        if (step_.positions)
            carryRow(*step_.positions, "positions",
                     outside("positions", "CumSum",
                             {ones, constant(Tensor::fromValues(ElementType::I64, {}, {1}))},
                             {{"exclusive", std::int64_t{1}}}),
                     inside("position of token", "Unsqueeze", {nextPosition, list({0})}), readsAllAgain);
    }

    void carryCaches(Value text) {
        std::map<std::string, Source> starts;
        for (const DecoderPorts::Cache& cache : step_.caches) {
            const auto [start, isNew] = starts.try_emplace(toString(cache.empty));
            if (const Extents sizes = toExtents(cache.empty.shape); isNew && step_.fixedRoom)
                start->second =
                    outside("empty cache", "ConstantOfShape",
                            {outside("cache shape", "Concat",
                                     {list({1, sizes[1]}), lengthOf("cache room", text), list({sizes[3]})},
                                     {{"axis", std::int64_t{0}}})});
            else if (isNew)
                start->second = constant(Tensor(cache.empty, [](std::byte*) {}));
            ports_[{cache.past, 0}] = carry("cache", start->second);
            results_.push_back(interface_.at(cache.present).source(0));
        }
    }

    /// The prompt's id stood for the tokens of an iteration, but only in the decoder.
    void connectPorts() {
        for (const NodeId id : graph_.childrenOf(loop_)) {
            for (const int port : graph_.node(id).wiredPorts()) {
                if (const auto found = ports_.find(*graph_.node(id).wire(port)); found != ports_.end())
                    graph_.connect({id, port}, found->second);
            }
        }
    }

    Graph& graph_;
    const GenerationSettings& settings_;
    DecodingStep step_;
    Node prompt_;
    NodeId loop_{};
    std::map<NodeId, Node> interface_; ///< The decoder's Inputs and Outputs, which ports replace.
    std::map<Value, Value> ports_;     ///< By the value of such an Input.
    std::vector<std::pair<Value, Source>>
        crossings_;               ///< An Input of the body, and what it stands for outside.
    std::vector<Source> results_; ///< The next value of each that is carried.
};

} // namespace

const Node* sampleNodeOf(const Graph& graph) {
    const std::vector<const Node*> samples = graph.nodesOf(own::sample);
    const auto found = std::ranges::find_if(
        samples, [&](const Node* sample) { return loopAround(graph, sample->id) != topLevel; });
    return found == samples.end() ? nullptr : *found;
}

void addGenerationLoop(Graph& graph, const GenerationSettings& settings,
                       const std::function<void(Graph&)>& tidy) {
    if (sampleNodeOf(graph))
        fail("the model has a generation loop already");
    Graph looped = graph;
    expandAllGroups(looped);
    LoopBuilder(looped, settings).run(tidy);
    graph = std::move(looped);
}

void showGenerationLoop(Model& model) {
    addGenerationLoop(model.graph, generationSettingsOf(model.metadata), [&](Graph& graph) {
        Model side{.graph = std::move(graph), .metadata = model.metadata};
        collapseIfImported(side);
        graph = std::move(side.graph);
    });
    model.positions.clear();
    model.bends.clear();
    for (Note& note : model.notes | std::views::values)
        note.parent = topLevel;
}

} // namespace ty

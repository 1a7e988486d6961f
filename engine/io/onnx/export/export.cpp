#include "engine/io/onnx/export/export.h"

#include "engine/core/text.h"
#include "engine/edit/collapsed_groups.h"
#include "engine/io/onnx/export/branches.h"
#include "engine/io/onnx/export/checks.h"
#include "engine/io/onnx/export/file.h"
#include "engine/io/onnx/export/functions.h"
#include "engine/io/onnx/export/outputs.h"
#include "engine/io/onnx/export/routing.h"
#include "engine/io/onnx/metadata.h"
#include "engine/io/onnx/routing_record.h"
#include "engine/io/onnx/tensor.h"
#include "engine/io/onnx/types.h"
#include "engine/io/onnx/weight_record.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"
#include "engine/ir/kept_in_f32.h"
#include "engine/ir/topology.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/ops/training/losses.h"
#include "engine/passes/passes.h"
#include "engine/passes/specialise.h"

#include <algorithm>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

constexpr int oldestExportedOpset = 7;

/// The first opset in which most operators take bf16.
constexpr int bf16Opset = 22;

/// Shape inference needs the values of small tensors, such as axes and shapes. Larger tensors are never
/// copied into a proto.
constexpr std::int64_t maxInlinedElements = 256;

/// Pairs of {last opset, IR version}. The lowest version is 4, from which initializers need not be inputs.
constexpr std::array<std::pair<int, int>, 10> irVersions{{{9, 4},
                                                          {10, 5},
                                                          {11, 6},
                                                          {14, 7},
                                                          {18, 8},
                                                          {20, 9},
                                                          {22, 10},
                                                          {23, 11},
                                                          {24, 12},
                                                          {std::numeric_limits<int>::max(), 13}}};

std::vector<NodeId> idsOfAll(const Graph& graph, OperatorName op) {
    std::vector<NodeId> ids;
    std::ranges::transform(graph.nodesOf(op), std::back_inserter(ids), &Node::id);
    return ids;
}

/// A model's inputs are part of how it is called, so they stay even if nothing reads them.
void keepWhatOutputsNeed(Graph& graph) {
    std::vector<NodeId> roots = idsOfAll(graph, own::output);
    if (roots.empty())
        fail("the model has no output");
    std::ranges::copy(idsOfAll(graph, own::input), std::back_inserter(roots));
    keepOnly(graph, neededBy(graph, roots));
}

/// Inlines all Modules. The name of a Module's output passes to the node that computes it.
void flattenModulesForExport(Graph& graph) {
    const Graph whole = graph;
    applyBypasses(graph);
    for (const auto& [outer, port] : inlineModules(graph)) {
        if (const Node& module = whole.node(outer.node); outer.port < module.outputCount())
            graph.update(port.node,
                         [&, index = outer.port](Node& node) { node.outputs = {module.outputs[index]}; });
    }
    std::vector<NodeId> ports = topologicalOrder(graph);
    std::erase_if(ports,
                  [&](NodeId id) { return !graph.node(id).is("Identity") || !isInterface(whole.node(id)); });
    std::set<Value> renamed;
    for (const NodeId id : ports | std::views::reverse) {
        const Node port = graph.node(id);
        const Value* source = port.wire(0);
        const bool isComputedInside = source && !whole.node(source->node).is(own::bodyInput);
        if (isComputedInside && isImported(port) && whole.node(id).is(own::bodyOutput) &&
            renamed.insert(*source).second)
            graph.update(source->node, [&](Node& node) { node.outputs.at(source->port) = port.outputs[0]; });
    }
    bypass(graph, ports);
}

bool hasOtherInputTypes(const Graph& graph, const Metadata& metadata) {
    return std::ranges::any_of(graph.nodesOf(own::input), [&](const Node* input) {
        const auto old = metadata.types.find(interfaceName(*input));
        return old != metadata.types.end() && old->second.shape &&
               old->second != declaredTypeOfInput(graph, *input);
    });
}

/// Turns the analysis's errors into warnings or throws them. An imported node may be valid ONNX although we
/// cannot run it, so it only gets a warning and ONNX's checker decides, unless the model's input types have
/// changed since the import.
void reportDraftDiagnostics(ExportDraft& draft, const Metadata& metadata) {
    const bool trustsImports = !hasOtherInputTypes(draft.graph, metadata);
    Analysis fatal;
    for (const Diagnostic& problem : draft.outline->analysis().diagnostics) {
        const Node& node = draft.graph.node(problem.node);
        const bool lacksOnlyShape =
            node.is(own::input) && !node.attributes.contains("shape") && node.wires().empty();
        const bool isOurs = node.domain == ownDomain;
        if (lacksOnlyShape || problem.severity == Severity::Warning ||
            (!isOurs && !draft.registry->find(node)))
            continue;
        if (!isOurs && isImported(node) && trustsImports)
            draft.warn(node, problem.message);
        else
            fatal.diagnostics.push_back(problem);
    }
    requireNoErrors(draft.graph, fatal);
}

/// Removes the Outputs that are live only in training, and the Inputs that only they need.
void dropTrainingOutputs(ExportDraft& draft, const std::vector<NodeId>& phaseNodes) {
    Graph& graph = draft.graph;
    std::vector<NodeId> kept;
    std::vector<NodeId> dropped;
    const BranchLogic logic(graph, *draft.outline);
    for (const Node* output : graph.nodesOf(own::output)) {
        const std::set<NodeId> upstream = upstreamOf(graph, {output->id});
        const bool isForTraining =
            logic.holds(logic.guardOf(output->id), {}) == false &&
            std::ranges::any_of(phaseNodes, [&](NodeId id) { return upstream.contains(id); });
        (isForTraining ? dropped : kept).push_back(output->id);
        if (isForTraining)
            draft.warn(*output, "it has a value only in training, and is left out");
    }
    std::set<NodeId> unneeded;
    std::ranges::set_difference(neededBy(graph, dropped), neededBy(graph, kept),
                                std::inserter(unneeded, unneeded.end()));
    graph.remove(unneeded);
    keepWhatOutputsNeed(graph);
}

ExportDraft draftOf(const Model& model, const Registry& registry) {
    ExportDraft draft{withoutF32Marks(model.graph), &registry};
    flattenModulesForExport(draft.graph);
    keepWhatOutputsNeed(draft.graph);
    // This pattern needs no types, and in an export it must reach the bodies of Loops too.
    Rewriter(draft.graph, registry, {.order = topologicalOrder(draft.graph)}).apply(transposeBatchFirst);
    std::vector<NodeId> phaseNodes;
    for (const NodeId id : draft.graph.nodeIds()) {
        if (const Node& node = draft.graph.node(id); node.is(own::isTraining)) {
            registry.find(node)->enterPhase(draft.graph, registry, id, Phase::Inference);
            phaseNodes.push_back(id);
        }
    }
    draft.outline = std::make_shared<TypeOutline>(draft.graph, registry);
    reportDraftDiagnostics(draft, model.metadata);
    if (!phaseNodes.empty())
        dropTrainingOutputs(draft, phaseNodes);
    for (const auto rewrite : {rewriteTables, rewriteWindow, rewriteOwnForms}) {
        for (const NodeId id : topologicalOrder(draft.graph))
            withErrorContext(std::string(draft.graph.node(id).name), [&] { rewrite(draft, id); });
    }
    keepWhatOutputsNeed(draft.graph);
    return draft;
}

/// The opset of the imported file comes first. Newer opsets are fallbacks for added nodes that it cannot
/// express.
std::vector<int> opsetsToTry(const Model& model) {
    int newest = 0;
    for (const Node& node : model.graph.nodes())
        newest = std::max(newest, node.domain.empty() ? node.opset : 0);
    const auto stated = model.metadata.opsets.find("");
    const bool isStated = stated != model.metadata.opsets.end() && stated->second >= oldestExportedOpset;
    std::vector<int> opsets{isStated ? static_cast<int>(stated->second) : newest > 0 ? newest : defaultOpset};
    for (const int later : {defaultOpset, newest, bf16Opset}) {
        if (later > opsets.back())
            opsets.push_back(later);
    }
    return opsets;
}

void writeOpsets(onnx::ModelProto& proto, const Graph& graph, const Metadata& metadata, int opset) {
    std::map<std::string, std::int64_t> opsets = metadata.opsets;
    opsets[""] = opset;
    std::set<std::string> used;
    for (const Node& node : graph.nodes()) {
        if (node.domain.empty() || node.domain == ownDomain)
            continue;
        if (!used.insert(node.domain).second && opsets.at(node.domain) != node.opset)
            fail("{}: it needs version {} of '{}', but another node needs {}", node.name, node.opset,
                 node.domain, opsets.at(node.domain));
        opsets[node.domain] = node.opset;
    }
    for (const auto& [domain, version] : opsets) {
        onnx::OperatorSetIdProto& entry = *proto.add_opset_import();
        entry.set_domain(domain);
        entry.set_version(version);
    }
    const int needed =
        std::ranges::lower_bound(irVersions, opset, {}, [](const auto& row) { return row.first; })->second;
    proto.set_ir_version(
        std::clamp<std::int64_t>(metadata.irVersion, needed, std::max<int>(needed, onnx::IR_VERSION)));
}

/// An If or Loop needs the types of its subgraph's outputs. Those of a custom operator cannot be inferred, so
/// they are copied from the imported file's declarations.
void declareCustomResults(onnx::GraphProto& main, const Metadata& metadata) {
    forEachOnnxGraph(main, [&](onnx::GraphProto& graph) {
        if (&graph == &main ||
            std::ranges::all_of(graph.node(), [](const auto& node) { return node.domain().empty(); }))
            return;
        for (onnx::ValueInfoProto& output : *graph.mutable_output()) {
            const auto old = metadata.types.find(output.name());
            if (!output.has_type() && old != metadata.types.end() && old->second.element != 0)
                fillOnnxType(*output.mutable_type(), {old->second.containers, old->second.element});
        }
    });
}

/// Turns large Constant nodes into weights, because only initializers can be stored as external data.
void bindLargeConstants(Graph& graph) {
    const Readers readers(graph);
    for (const NodeId id : idsOfAll(graph, "Constant")) {
        const Node constant = graph.node(id);
        const auto* value = attributeOf<Tensor>(constant, "value");
        if (!value || value->size() <= maxInlinedElements || constant.gate)
            continue;
        const std::string name =
            unusedName(isImported(constant) ? constant.outputs[0] : constant.name,
                       [&](const std::string& taken) { return graph.weights().contains(taken); });
        graph.setWeight(name, {*value});
        for (const InputRef& reader : readers.of({id, 0}))
            graph.connect(reader, Binding{name});
    }
}

std::uint64_t bytesOfTensorsIn(const Graph& graph) {
    std::uint64_t bytes = 0;
    for (const Weight& weight : graph.weights() | std::views::values)
        bytes += weight.tensor.bytes().size();
    for (const Node* constant : graph.nodesOf("Constant")) {
        if (const auto* value = attributeOf<Tensor>(*constant, "value"))
            bytes += value->bytes().size();
    }
    return bytes;
}

void warnOfUnrunnableBlocks(ExportDraft& draft) {
    using namespace ops::block_product;
    for (const Node* layer : draft.graph.nodesOf(name)) {
        const Tensor* zeros = draft.graph.boundTensor(*layer, ZeroPoints);
        const auto* bits = attributeOf<std::int64_t>(*layer, "bits");
        if (zeros && isFloat(zeros->element()) && bits && *bits == 8)
            draft.warnings.push_back(layer->name +
                                     ": ONNX Runtime cannot run codes of 8 bits with fractional zero points");
    }
}

struct CheckedModel {
    onnx::ModelProto proto;
    Initializers large;
    Texts warnings;
};

/// Converts the nodes that are not `done`, and those that converting them adds.
void moveAllToOpset(ExportDraft& draft, int opset, const std::set<NodeId>& done) {
    std::vector<NodeId> ids = draft.graph.nodeIds();
    std::erase_if(ids, [&](NodeId id) { return done.contains(id); });
    while (!ids.empty()) {
        const NodeId last = draft.graph.nodeIds().back();
        for (const NodeId id : ids)
            withErrorContext(std::string(draft.graph.node(id).name), [&] { moveToOpset(draft, id, opset); });
        ids = draft.graph.nodeIds();
        std::erase_if(ids, [&](NodeId id) { return id <= last; });
    }
}

CheckedModel modelInOpset(ExportDraft draft, const Model& source, int opset, OnnxHelper& helper) {
    const Metadata& metadata = source.metadata;
    moveAllToOpset(draft, opset, {});
    // The record names the nodes as they are written, so routing is rewritten last.
    const Graph routed = draft.graph;
    const bool isRouted = rewriteRouting(draft);
    if (isRouted) {
        std::set<NodeId> done;
        for (const Node& node : routed.nodes()) {
            if (!node.is(own::merge))
                done.insert(node.id);
        }
        moveAllToOpset(draft, opset, done);
    }

    CheckedModel model;
    onnx::GraphProto& graph = *model.proto.mutable_graph();
    WrittenGraph written = writeOnnxGraph(draft, graph);
    for (const auto& [name, tensor] : written.initializers) {
        if (tensor.size() > maxInlinedElements && isNumber(tensor.element())) {
            model.large.emplace_back(name, tensor);
        } else {
            onnx::TensorProto& initializer = *graph.add_initializer();
            initializer.set_name(name);
            fillOnnxTensor(initializer, tensor);
        }
    }
    writeOpsets(model.proto, draft.graph, metadata, opset);
    declareCustomResults(graph, metadata);
    const std::vector<DeclaredType> inferred = inferOnnxOutputs(helper, model.proto, model.large);
    int index = 0;
    for (const Node* output : routed.nodesOf(own::output)) {
        if (const DeclaredType type = typeToDeclare(draft, *output, inferred[index], metadata);
            type.element != 0)
            fillOnnxType(*graph.mutable_output(index)->mutable_type(), type);
        ++index;
    }
    checkOnnxModel(helper, model.proto, model.large);
    Metadata recorded = withWeightRecord(source, draft.graph);
    if (isRouted)
        addRoutingRecord(recorded, routed, wiringFingerprintOf(graph));
    else
        outlineModulesAsFunctions(model.proto, source, std::move(written.origins));
    writeOnnxMetadata(model.proto, recorded, draft.graph);
    warnOfUnrunnableBlocks(draft);
    model.warnings = std::move(draft.warnings);
    return model;
}

} // namespace

Texts exportOnnx(const Path& path, const Model& model, const Registry& registry, std::uint64_t maxFileBytes) {
    OnnxHelper helper;
    helper.start();
    Model expanded = model;
    expandAllGroups(expanded.graph);
    ops::removeLosses(expanded.graph);
    ExportDraft draft = draftOf(expanded, registry);
    if (bytesOfTensorsIn(draft.graph) > maxFileBytes)
        bindLargeConstants(draft.graph);
    const std::vector<int> opsets = opsetsToTry(expanded);
    Texts obstacles;
    for (const int opset : opsets) {
        CheckedModel checked;
        try {
            checked = modelInOpset(draft, expanded, opset, helper);
        } catch (const Error& error) {
            obstacles.emplace_back(error.what());
            continue;
        }
        if (!obstacles.empty())
            checked.warnings.push_back(std::format("it is written in opset {} instead of {}, because of {}",
                                                   opset, opsets[0], obstacles[0]));
        writeOnnxFile(path, std::move(checked.proto), checked.large, maxFileBytes);
        return checked.warnings;
    }
    fail("{}", obstacles[opsets[0] < defaultOpset ? 1 : 0]);
}

} // namespace ty

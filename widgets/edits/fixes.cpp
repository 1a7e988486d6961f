#include "widgets/edits/fixes.h"

#include "engine/edit/parameters.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "widgets/edits/wiring_edits.h"

#include <algorithm>

namespace ty::ui {
namespace {

/// A graph with only this node, whose wires are replaced by Inputs and Constants of the same types.
Graph trialGraphOf(const Document& document, NodeId id) {
    Graph trial;
    Node node = document.graph().node(id);
    node.parent = topLevel;
    node.gate.reset();
    trial.put(node);
    for (int port = 0; port < node.inputCount(); ++port) {
        const ValueFacts* facts = node.wire(port) ? document.analysis().factsOf(*node.wire(port)) : nullptr;
        if (const std::string* weight = node.boundWeight(port)) {
            trial.setWeight(*weight, document.graph().weights().at(*weight));
        } else if (facts) {
            const NodeId source =
                addNode(trial, builtinOperators().get(facts->constant ? "Constant" : "Input"));
            trial.update(source, [&](Node& standIn) {
                if (facts->constant)
                    standIn.attributes["value"] = *facts->constant;
                else
                    standIn.fixedType = facts->type;
            });
            trial.connect({id, port}, Value{source, 0});
        } else {
            trial.connect({id, port}, {});
        }
    }
    return trial;
}

} // namespace

QString Fix::title() const { return QString::fromStdString("Insert " + definition->title); }

std::optional<Fix> findFix(const Document& document, NodeId id) {
    if (document.analysis().of(id).state != NodeState::Invalid || document.graph().node(id).hasBody())
        return std::nullopt;
    const Node& node = document.graph().node(id);
    for (int port = 0; port < node.inputCount(); ++port) {
        const ValueFacts* facts = node.wire(port) ? document.analysis().factsOf(*node.wire(port)) : nullptr;
        // A Switch's predicate is skipped, since only the user knows what the condition should be.
        if (!facts || facts->type.isTable() || (node.is(own::switchNode) && port == 1))
            continue;
        for (const auto& [type, isWorthTrying] :
             {std::pair("Flatten", facts->type.rank() > 2),
              std::pair("Cast", facts->type.element != ElementType::F32)}) {
            if (!isWorthTrying)
                continue;
            const Fix fix{&builtinOperators().get(type), {id, port}};
            Graph trial = trialGraphOf(document, id);
            wireThrough(trial, addNode(trial, *fix.definition), *fix.definition, fix.wire);
            fitParameters(trial, builtinOperators());
            if (analyze(trial, builtinOperators()).of(id).canRun())
                return fix;
        }
    }
    return std::nullopt;
}

void applyFix(Document& document, const Fix& fix) {
    const Position reader = document.positionOf(fix.wire.node);
    placeNode(document, *fix.definition, {reader.x, reader.y - rowPitch},
              attachmentInWire(document.graph(), fix.wire));
}

} // namespace ty::ui

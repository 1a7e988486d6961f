#include "widgets/canvas/node_offers.h"

#include "engine/analysis/dump.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/common/name_match.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/quick_list.h"
#include "widgets/common/theme.h"
#include "widgets/edits/edits.h"
#include "widgets/edits/module_library.h"
#include "widgets/edits/placement.h"
#include "widgets/edits/port_choice.h"

namespace ty::ui {
namespace {

enum class Fitness : std::uint8_t { Fits, Misfits, Impossible };

/// Lists operators in the palette's order. An operator that does not fit can still be found by searching,
/// since the next edit may fix the mismatch.
std::vector<QuickChoice> operatorChoices(CanvasView& view,
                                         const std::function<Fitness(const Operator&)>& judge,
                                         const std::function<void(const Operator&)>& take) {
    std::vector<QuickChoice> choices;
    for (const Operator* definition : ModuleLibrary::instance().offers()) {
        const Category category = definition->category;
        const Fitness fitness = judge(*definition);
        if (fitness != Fitness::Impossible)
            choices.push_back(
                {toQt(definition->title), fitness == Fitness::Fits ? toQt(nameOf(category)) : "does not fit",
                 theme().of(category), namesOf(*definition), fitness == Fitness::Misfits,
                 [&view, take, definition] { view.document().attempt([&] { take(*definition); }); }});
    }
    return choices;
}

Fitness fitnessFor(const Operator& definition, const Document& document, const Attachment& attachment) {
    if (const std::optional<Value> from = attachment.from) {
        if (attachment.to ? !canSplice(definition) : !canRead(definition, nullptr))
            return Fitness::Impossible;
        return canRead(definition, document.analysis().factsOf(*from)) ? Fitness::Fits : Fitness::Misfits;
    }
    return !attachment.to || canFeed(definition, document, *attachment.to) ? Fitness::Fits
                                                                           : Fitness::Impossible;
}

NodeId soleSelected(const Document& document) {
    const std::optional<NodeId> id = document.selection().soleNode();
    if (!id)
        fail("Select one node first.");
    return *id;
}

/// The popup's screen position: beside `position`, so that the node there stays visible.
QPoint besideOnScreen(const CanvasView& view, Position position) {
    const QPoint pixel = view.mapFromScene(nodeRect(toPoint(position)).topRight()) + QPoint(12, 0);
    const QRect room = view.viewport()->rect();
    return view.viewport()->mapToGlobal(room.contains(pixel) ? pixel
                                                             : QPoint(std::max(0, room.width() - 412), 12));
}

/// The output that a new node should read: the main one, or a Switch's `false` if only its `true` is used.
std::optional<Value> nextOutputOf(const Graph& graph, const Node& node) {
    const std::optional<int> port = mainOutputOf(node);
    if (!port)
        return std::nullopt;
    const Readers readers(graph);
    const bool takesOther =
        node.is(own::switchNode) && !readers.of({node.id, 1}).empty() && readers.of({node.id, 0}).empty();
    return Value{node.id, takesOther ? 0 : *port};
}

} // namespace

void offerNewNodes(CanvasView& view, Position position, const Attachment& attachment) {
    Document& document = view.document();
    const QString verb = attachment.from && attachment.to ? "Insert a node" : "Add a node";
    QuickList::open(
        view, besideOnScreen(view, position),
        attachment.from ? toQt(verb.toStdString() + " after " + describe(document.graph(), *attachment.from))
                        : verb,
        operatorChoices(
            view, [&](const Operator& definition) { return fitnessFor(definition, document, attachment); },
            [&view, position, attachment](const Operator& definition) {
                view.reveal(placeNode(view.document(), definition, position, attachment));
            }));
}

void offerNewNodesAtSelection(CanvasView& view) {
    const Document& document = view.document();
    const Graph& graph = document.graph();
    const std::optional<NodeId> id = document.selection().soleNode();
    if (const std::optional<InputRef> wire = document.selection().wire; wire && wire->port != gatePort) {
        const Position reader = document.positionOf(wire->node);
        offerNewNodes(view, {reader.x, reader.y - rowPitch}, attachmentInWire(graph, *wire));
    } else if (id) {
        const Position above = document.positionOf(*id);
        const int drop = graph.node(*id).is(own::switchNode) ? rowPitch + 20 : rowPitch;
        offerNewNodes(view, freePlace(document.model(), document.scope(), {above.x, above.y + drop}),
                      {nextOutputOf(graph, graph.node(*id))});
    } else {
        offerNewNodes(view, freePlace(document.model(), document.scope(),
                                      toPosition(view.visibleArea().center() - nodeRect().center())));
    }
}

void offerReplacements(CanvasView& view) {
    Document& document = view.document();
    const NodeId id = soleSelected(document);
    const Node& node = document.graph().node(id);
    const Attachment reading{node.wire(0) ? std::optional(*node.wire(0)) : std::nullopt};
    const auto judge = [&](const Operator& definition) {
        const bool isInterface = definition.type == "Input" || definition.type == "Output";
        return isInterface || &definition == document.operatorOf(id)
                   ? Fitness::Impossible
                   : fitnessFor(definition, document, reading);
    };
    std::vector<QuickChoice> choices =
        operatorChoices(view, judge, [&document, id](const Operator& definition) {
            replaceOperator(document, id, definition);
        });
    if (const Operator* own = document.operatorOf(id))
        std::ranges::stable_partition(
            choices, [&](const QuickChoice& choice) { return choice.mark == theme().of(own->category); });
    QuickList::open(view, besideOnScreen(view, document.positionOf(id)),
                    toQt("Replace " + node.name + " with"), std::move(choices));
}

void offerWireEnds(CanvasView& view) {
    Document& document = view.document();
    const Graph& graph = document.graph();
    const NodeItem& source = view.canvas().nodeItem(soleSelected(document));
    const std::set<NodeId> above = upstreamOf(graph, {source.id()});
    std::vector<QuickChoice> choices;
    const auto offer = [&](const PortSpot& output, const NodeItem& reader, const PortSpot& input) {
        const Value from{source.id(), output.port};
        const InputRef to{reader.id(), input.port};
        const Value* present = graph.node(to.node).wire(to.port);
        if (present && *present == from)
            return;
        const QString prefix = source.face().namesOutputs || output.port > 0 ? output.name + " → " : "";
        choices.push_back({prefix + reader.face().name,
                           present ? toQt("in place of " + graph.node(present->node).name) : input.name,
                           theme().of(reader.face().category),
                           {reader.face().name, input.name},
                           present || output.isMinor,
                           [&view, from, to] {
                               view.document().attempt([&] {
                                   if (const std::optional<std::string> refusal =
                                           refusalOf(view.document(), from, to))
                                       fail("{}", *refusal);
                                   connectWire(view.document(), from, to);
                                   view.document().select({{to.node}});
                                   view.reveal(to.node);
                               });
                           }});
    };
    for (const PortSpot& output : source.face().ports | std::views::filter(std::not_fn(&PortSpot::isInput))) {
        for (const NodeId id : graph.childrenOf(document.scope())) {
            for (const PortSpot& input : view.canvas().nodeItem(id).face().ports) {
                if (input.isInput && !input.isGate() && !above.contains(id))
                    offer(output, view.canvas().nodeItem(id), input);
            }
        }
    }
    QuickList::open(view, besideOnScreen(view, document.positionOf(source.id())),
                    "Wire " + source.face().name + " to", std::move(choices));
}

} // namespace ty::ui

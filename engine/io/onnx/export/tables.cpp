// An ONNX sequence holds tensors of one element type. A table that does not is taken apart where it is read:
//
// Before: y = SequenceAt(SequenceConstruct(a, b), 1)      After: y = Identity(b)

#include "engine/io/onnx/export/draft.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ops/common/rules.h"

#include <algorithm>

namespace ty {
namespace {

using Sources = std::vector<Source>;

std::size_t positionIn(const ExportDraft& draft, const Node& node, int port, std::size_t count) {
    const Tensor* stated = draft.constantAt(node, port);
    if (!stated)
        fail("{} computes a position among entries of different types, which ONNX cannot express", node.name);
    const auto position = static_cast<std::int64_t>(stated->at(0));
    return position < 0 ? position + count : position;
}

/// Returns copies of the entries that are gated by `table`, and so are live only when it is.
Sources gatedBy(ExportDraft& draft, const Node& reader, Sources entries, Value table) {
    for (Source& entry : entries) {
        const Value copy = draft.add(reader, "Identity", {entry});
        draft.graph.connect({copy.node, gatePort}, table);
        entry = copy;
    }
    return entries;
}

Sources entriesOfTable(ExportDraft& draft, const Node& reader, Source source);

Sources entriesOfMerge(ExportDraft& draft, const Node& merge) {
    std::vector<Sources> columns;
    for (int port = 0; port < merge.inputCount(); ++port) {
        if (!merge.wire(port))
            continue;
        const Sources entries =
            gatedBy(draft, merge, entriesOfTable(draft, merge, merge.source(port)), *merge.wire(port));
        if (!columns.empty() && columns.size() != entries.size())
            fail("{} joins tables of different lengths and types, which ONNX cannot express", merge.name);
        columns.resize(entries.size());
        for (std::size_t index = 0; index < entries.size(); ++index)
            columns[index].push_back(entries[index]);
    }
    Sources merged;
    for (Sources& column : columns) {
        Node copy = merge;
        copy.inputs = std::move(column);
        copy.outputs = Texts(2);
        copy.standsFor = merge.origins();
        merged.emplace_back(Value{draft.graph.add(std::move(copy)), 0});
    }
    return merged;
}

/// The source of each entry. The table is traced back to the node that built it, or else its entries are
/// extracted with SequenceAt.
Sources entriesOfTable(ExportDraft& draft, const Node& reader, Source source) {
    const Value table = std::get<Value>(source);
    const Node node = draft.graph.node(table.node);
    if (node.is("SequenceConstruct") || node.is("SequenceEmpty"))
        return node.inputs;
    if (node.is("Identity") || node.is(own::switchNode))
        return entriesOfTable(draft, reader, node.source(0));
    const TensorType* type = draft.outline->exact(table);
    const bool isMixed = isMixedTable(draft, table);
    if (type && !isMixed) {
        Sources picked;
        for (std::int64_t index = 0; index < std::ssize(type->entries); ++index)
            picked.emplace_back(
                draft.add(reader, "SequenceAt",
                          {table, draft.addWeight(reader, "position", ops::integerScalar(index))}));
        return picked;
    }
    if (node.is(own::merge))
        return entriesOfMerge(draft, node);
    if (!node.is("SequenceInsert") && !node.is("SequenceErase"))
        fail("its table has entries of different types, which ONNX cannot pass through {}", node.name);
    Sources entries = entriesOfTable(draft, reader, node.source(0));
    const bool inserts = node.is("SequenceInsert");
    const int port = inserts ? 2 : 1;
    const std::size_t end = entries.size() - (inserts ? 0 : 1);
    const auto at =
        entries.begin() + (node.hasInput(port) ? positionIn(draft, node, port, entries.size()) : end);
    if (inserts)
        entries.insert(at, node.source(1));
    else
        entries.erase(at);
    return entries;
}

/// Replaces a node that reads a table. The table becomes the node's gate, so that the node is still dead when
/// the table is.
void replaceReader(ExportDraft& draft, const Node& node, const std::string& op, Sources inputs) {
    const Value table = *node.wire(0);
    if (node.gate)
        inputs = gatedBy(draft, node, std::move(inputs), *node.gate);
    draft.replace(node.id, op, std::move(inputs));
    draft.graph.connect({node.id, gatePort}, table);
}

/// Sums a table of unknown length with a Loop of broadcasting Adds.
void sumInLoop(ExportDraft& draft, const Node& sum) {
    Graph& graph = draft.graph;
    const Source table = sum.source(0);
    const Source last = draft.addWeight(sum, "last", ops::integerScalar(-1));
    const Value iterations = draft.add(sum, "Add", {draft.add(sum, "SequenceLength", {table}), last});
    draft.replace(sum.id, "Loop", {iterations, {}, draft.add(sum, "SequenceAt", {table, last}), table},
                  {{"carried", std::int64_t{1}}});
    graph.update(sum.id, [](Node& node) { node.domain = ownDomain; });
    const Value iteration{addBodyInput(graph, sum.id, "iteration"), 0};
    const Value running{addBodyInput(graph, sum.id, "running"), 0};
    const Value total{addBodyInput(graph, sum.id, "total"), 0};
    const Value entries{addBodyInput(graph, sum.id, "entries"), 0};
    const Node inside{.id = sum.id, .name = sum.name, .parent = sum.id};
    addBodyOutput(graph, sum.id, "go on", running);
    addBodyOutput(graph, sum.id, "next",
                  draft.add(inside, "Add", {total, draft.add(inside, "SequenceAt", {entries, iteration})}));
}

/// ONNX's Sum is only for floats.
void sumAsAdditions(ExportDraft& draft, const Node& sum) {
    Source total = sum.source(0);
    for (int port = 1; port < sum.inputCount() - 1; ++port)
        total = draft.add(sum, "Add", {total, sum.source(port)});
    if (sum.inputCount() > 1)
        draft.replace(sum.id, "Add", {total, sum.inputs.back()});
    else
        draft.replace(sum.id, "Identity", {total});
}

void rewriteSum(ExportDraft& draft, const Node& sum, const TensorType& type) {
    if (type.isTable() && !draft.exactTypeAt(sum, 0) && !isMixedTable(draft, *sum.wire(0))) {
        sumInLoop(draft, sum);
        return;
    }
    if (type.isTable())
        replaceReader(draft, sum, "Sum", entriesOfTable(draft, sum, sum.source(0)));
    if (isInteger((type.entries.empty() ? type : type.entries[0]).element))
        sumAsAdditions(draft, Node(draft.graph.node(sum.id)));
}

/// SequenceEmpty needs an element type in ONNX. This finds it from the tables that are later built from the
/// empty one.
std::optional<ElementType> laterElementOf(const ExportDraft& draft, Value empty) {
    const Readers readers(draft.graph);
    std::vector<Value> tables{empty};
    for (std::size_t at = 0; at < tables.size(); ++at) {
        const std::optional<TensorType> type = draft.outline->find(tables[at]);
        if (type && !type->entries.empty())
            return type->entries[0].element;
        for (const InputRef& inputRef : readers.of(tables[at])) {
            const Node& reader = draft.graph.node(inputRef.node);
            if (const auto entry = reader.is("SequenceInsert") ? draft.typeAt(reader, 1) : std::nullopt)
                return entry->element;
            if (reader.is(own::merge)) {
                for (int port = 0; port < reader.inputCount(); ++port) {
                    if (const auto other = draft.typeAt(reader, port); other && !other->entries.empty())
                        return other->entries[0].element;
                }
            }
            if (reader.is(own::loop) && inputRef.port != gatePort)
                tables.push_back({bodyOf(draft.graph, reader.id).inputs.at(inputRef.port), 0});
            for (int port = 0; port < reader.outputCount() &&
                               (reader.is(own::switchNode) || reader.is("Identity") || reader.is(own::merge));
                 ++port)
                tables.push_back({reader.id, port});
        }
    }
    return std::nullopt;
}

/// If erasing an entry from a mixed table leaves a uniform one, the SequenceErase becomes a SequenceConstruct
/// of the remaining entries.
void repackIfUniform(ExportDraft& draft, const Node& node) {
    const std::optional<TensorType> type = draft.outline->find({node.id, 0});
    if (!type || isMixedTable(draft, {node.id, 0}))
        return;
    Sources entries = entriesOfTable(draft, node, node.source(0));
    entries.erase(entries.begin() +
                  (node.hasInput(1) ? positionIn(draft, node, 1, entries.size()) : entries.size() - 1));
    replaceReader(draft, node, "SequenceConstruct", std::move(entries));
}

} // namespace

bool isMixedTable(const ExportDraft& draft, Value value) {
    const std::optional<TensorType> type = draft.outline->find(value);
    return type && std::ranges::any_of(type->entries, [&](const TensorType& entry) {
               return !isElement(entry.element) || entry.element != type->entries[0].element;
           });
}

void rewriteTables(ExportDraft& draft, NodeId id) {
    const Node node = draft.graph.node(id);
    if (node.is("SequenceEmpty") && !node.attributes.contains("dtype")) {
        if (const std::optional<ElementType> element = laterElementOf(draft, {id, 0});
            element && isElement(*element))
            draft.setAttribute(id, "dtype", std::int64_t{traitsOf(*element).onnxCode});
    }
    if (node.is("SplitToSequence") && node.hasInput(1) && !isImported(node))
        draft.eraseAttribute(id, "keepdims");
    const std::optional<TensorType> type = draft.typeAt(node, 0);
    if (!type)
        return;
    if (node.is("Sum"))
        rewriteSum(draft, node, *type);
    if (node.is("Concat") && type->isTable())
        draft.replace(id, "ConcatFromSequence", node.inputs, node.attributes);
    if (!type->isTable() || !isMixedTable(draft, *node.wire(0)))
        return;
    if (node.is("SequenceAt")) {
        const Sources entries = entriesOfTable(draft, node, node.source(0));
        replaceReader(draft, node, "Identity", {entries.at(positionIn(draft, node, 1, entries.size()))});
    } else if (node.is("SequenceLength")) {
        const std::int64_t length = std::ssize(entriesOfTable(draft, node, node.source(0)));
        replaceReader(draft, node, "Identity", {draft.addWeight(node, "length", ops::integerScalar(length))});
    } else if (node.is("SequenceErase")) {
        repackIfUniform(draft, node);
    } else if (node.is(own::output)) {
        fail("an ONNX sequence holds tensors of one type, but this is a {}; select its entries as outputs",
             toString(*type));
    }
}

} // namespace ty

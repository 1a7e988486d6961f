#include "engine/io/pytorch/trace.h"

#include "engine/core/text.h"

#include <algorithm>

namespace ty {
namespace {

std::string_view propertyIn(const Annotation& annotation, std::string_view key) {
    const auto found =
        std::ranges::find(annotation.properties, key, [](const auto& entry) { return entry.first; });
    return found == annotation.properties.end() ? std::string_view() : found->second;
}

/// Empty unless both marks are there.
std::string_view textBetween(std::string_view text, std::string_view opening, std::string_view closing) {
    const std::size_t start = text.find(opening);
    const std::size_t end =
        start == std::string_view::npos ? start : text.find(closing, start + opening.size());
    return end == std::string_view::npos ? std::string_view()
                                         : text.substr(start + opening.size(), end - start - opening.size());
}

/// Parses a list such as "['a', 'b']".
Texts stringsOfPythonList(std::string_view list) {
    Texts items = itemsOfPythonList(list);
    for (std::string& item : items)
        item = std::string(textBetween(item, "'", "'"));
    return items;
}

} // namespace

Texts itemsOfPythonList(std::string_view list) {
    Texts items(1);
    int depth = 0;
    for (const char letter : list) {
        depth -= letter == ')' || letter == ']' ? 1 : 0;
        if (depth == 1 && letter == ',')
            items.emplace_back();
        else if (depth > 0 && (letter != ' ' || !items.back().empty()))
            items.back() += letter;
        depth += letter == '(' || letter == '[' ? 1 : 0;
        if (depth <= 0)
            break;
    }
    std::erase(items, "");
    return items;
}

std::string operatorOfValue(const std::string& value) {
    const std::string stem = withoutNumber(value);
    return stem.size() < value.size() && stem.ends_with('_') ? stem.substr(0, stem.size() - 1) : value;
}

Texts TracedCall::valuesRead() const {
    Texts values;
    const std::string text = join(arguments, ",") + "," + keywords;
    for (std::size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 1))
        values.push_back(text.substr(at + 1, text.find_first_of(",])}", at) - at - 1));
    return values;
}

PyTorchTrace::PyTorchTrace(const Metadata& metadata) : metadata_(metadata) {
    // "p_fc_weight: PARAMETER target='fc.weight'", or "linear: USER_OUTPUT".
    for (const std::string& line :
         split(propertyIn(metadata.graph, "pkg.torch.export.ExportedProgram.graph_signature"), '\n')) {
        const std::string value = line.substr(0, line.find(':'));
        const std::string name(textBetween(line, "target='", "'"));
        const bool isParameter = line.find(": PARAMETER ") != std::string::npos;
        if (line.ends_with(": USER_OUTPUT"))
            results_.push_back(value);
        if (name.empty() || line.find("MUTATION") != std::string::npos)
            continue;
        storedAs_[value] = name;
        stored_[name] = isParameter;
        if (isParameter)
            parameters_.push_back(name);
    }
}

std::string PyTorchTrace::storedAs(const std::string& value) const {
    const auto found = storedAs_.find(value);
    return found == storedAs_.end() ? "" : found->second;
}

std::string PyTorchTrace::propertyOf(const Node& node, std::string_view key) const {
    const auto found = node.outputs.empty() ? metadata_.nodes.end() : metadata_.nodes.find(node.outputs[0]);
    return found == metadata_.nodes.end() ? "" : std::string(propertyIn(found->second, key));
}

/// "%relu : [num_users=1] = call_function[target=torch.ops.aten.relu.default](args = (%x,), kwargs = {})"
TracedCall PyTorchTrace::callOf(const Node& node) const {
    const std::string text = propertyOf(node, "pkg.torch.onnx.fx_node");
    const std::size_t arguments = text.find("(args = (");
    if (arguments == std::string::npos)
        return {};
    return {std::string(textBetween(text, "%", " ")), std::string(textBetween(text, "torch.ops.aten.", ".")),
            itemsOfPythonList(std::string_view(text).substr(text.find('(', arguments + 1))),
            std::string(textBetween(text, "kwargs = {", "}"))};
}

std::string PyTorchTrace::moduleOf(const Node& node) const {
    const Texts scopes = stringsOfPythonList(propertyOf(node, "pkg.torch.onnx.name_scopes"));
    return scopes.size() < 2 ? "" : scopes[scopes.size() - 2]; // The last is the call's own name.
}

Texts PyTorchTrace::foldedFrom(const std::string& weight) const {
    const auto found = metadata_.values.find(weight);
    return found == metadata_.values.end()
               ? Texts()
               : stringsOfPythonList(propertyIn(found->second, "pkg.onnxscript.optimizer.folded_from"));
}

} // namespace ty

#include "widgets/edits/data_edits.h"

#include "engine/data/inputs/text_inputs.h"
#include "engine/ops/control/preparation.h"
#include "widgets/common/plain_text.h"

namespace ty::ui {

void setDataSet(Document& document, const DataReference& data) {
    document.edit(data.path.empty() ? "clear the data" : "choose data",
                  [&](Model& model) { model.data = data; });
}

void typeText(Document& document, const Texts& texts) {
    const TextInputs typed = texts.empty() ? TextInputs() : inputsForText(document.graph(), texts);
    document.edit("type text", [&](Model& model) {
        for (const Node* input : document.graph().nodesOf(own::input)) {
            if (!tokenRoleOf(*input))
                continue;
            model.graph.update(input->id, [&](Node& node) {
                for (const char* name : {"samples", "source", "text"})
                    node.attributes.erase(name);
                if (const auto tensor = typed.tensors.find(interfaceName(node));
                    tensor != typed.tensors.end())
                    node.attributes["samples"] = adaptedToInput(tensor->second, node);
                if (!texts.empty() && ops::takesText(node))
                    node.attributes.insert({{"text", texts}, {"source", join(texts, " | ")}});
            });
        }
    });
    if (!texts.empty())
        emit document.samplesGiven();
    if (!typed.remark.empty())
        emit document.noticed(toQt(typed.remark));
}

Texts typedText(const Graph& graph) {
    const Node* input = textInputOf(graph);
    return input && input->attributes.contains("samples") ? ops::settingOf<Texts>(*input, "text") : Texts();
}

std::optional<NodeId> presentingOutputOf(const Graph& graph) {
    for (const Node* output : graph.nodesOf(own::output)) {
        if (ops::presentationOf(*output) != ops::Presentation::Values)
            return output->id;
    }
    return std::nullopt;
}

void selectAnswer(Document& document, NodeId fallback) {
    document.enter(topLevel);
    document.select({{presentingOutputOf(document.graph()).value_or(fallback)}});
}

} // namespace ty::ui

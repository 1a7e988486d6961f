#include "app/window/render.h"
#include "engine/model/name_scopes.h"
#include "widgets/canvas/picture.h"

#include <QApplication>

namespace ty::app {

void render(const ModelArguments& model, const RenderArguments& arguments) {
    Model drawn = openModel(model, ModelUse::Inspecting);
    applyShapes(drawn.graph, model.choices);
    if (!arguments.expanded)
        collapseIfImported(drawn);
    const Node* body = drawn.graph.findNode(arguments.inside);
    if (!arguments.inside.empty() && !(body && body->hasBody()))
        fail("--inside: the model has no module or loop named '{}'", arguments.inside);
    const NodeId scope = body ? body->id : topLevel;

    qputenv("QT_QPA_PLATFORM", "offscreen");
    std::string name = "tensoryard";
    std::array<char*, 2> words{name.data(), nullptr};
    int wordCount = 1;
    const QApplication application(wordCount, words.data());
    ui::savePicture(arguments.target, std::move(drawn), scope);
}

} // namespace ty::app

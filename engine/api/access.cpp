#include "engine/api/access.h"

namespace tensoryard {

PortIndex::PortIndex(const std::vector<const ty::Node*>& nodes, std::string_view role) : role_(role) {
    for (const ty::Node* node : nodes) {
        places_.emplace(interfaceName(*node), names_.size());
        names_.push_back(interfaceName(*node));
    }
}

std::size_t PortIndex::of(std::string_view name) const {
    const auto found = places_.find(name);
    if (found == places_.end())
        throw Error(std::format("the model has no {} named '{}'; it has {}", role_, name,
                                names_.empty() ? "none" : ty::join(names_, ", ")));
    return found->second;
}

OpenModel::OpenModel(ty::Model opened, const ty::RunSettings& settings)
    : model(std::move(opened)),
      shared(std::make_shared<const ty::SharedModel>(model.graph, settings)),
      inputs(shared->inputs(), "input"),
      outputs(shared->outputs(), "output") {}

ty::NamedInputs Access::of(const Tensors& tensors) {
    ty::NamedInputs named;
    for (const auto& [name, tensor] : tensors)
        named[name] = of(tensor);
    return named;
}

Tensor Access::wrap(ty::Tensor values) { return Tensor(std::make_shared<Tensor::Impl>(std::move(values))); }

Recording Access::wrap(ty::Recording recording) {
    return Recording(std::make_shared<Recording::Impl>(std::move(recording)));
}

Model Access::wrap(ty::Model model, const ty::RunSettings& settings) {
    return Model(
        std::make_unique<Model::Impl>(std::make_shared<const OpenModel>(std::move(model), settings)));
}

ty::ElementType numberTypeNamed(std::string_view type) {
    const auto element = ty::findElementType(&ty::ElementTraits::name, type);
    if (!element || !isNumber(*element))
        throw Error(std::format("'{}' is not a type of numbers", type));
    return *element;
}

void tell(const NoteListener& onNote, const Names& notes) {
    for (const std::string& note : notes) {
        if (onNote && !note.empty())
            onNote(note);
    }
}

} // namespace tensoryard

#pragma once

#include "engine/api/tensoryard.h"
#include "engine/report/recording.h"
#include "engine/session/shared_model.h"

/// What the public classes hold, and the conversions to and from the engine's own types.
namespace tensoryard {

struct Tensor::Impl {
    ty::Tensor values;
};

struct Recording::Impl {
    ty::Recording recording;
};

/// The places of a model's inputs, or of its outputs, by their names.
class PortIndex {
public:
    /// `role` is "input" or "output".
    PortIndex(const std::vector<const ty::Node*>& nodes, std::string_view role);

    const Names& names() const { return names_; }
    /// Throws Error, listing the names.
    std::size_t of(std::string_view name) const;

private:
    std::string_view role_;
    Names names_;
    std::map<std::string, std::size_t, std::less<>> places_;
};

/// What a Model and its Contexts share. It never changes.
struct OpenModel {
    OpenModel(ty::Model opened, const ty::RunSettings& settings);

    ty::Model model;
    std::shared_ptr<const ty::SharedModel> shared;
    PortIndex inputs;
    PortIndex outputs;
};

struct Model::Impl {
    std::shared_ptr<const OpenModel> open;
    std::mutex mutex;
    std::vector<Context> idle; ///< The contexts that run() is not using.
};

struct Access {
    static const ty::Tensor& of(const Tensor& tensor) { return tensor.impl_->values; }
    static const std::shared_ptr<const OpenModel>& of(const Model& model) { return model.impl_->open; }
    static ty::NamedInputs of(const Tensors& tensors);

    static Tensor wrap(ty::Tensor values);
    static Recording wrap(ty::Recording recording);
    static Model wrap(ty::Model model, const ty::RunSettings& settings);
};

/// Converts the engine's ty::Error into the public Error.
template <class Action>
auto translatingErrors(const Action& action) {
    try {
        return action();
    } catch (const ty::Error& error) {
        throw Error(error.what());
    }
}

/// Throws Error for any other name.
ty::ElementType numberTypeNamed(std::string_view type);

/// Passes on the notes that are not empty.
void tell(const NoteListener& onNote, const Names& notes);

} // namespace tensoryard

// The part of NodeWriter that makes layers, parameters and buffers. Each weight has one member that holds it,
// so that it stays tied and the state dict has it once.

#include "engine/io/pytorch/code/node_writer.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

/// A longer constant becomes a buffer.
constexpr std::int64_t mostElementsInCode = 8;

Expr nestedList(const Tensor& values, std::size_t axis, std::int64_t& next) {
    if (axis == values.extents().size())
        return hinted("value", elementLiteral(values, next++));
    Exprs items;
    for (std::int64_t at = 0; at < values.extents()[axis]; ++at)
        items.push_back(nestedList(values, axis + 1, next));
    return listOf(std::move(items));
}

std::string contentKeyOf(const Expr& constructor, const std::vector<StoredTensor>& tensors) {
    std::string key = toText(constructor);
    for (const StoredTensor& tensor : tensors) {
        key += std::format("\n{} {} {}", tensor.name, tensor.isTransposed,
                           tensor.values ? tensor.values->contentHash() : "");
        for (const WeightRun& run : tensor.runs)
            key += std::format(" {} {} {} {}", run.weight.size(), run.weight, run.first, run.count);
    }
    return key;
}

} // namespace

const std::string* NodeWriter::weightName(const Source& source) const {
    const Source own = translation_.originOf(source);
    const auto* binding = std::get_if<Binding>(&own);
    return binding ? &translation_.graph.weights().find(binding->weight)->first : nullptr;
}

const Weight* NodeWriter::weight(int port) const {
    const std::string* name = weightName(node_.source(port));
    return name ? &translation_.graph.weights().at(*name) : nullptr;
}

StoredTensor NodeWriter::stored(const std::string& name, const std::string& weight) const {
    const Weight& held = translation_.graph.weights().at(weight);
    dtypeOf(held.tensor.element());
    StoredTensor tensor{name, held.tensor.type()};
    tensor.isFrozen = held.role != WeightRole::Trainable;
    tensor.isBuffer = held.role == WeightRole::State;
    // Exporters merge equal constants, so each reader of one gets a copy.
    if (held.role == WeightRole::Constant &&
        (translation_.model.foldedWeights.contains(weight) || translation_.weights.contains(weight)))
        tensor.values = held.tensor;
    else
        tensor.runs = {{weight, 0, held.tensor.size()}};
    return tensor;
}

Texts NodeWriter::holdingScope() const {
    Texts holder = scope();
    for (Texts outer = holder; !outer.empty(); outer.pop_back()) {
        if (translation_.memberPaths.contains(outer))
            holder = parentOf(outer);
    }
    return holder;
}

Texts NodeWriter::freePath(const Texts& wanted) {
    Texts path = listing_.paths.cleaned(wanted);
    // A layer of PyTorch's own cannot hold further members.
    for (Texts outer = parentOf(path); !outer.empty(); outer.pop_back()) {
        if (translation_.memberPaths.contains(outer))
            return listing_.paths.unused(parentOf(outer), outer.back() + "_" + path.back());
    }
    if (translation_.memberPaths.contains(path))
        return listing_.paths.unused(parentOf(path), path.back());
    const auto next = translation_.memberPaths.lower_bound(path);
    return next != translation_.memberPaths.end() && isWithin(*next, path)
               ? listing_.paths.unused(path, "layer")
               : path;
}

Expr NodeWriter::addMember(Member member) {
    translation_.memberPaths.insert(member.path);
    listing_.members.push_back(std::move(member));
    return reference(Expr::Kind::Member, static_cast<int>(listing_.members.size()) - 1);
}

bool NodeWriter::isLayerOfItsOwn() const {
    return !place_.name.empty() || translation_.isLayerScope(place_.scope);
}

bool NodeWriter::isListedLayer() const {
    return place_.name.empty() && translation_.isLayerScope(place_.scope) &&
           positionNamedBy(place_.scope.back());
}

Texts NodeWriter::layerPath(const std::vector<StoredTensor>& tensors) {
    const bool isImported = !place_.isInModule && !node_.outputs[0].empty();
    for (const StoredTensor& tensor : isImported ? tensors : std::span<const StoredTensor>()) {
        const Texts path =
            tensor.runs.empty() ? Texts() : pathOfWeight(translation_.graph, tensor.runs[0].weight);
        if (path.size() > 1 && path.back() == tensor.name)
            return freePath(parentOf(path));
    }
    if (!place_.name.empty())
        return freePath(childOf(place_.scope, place_.name));
    if (translation_.isLayerScope(place_.scope))
        return freePath(place_.scope);
    const std::string& prefix = context_.definition().namePrefix;
    return listing_.paths.unused(holdingScope(), prefix.empty() ? variableNameFor(node_.op) : prefix);
}

Expr NodeWriter::layer(const Expr& constructor) {
    const auto keyAt = [&](const Texts& path) { return toText(constructor) + "\n" + join(path, "\n"); };
    const Texts path = place_.name.empty() ? place_.scope : childOf(place_.scope, place_.name);
    // TorchScript names the second call of relu relu_1.
    if (place_.isTraced && !path.empty() && withoutNumber(path.back()).ends_with('_')) {
        const std::string stem = withoutNumber(path.back());
        const auto first = translation_.membersByContent.find(
            keyAt(childOf(parentOf(path), stem.substr(0, stem.size() - 1))));
        if (first != translation_.membersByContent.end()) {
            place_.scope.pop_back();
            return reference(Expr::Kind::Member, first->second);
        }
    }
    const auto [entry, isNew] = translation_.membersByContent.try_emplace(keyAt(path));
    if (isNew)
        entry->second = addMember({layerPath({}), constructor}).id;
    return reference(Expr::Kind::Member, entry->second);
}

std::optional<Expr> NodeWriter::layerWith(Expr constructor, const std::vector<Slot>& slots) {
    std::vector<StoredTensor> tensors;
    for (const Slot& slot : slots) {
        const std::string* name = weightName(slot.source);
        if (!name && slot.source != Source())
            return std::nullopt;
        if (!name)
            continue;
        StoredTensor& tensor = tensors.emplace_back(stored(slot.name, *name));
        tensor.isTransposed = slot.isTransposed;
        if (slot.isTransposed)
            std::ranges::reverse(tensor.type.shape);
        if (slot.extents)
            tensor.type.shape = toShape(*slot.extents);
    }
    return layerHolding(std::move(constructor), std::move(tensors));
}

std::optional<Expr> NodeWriter::layerHolding(Expr constructor, std::vector<StoredTensor> tensors) {
    if (tensors.empty())
        return layer(constructor);
    if (const ElementType element = tensors[0].type.element; element != ElementType::F32)
        constructor.parts.push_back(py("f(dtype=$0)", dtypeOf(element)).parts[1]);
    std::map<std::string, std::int64_t> counts;
    for (const StoredTensor& tensor : tensors) {
        for (const WeightRun& run : tensor.runs)
            counts[run.weight] += run.count;
    }
    const std::string key = contentKeyOf(constructor, tensors);
    if (const auto same = translation_.membersByContent.find(key);
        same != translation_.membersByContent.end() && !counts.empty())
        return reference(Expr::Kind::Member, same->second);
    for (const auto& [name, count] : counts) {
        if (translation_.weights.contains(name) ||
            count != translation_.graph.weights().at(name).tensor.size())
            return std::nullopt;
    }
    Expr member = addMember({layerPath(tensors), std::move(constructor), tensors});
    translation_.membersByContent[key] = member.id;
    for (const std::string& name : counts | std::views::keys)
        translation_.weights[name] = {};
    for (const StoredTensor& tensor : tensors) {
        const Tensor* own = tensor.runs.size() == 1
                                ? &translation_.graph.weights().at(tensor.runs[0].weight).tensor
                                : nullptr;
        if (!own || own->size() != tensor.runs[0].count)
            continue;
        const Expr held = attributeExpr(member, tensor.name);
        translation_.weights[tensor.runs[0].weight] = tensor.isTransposed ? py("$0.T", held)
                                                      : tensor.type == own->type()
                                                          ? held
                                                          : py("$0.reshape($1)", held, own->extents());
    }
    return member;
}

Expr NodeWriter::addTensorMember(const Texts& path, const StoredTensor& tensor) {
    Exprs sizes;
    for (const Dim& extent : tensor.type.shape)
        sizes.push_back(size(extent));
    const Expr zeros = py(sizes.empty() ? "torch.zeros($0, dtype=$1?torch.float32)"
                                        : "torch.zeros(*$0, dtype=$1?torch.float32)",
                          sizes, dtypeOf(tensor.type.element));
    return addMember(
        {path,
         tensor.isBuffer ? zeros : py("nn.Parameter($0, requires_grad=$1?True)", zeros, !tensor.isFrozen),
         {tensor}});
}

std::optional<Expr> NodeWriter::transposedParameter(const std::string& weight, const Texts& path) {
    if (translation_.weights.contains(weight))
        return std::nullopt;
    StoredTensor tensor = stored("", weight);
    tensor.isTransposed = true;
    std::ranges::reverse(tensor.type.shape);
    Expr member = addTensorMember(freePath(path), tensor);
    translation_.weights[weight] = py("$0.T", member);
    return member;
}

Expr NodeWriter::weightTensor(const std::string& name) {
    if (const auto held = translation_.weights.find(name); held != translation_.weights.end()) {
        if (held->second.is(Expr::Kind::Nothing))
            fail("it shares the weight {} with a recurrent layer, whose gates PyTorch orders differently",
                 name);
        return held->second;
    }
    const Texts told = pathOfWeight(translation_.graph, name);
    const bool isImported = !node_.outputs.empty() && !node_.outputs[0].empty() && !place_.isInModule;
    Texts path;
    if (!told.empty() && isImported) {
        path = freePath(told);
    } else {
        // On the canvas, a node's weight is named after it, as block/scale.B is.
        const std::string own = name.substr(name.rfind('/') + 1);
        const std::string plain = node_.is("Add") ? "bias" : "weight";
        path = listing_.paths.unused(holdingScope(), told.empty()                       ? plain
                                                     : std::ranges::count(own, '.') > 1 ? told.back()
                                                                                        : own);
    }
    return translation_.weights[name] = addTensorMember(path, stored("", name));
}

Expr NodeWriter::constantTensor(const Tensor& values, const Source& source) {
    if (values.type().isTable()) {
        Exprs entries;
        for (const Tensor& entry : values.entries())
            entries.push_back(constantTensor(entry, {}));
        return listOf(std::move(entries));
    }
    dtypeOf(values.element());
    const std::string* name = weightName(source);
    const bool isModels = name && !translation_.model.foldedWeights.contains(*name);
    const Texts told = isModels ? pathOfWeight(translation_.graph, *name) : Texts();
    if (values.size() == 0)
        return made(py("torch.zeros($0)", values.extents()), values.element());
    if (std::int64_t next = 0; values.size() <= (told.empty() ? mostElementsInCode : 1))
        return made(py("torch.tensor($0)", nestedList(values, 0, next)), values.element());
    const auto [entry, isNew] = translation_.membersByContent.try_emplace(
        values.contentHash() + (isModels ? *name : "") + join(scope(), "\n"));
    if (!isNew)
        return reference(Expr::Kind::Member, entry->second);
    StoredTensor tensor =
        isModels ? stored("", *name) : StoredTensor{.type = values.type(), .values = values};
    tensor.isBuffer = true;
    const std::string given = !told.empty()       ? told.back()
                              : name && !isModels ? translation_.model.foldedWeights.at(*name)
                                                  : "";
    const bool keepsPath = place_.isTraced && told.size() > 1 && !tensor.values;
    const Expr member =
        addTensorMember(keepsPath ? freePath(told)
                                  : listing_.paths.unused(holdingScope(), given.empty() ? "constant" : given),
                        tensor);
    if (isModels)
        translation_.weights.try_emplace(*name, member);
    entry->second = member.id;
    return member;
}

} // namespace ty::pytorch

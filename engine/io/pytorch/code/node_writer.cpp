// The part of NodeWriter that reads inputs and gives results.

#include "engine/io/pytorch/code/node_writer.h"

#include "engine/ir/weights.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

void requireTorchType(const TensorType& type) {
    if (!type.isTable())
        dtypeOf(type.element);
    std::ranges::for_each(type.entries, requireTorchType);
}

/// The name of the last layer that the expression calls.
std::string layerNameIn(const Expr& value, const Listing& listing) {
    std::string name;
    forEachPart(value, [&](const Expr& part) {
        if (part.is(Expr::Kind::Call) && part.parts[0].is(Expr::Kind::Member) && name.empty())
            name = listing.members[part.parts[0].id].path.back();
    });
    return positionNamedBy(name) ? "" : name;
}

} // namespace

Expr dtypeOf(ElementType element) {
    using enum ElementType;
    static const std::map<ElementType, std::string> names{
        {Bool, "bool"}, {I8, "int8"},     {I16, "int16"},     {I32, "int32"},   {I64, "int64"},
        {U8, "uint8"},  {F16, "float16"}, {BF16, "bfloat16"}, {F32, "float32"}, {F64, "float64"}};
    if (!names.contains(element))
        fail("PyTorch does not compute with values of the type {}", nameOf(element));
    return nameExpr("torch." + names.at(element));
}

NodeWriter::NodeWriter(Translation& translation, const Node& node)
    : translation_(translation),
      listing_(translation.listing),
      node_(node),
      context_(contextOf(translation.graph, translation.registry, translation.analysis, node.id)),
      place_(translation.placeOf(node)) {}

const TensorType& NodeWriter::type(int port) const {
    if (!context_.has(port))
        fail("PyTorch code needs the rank of its input {}, which only a run tells",
             context_.definition().inputName(port));
    return context_.type(port);
}

const TensorType& NodeWriter::resultType() const {
    const ValueFacts* facts = translation_.analysis.factsOf({node_.id, 0});
    if (!facts)
        fail("PyTorch code needs the rank of its result, which only a run tells");
    return facts->type;
}

bool NodeWriter::isRead(int output) const {
    return std::ranges::any_of(translation_.readers.of({node_.id, output}),
                               [](InputRef reader) { return reader.port != gatePort; });
}

const Node* NodeWriter::producer(int port, OperatorName op) const {
    const Source source = origin(port);
    const auto* value = std::get_if<Value>(&source);
    const Node* node = value ? &translation_.graph.node(value->node) : nullptr;
    return node && node->is(op) ? node : nullptr;
}

const Node* NodeWriter::onlyReader(OperatorName op, int output) const {
    const Analysis& analysis = translation_.analysis;
    const Node* only = nullptr;
    for (const InputRef& reader : translation_.readers.of({node_.id, output})) {
        if (only || reader.port == gatePort)
            return nullptr;
        only = &translation_.graph.node(reader.node);
    }
    return only && only->is(op) && analysis.of(only->id).guard == analysis.of(node_.id).guard ? only
                                                                                              : nullptr;
}

const Tensor* NodeWriter::fixed(int port) const {
    const Source source = origin(port);
    if (const auto* value = std::get_if<Value>(&source)) {
        if (translation_.model.variableNodes.contains(value->node))
            return nullptr;
        const ValueFacts* facts = translation_.analysis.factsOf(*value);
        return facts && facts->constant ? &*facts->constant : nullptr;
    }
    const Weight* bound = weight(port);
    return bound && (bound->role == WeightRole::Constant || !isFloat(bound->tensor.element()))
               ? &bound->tensor
               : nullptr;
}

void NodeWriter::requireFixed(int port) const {
    if (has(port) && (!fixed(port) || !context_.constant(port)))
        fail("PyTorch code needs its input {} to be a constant", context_.definition().inputName(port));
}

bool NodeWriter::isFilledWith(int port, double value) const {
    const Tensor* values = fixed(port);
    return values && values->size() > 0 && ty::isNumber(values->element()) && values->at(0) == value &&
           holdsOneValue(*values);
}

bool NodeWriter::holdsSizes(int port) const {
    if (!context_.has(port) || !isInteger(context_.element(port)) || rank(port) > 1 ||
        !isConcrete(type(port)) || !isSmall(type(port)))
        return false;
    const Shape elements = context_.elements(port);
    return !std::ranges::all_of(elements, [](const Dim& size) { return size.number().has_value(); }) &&
           std::ranges::all_of(elements, [&](const Dim& size) { return translation_.canExpress(size); });
}

Operand NodeWriter::operand(int port) {
    const Source source = origin(port);
    if (const Tensor* values = fixed(port))
        return {constantTensor(*values, source)};
    if (const std::string* name = weightName(source))
        return {weightTensor(*name)};
    if (!std::holds_alternative<Value>(source))
        fail("its input {} is not connected", context_.definition().inputName(port));
    const Value value = std::get<Value>(source);
    if (translation_.rearrangesWeights(value.node))
        translation_.write(translation_.graph.node(value.node));
    return translation_.values.at(value);
}

Expr NodeWriter::tensor(int port) {
    if (!fixed(port) && holdsSizes(port)) {
        const Exprs sizes = integers(port);
        return made(py("torch.tensor($0)", rank(port) == 0 ? sizes[0] : listOf(sizes)), type(port).element);
    }
    const Operand given = operand(port);
    return given.isNumber ? made(py("torch.tensor($0)", given.expr), type(port).element) : given.expr;
}

bool NodeWriter::isNumber(int port) const {
    if (const Tensor* values = fixed(port))
        return values->size() == 1 && ty::isNumber(values->element());
    if (holdsSizes(port))
        return context_.elements(port).size() == 1;
    const Source source = origin(port);
    const auto* value = std::get_if<Value>(&source);
    return value && translation_.values.contains(*value) && translation_.values.at(*value).isNumber;
}

Expr NodeWriter::numberOrTensor(int port) {
    if (!isNumber(port))
        return tensor(port);
    if (const Tensor* values = fixed(port))
        return elementLiteral(*values, 0);
    return holdsSizes(port) ? size(context_.elements(port)[0]) : operand(port).expr;
}

Exprs NodeWriter::operands(const std::vector<int>& ports) {
    // A number has no axes to add to the result, so a tensor must have at least as many as it stands for.
    int tensorRank = -1;
    for (const int port : ports) {
        if (!isNumber(port))
            tensorRank = std::max(tensorRank, context_.has(port) ? rank(port) : 0);
    }
    Exprs results;
    for (const int port : ports) {
        const bool staysNumber = isNumber(port) && rank(port) <= tensorRank;
        results.push_back(staysNumber ? numberOrTensor(port) : tensor(port));
        if (!staysNumber && isNumber(port))
            tensorRank = rank(port);
    }
    return results;
}

Expr NodeWriter::size(const Dim& size) {
    if (const std::optional<std::int64_t> number = size.number())
        return hinted("size", *number);
    listing_.sizes.push_back(size);
    return reference(Expr::Kind::Size, static_cast<int>(listing_.sizes.size()) - 1);
}

Expr NodeWriter::sizeOf(int port, int axis) {
    const Dim& own = type(port).shape.at(axis);
    return translation_.canExpress(own) ? size(own) : py("$0.shape[$1]", tensor(port), axis);
}

Exprs NodeWriter::integers(int port) {
    if (!isConcrete(type(port)) || rank(port) > 1)
        fail("PyTorch code needs the length of its input {}, which only a run tells",
             context_.definition().inputName(port));
    Exprs results;
    if (const Tensor* values = fixed(port)) {
        for (std::int64_t at = 0; at < values->size(); ++at)
            results.push_back(hinted("size", elementLiteral(*values, at)));
        return results;
    }
    for (const Dim& element : context_.elements(port)) {
        const Shape data = port > 0 && context_.has(0) ? context_.shape(0) : Shape();
        const auto axis = element.isExact() ? std::ranges::find(data, element) : data.end();
        if (translation_.canExpress(element))
            results.push_back(size(element));
        else if (axis != data.end())
            results.push_back(sizeOf(0, static_cast<int>(axis - data.begin())));
        else if (isNumber(port))
            results.push_back(numberOrTensor(port));
        else
            results.push_back(
                py(rank(port) == 0 ? "int($0)" : "int($0[$1])", tensor(port), std::ssize(results)));
    }
    return results;
}

Expr NodeWriter::made(Expr call, ElementType element) const {
    // torch.arange() counts in int64 if it is given ints, and the others make float32.
    const bool isPlain = call.parts[0].text == "arange"
                             ? element == ElementType::I64
                             : element == ElementType::F32 && call.parts[0].text != "tensor";
    const Expr options = py("f(dtype=$0, device=$1)", isPlain ? Expr() : dtypeOf(element),
                            reference(Expr::Kind::Device, static_cast<int>(element)));
    call.parts.insert(call.parts.end(), options.parts.begin() + 1, options.parts.end());
    return call;
}

Texts NodeWriter::scope() const { return listing_.paths.cleaned(place_.scope); }

Statement& NodeWriter::add(Statement statement) {
    statement.scope = scope();
    statement.guard = translation_.testsOf(translation_.analysis.of(node_.id).guard);
    return translation_.statements->emplace_back(std::move(statement));
}

Expr NodeWriter::temporary(const Expr& value, std::string hint) {
    if (value.is(Expr::Kind::Variable))
        return value;
    const Expr variable =
        listing_.addVariable({hint.empty() ? layerNameIn(value, listing_) : std::move(hint)});
    listing_.variables[variable.id].guard = add({.target = variable, .value = value}).guard;
    return variable;
}

Expr NodeWriter::declare(int output) {
    const Value value{node_.id, output};
    Variable variable{place_.name};
    if (const ValueFacts* facts = translation_.analysis.factsOf(value)) {
        requireTorchType(facts->type);
        variable.type = facts->type;
        variable.annotation = facts->type.isTable() ? "list[Tensor]" : "Tensor";
    }
    if (const OutputPort* port = context_.definition().outputPort(output);
        port && !port->variadic && output > 0)
        variable.hint = port->name;
    variable.guard = translation_.testsOf(translation_.analysis.guardOf(value));
    return (translation_.values[value] = {listing_.addVariable(std::move(variable))}).expr;
}

void NodeWriter::give(const Expr& value, int output) {
    if (value.is(Expr::Kind::Variable)) {
        translation_.values[{node_.id, output}] = {value};
        return;
    }
    const Expr variable = declare(output);
    if (std::string& hint = listing_.variables[variable.id].hint; hint.empty())
        hint = layerNameIn(value, listing_);
    add({.target = variable, .value = value});
}

void NodeWriter::giveNumber(const Expr& value) { translation_.values[{node_.id, 0}] = {value, true}; }

void NodeWriter::giveAll(const Expr& value) {
    Exprs targets;
    for (int output = 0; output < node_.outputCount(); ++output)
        targets.push_back(declare(output));
    add({.target = tupleOf(targets), .value = value});
}

void NodeWriter::giveAs(const Node& later, const Expr& value) {
    NodeWriter writer(translation_, later);
    writer.place_.scope = place_.scope;
    writer.place_.name = place_.name;
    writer.give(value);
    translation_.written.insert(later.id);
    translation_.values.try_emplace({node_.id, 0});
}

void NodeWriter::requireWritten(int output) const {
    const Value value{node_.id, output};
    if (isRead(output) && !translation_.values.contains(value) &&
        translation_.originOf(value) == Source(value))
        fail("PyTorch has no equal of its output {}", context_.definition().outputPort(output)->name);
}

} // namespace ty::pytorch

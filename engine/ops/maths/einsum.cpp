#include "engine/ops/common/einsum.h"
#include "engine/core/strided_walk.h"
#include "engine/core/text.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

constexpr std::string_view ellipsis = "...";

/// Labels for the axes of an ellipsis. They sort before all letters. The last axis always gets the same
/// label, so that ellipses of different lengths broadcast from the right.
std::string ellipsisLabels(std::size_t count) {
    std::string labels;
    for (std::size_t left = count; left > 0; --left)
        labels += static_cast<char>('A' - left);
    return labels;
}

std::string withEllipsisAs(std::string term, std::size_t axes) {
    const std::size_t at = term.find(ellipsis);
    if (at != std::string::npos)
        term.erase(at, ellipsis.size());
    if (!std::ranges::all_of(lowerCase(term), [](char label) { return label >= 'a' && label <= 'z'; }))
        fail("an equation has only letters, commas, one -> and at most one ... in each term");
    return at == std::string::npos ? term : term.insert(at, ellipsisLabels(axes));
}

void addTerm(Equation& equation, const std::string& term, const NodeContext& context, int port) {
    const Shape& shape = context.shape(port);
    const std::size_t letters = withEllipsisAs(term, 0).size();
    const std::string& labels =
        equation.inputs.emplace_back(withEllipsisAs(term, shape.size() - std::min(letters, shape.size())));
    if (labels.size() != shape.size())
        failAt(port, "the term '{}' does not suit an input of {}", term, toString(shape));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        Dim& size = equation.sizes.try_emplace(labels[axis], 1).first->second;
        size = broadcast({size}, {shape[axis]})[0];
    }
}

/// An input's stride for each of `labels`, given its `own` labels. An axis of size 1 is broadcast, and a
/// repeated label walks a diagonal.
Extents stridesAlong(const std::string& labels, const std::string& own, const Extents& extents) {
    const Extents stored = broadcastStrides(extents, extents.size());
    Extents strides(labels.size());
    for (std::size_t axis = 0; axis < own.size(); ++axis)
        strides[labels.find(own[axis])] += stored[axis];
    return strides;
}

/// Visits every combination of the labels' indices, with the summed labels innermost. After the last it is
/// back at the first.
class LabelWalk {
public:
    explicit LabelWalk(const NodeContext& context) : results_(elementCount(context.outputExtents())) {
        const Equation equation = equationOf(context);
        std::string labels = equation.output;
        std::ranges::copy_if(equation.sizes | std::views::keys, std::back_inserter(labels),
                             [&](char label) { return equation.output.find(label) == std::string::npos; });
        for (const char label : labels)
            sizes_.push_back(equation.sizes.at(label).size());
        for (int port = 0; port < std::ssize(equation.inputs); ++port)
            strides_.push_back(stridesAlong(labels, equation.inputs[port], context.extents(port)));
        terms_ = elementCount(std::span(sizes_).subspan(equation.output.size()));
        index_.resize(sizes_.size());
        offsets_.resize(strides_.size());
    }

    std::int64_t results() const { return results_; }
    /// How many products each element of the result sums.
    std::int64_t terms() const { return terms_; }
    /// The present element of each input.
    const Extents& offsets() const { return offsets_; }

    void advance() {
        for (std::size_t axis = sizes_.size(); axis-- > 0;) {
            const bool wraps = ++index_[axis] == sizes_[axis];
            for (std::size_t port = 0; port < offsets_.size(); ++port)
                offsets_[port] += strides_[port][axis] * (wraps ? 1 - sizes_[axis] : 1);
            if (!wraps)
                return;
            index_[axis] = 0;
        }
    }

private:
    std::int64_t results_;
    std::int64_t terms_ = 0;
    Extents sizes_;
    std::vector<Extents> strides_;
    Extents index_;
    Extents offsets_;
};

template <class T>
Kernel einsumKernel(const NodeContext& context) {
    return [walk = LabelWalk(context)](const KernelBuffers& buffers) mutable {
        const Extents& offsets = walk.offsets();
        for (std::int64_t result = 0; result < walk.results(); ++result) {
            Total<T> sum = 0;
            for (std::int64_t term = 0; term < walk.terms(); ++term, walk.advance()) {
                Total<T> factors = 1;
                for (std::size_t port = 0; port < offsets.size(); ++port)
                    factors *= wrapping(buffers.in<T>(port)[offsets[port]]);
                sum += factors;
            }
            buffers.out<T>()[result] = static_cast<T>(sum);
        }
    };
}

/// Each factor of a product gets gradOutput times the other factors.
template <class T>
BackwardKernel einsumBackward(const NodeContext& context) {
    return [walk = LabelWalk(context)](const BackwardBuffers& buffers) mutable {
        const Extents& offsets = walk.offsets();
        for (std::size_t wanted = 0; wanted < offsets.size(); ++wanted) {
            T* gradient = buffers.gradient<T>(wanted);
            for (std::int64_t result = 0; gradient && result < walk.results(); ++result) {
                for (std::int64_t term = 0; term < walk.terms(); ++term, walk.advance()) {
                    T factors = buffers.gradOutput<T>()[result];
                    for (std::size_t port = 0; port < offsets.size(); ++port)
                        factors *= port == wanted ? 1 : buffers.in<T>(port)[offsets[port]];
                    gradient[offsets[wanted]] += factors;
                }
            }
        }
    };
}

/// The equation in which an input and the result have changed places, which gives that input's gradient.
/// Empty if the input has a diagonal, an axis that only it sums over, or an axis that may be broadcast.
std::optional<std::string> equationOfGradient(const NodeContext& context, int port) {
    const auto ports = std::views::iota(0, context.node().inputCount());
    if (!std::ranges::all_of(ports, [&](int other) { return context.has(other); }))
        return std::nullopt;
    Equation equation = equationOf(context);
    const std::string own = equation.inputs[port];
    for (const int other : ports) {
        for (std::size_t axis = 0; const char label : equation.inputs[other]) {
            const Dim& size = context.shape(other)[axis++];
            if (own.find(label) != std::string::npos && (!size.isExact() || size != equation.sizes.at(label)))
                return std::nullopt;
        }
    }
    equation.inputs[port] = equation.output;
    const std::string terms = join(equation.inputs, ",");
    if (std::ranges::any_of(own, [&](char label) {
            return std::ranges::count(own, label) > 1 || terms.find(label) == std::string::npos;
        }))
        return std::nullopt;
    // The axes of an ellipsis get letters of their own.
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (equation.sizes.size() > letters.size())
        return std::nullopt;
    const auto spelt = [&](std::string labels) {
        for (char& label : labels)
            label = letters[std::distance(equation.sizes.begin(), equation.sizes.find(label))];
        return labels;
    };
    return join(equation.inputs, ",", spelt) + "->" + spelt(own);
}

/// A gradient that is an Einsum itself can become a matrix product, as the forward node can.
void differentiateEinsum(GradientBuilder& builder) {
    const Node& node = builder.context().node();
    for (const int port : builder.wantedPorts()) {
        if (const std::optional<std::string> equation = equationOfGradient(builder.context(), port)) {
            std::vector<Source> inputs = node.inputs;
            inputs[port] = builder.gradOutput();
            builder.give(port, [&] { return builder.addNode("Einsum", inputs, {{"equation", *equation}}); });
            continue;
        }
        BackwardReads others;
        for (int other = 0; other < node.inputCount(); ++other) {
            if (other != port)
                others.inputs.insert(other);
        }
        builder.giveByKernel({port}, others);
    }
}

Types inferEinsum(const NodeContext& context) {
    requireNumeric(context);
    requireOneElementType(context);
    const Equation equation = equationOf(context);
    TensorType result{context.element()};
    for (const char label : equation.output)
        result.shape.push_back(equation.sizes.at(label));
    return {result};
}

double einsumFlops(const NodeContext& context) {
    double flops = context.node().inputCount();
    for (const auto& [label, size] : equationOf(context).sizes)
        flops *= static_cast<double>(size.size());
    return flops;
}

} // namespace

Equation equationOf(const NodeContext& context) {
    auto text = context.get<std::string>("equation");
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string left = text.substr(0, arrow);
    if (std::ranges::count(left, ',') + 1 != context.node().inputCount())
        fail("the equation has {}, but there {} {}", formatCount(std::ranges::count(left, ',') + 1, "term"),
             context.node().inputCount() == 1 ? "is" : "are",
             formatCount(context.node().inputCount(), "input"));
    Equation equation;
    for (std::size_t start = 0; start <= left.size();) {
        const std::size_t end = std::min(left.find(',', start), left.size());
        addTerm(equation, left.substr(start, end - start), context, static_cast<int>(equation.inputs.size()));
        start = end + 1;
    }
    const auto isOfEllipsis = [](char label) { return label < 'A'; };
    const auto labels = equation.sizes | std::views::keys;
    if (arrow != std::string::npos)
        equation.output = withEllipsisAs(text.substr(arrow + 2), std::ranges::count_if(labels, isOfEllipsis));
    else
        std::ranges::copy_if(labels, std::back_inserter(equation.output), [&](char label) {
            return isOfEllipsis(label) || std::ranges::count(left, label) == 1;
        });
    for (const char label : equation.output) {
        if (!equation.sizes.contains(label) || std::ranges::count(equation.output, label) > 1)
            fail("the result's label '{}' must be a label of an input, and appear in the result only once",
                 label);
    }
    return equation;
}

void addEinsum(Registry& registry) {
    registry.add({
        .type = "Einsum",
        .title = "Einsum",
        .namePrefix = "einsum",
        .category = Category::Maths,
        .aliases = {"tensordot", "contraction"},
        .help = "Multiplies its inputs, and sums over the labels that the result lacks.",
        .inputs = {{.name = "inputs", .variadic = true}},
        .attributes = {{.name = "equation",
                        .label = "Equation",
                        .kind = AttributeKind::Text,
                        .initial = std::string("...ij,...jk->...ik"),
                        .help = "A letter for each axis, as in NumPy."}},
        .infer = inferEinsum,
        .kernel = forNumbers([]<class T>(T, const NodeContext& context) { return einsumKernel<T>(context); }),
        .flops = einsumFlops,
        .summary = [](const NodeContext& context) { return context.get<std::string>("equation"); },
        .gradient = differentiateEinsum,
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return einsumBackward<T>(context); }),
    });
}

} // namespace ty::ops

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

/// Iterates over every combination of the labels' indices, with the summed labels innermost.
template <class T>
Kernel einsumKernel(const NodeContext& context) {
    const Equation equation = equationOf(context);
    std::string labels = equation.output;
    std::ranges::copy_if(equation.sizes | std::views::keys, std::back_inserter(labels),
                         [&](char label) { return equation.output.find(label) == std::string::npos; });
    Extents sizes;
    for (const char label : labels)
        sizes.push_back(equation.sizes.at(label).size());
    std::vector<Extents> strides(equation.inputs.size());
    for (int port = 0; port < std::ssize(strides); ++port)
        strides[port] = stridesAlong(labels, equation.inputs[port], context.extents(port));
    return [sizes, strides, results = elementCount(context.outputExtents()),
            terms = elementCount(std::span(sizes).subspan(equation.output.size())),
            index = Extents(sizes.size()),
            offsets = Extents(strides.size())](const KernelBuffers& buffers) mutable {
        const auto advance = [&] {
            for (std::size_t axis = sizes.size(); axis-- > 0;) {
                const bool wraps = ++index[axis] == sizes[axis];
                for (std::size_t port = 0; port < offsets.size(); ++port)
                    offsets[port] += strides[port][axis] * (wraps ? 1 - sizes[axis] : 1);
                if (!wraps)
                    return;
                index[axis] = 0;
            }
        };
        for (std::int64_t result = 0; result < results; ++result) {
            Total<T> sum = 0;
            for (std::int64_t term = 0; term < terms; ++term, advance()) {
                Total<T> factors = 1;
                for (std::size_t port = 0; port < offsets.size(); ++port)
                    factors *= wrapping(buffers.in<T>(port)[offsets[port]]);
                sum += factors;
            }
            buffers.out<T>()[result] = static_cast<T>(sum);
        }
    };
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
        .lacksGradient = true,
    });
}

} // namespace ty::ops

#include "widgets/run/size_range.h"

#include <algorithm>
#include <cmath>

namespace ty::ui {
namespace {

std::vector<double> sizesAlong(const SizeAxis& axis, const std::vector<DimSizes>& all) {
    std::vector<double> sizes(all.size());
    std::ranges::transform(all, sizes.begin(), [&](const DimSizes& dims) { return axis.sizeIn(dims); });
    return sizes;
}

} // namespace

double SizeAxis::sizeIn(const DimSizes& sizes) const {
    double product = 1;
    for (const std::string& name : dims) {
        const auto size = sizes.find(name);
        product *= size == sizes.end() ? 0 : static_cast<double>(size->second);
    }
    return product;
}

std::string SizeRange::title() const {
    return low == high
               ? std::format("{} = {}", axis.title(), formatRunSize(low))
               : std::format("{} from {} to {}", axis.title(), formatRunSize(low), formatRunSize(high));
}

Texts varyingDimsOf(const std::vector<DimSizes>& all) {
    Texts names;
    if (all.empty())
        return names;
    for (const std::string& name : all.front() | std::views::keys) {
        const std::vector<double> sizes = sizesAlong({{name}}, all);
        if (std::ranges::adjacent_find(sizes, std::not_equal_to()) != sizes.end())
            names.push_back(name);
    }
    return names;
}

std::vector<SizeAxis> sizeAxesOf(const std::vector<DimSizes>& all) {
    std::vector<SizeAxis> axes;
    SizeAxis product;
    // Dimensions that always agree, such as the lengths of a sentence and of its mask, are one axis.
    std::set<std::vector<double>> seen;
    for (const std::string& name : varyingDimsOf(all)) {
        if (!seen.insert(sizesAlong({{name}}, all)).second)
            continue;
        axes.push_back({{name}});
        product.dims.push_back(name);
    }
    if (axes.size() > 1)
        axes.insert(axes.begin(), product);
    if (axes.empty() && !all.empty() && !all.front().empty())
        axes.push_back({{std::ranges::max_element(all.front(), {}, &DimSizes::value_type::second)->first}});
    return axes;
}

std::string formatRunSize(double size) { return formatCount(std::llround(std::min(size, 1e18))); }

} // namespace ty::ui

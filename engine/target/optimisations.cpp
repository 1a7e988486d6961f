#include "engine/target/optimisations.h"

namespace ty {

Texts Optimisations::namesOfThoseOff() const {
    Texts names;
    for (const OptimisationRow& row : optimisationRows) {
        if (!has(row.which))
            names.emplace_back(row.name);
    }
    return names;
}

bool Optimisations::switchOff(std::string_view name) {
    bool isKnown = false;
    for (const OptimisationRow& row : optimisationRows) {
        if (name == row.name || name == "all") {
            set(row.which, false);
            isKnown = true;
        }
    }
    return isKnown;
}

} // namespace ty

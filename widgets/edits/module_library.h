#pragma once

#include "engine/core/os/files.h"
#include "engine/ir/operator.h"
#include "engine/model/model.h"

#include <QObject>

namespace ty::ui {

/// The ready-made modules in the palette: the built-in blocks, and those that the user has saved. Each is
/// offered as an Operator of type Module, which stays valid as long as the program runs.
class ModuleLibrary : public QObject {
    Q_OBJECT

public:
    static ModuleLibrary& instance();

    /// Where the user's modules are, a document each.
    static Path folder();

    /// The registry's operators and the library's, in the palette's order.
    std::vector<const Operator*> offers() const;

    /// Looks at the folder again, where another window may have saved.
    void rescan();

    /// Under its module's name, with its weights, in place of any entry of that name. Throws Error.
    void save(const Model& model, NodeId module);
    static bool has(const std::string& module);

    /// Moves its files to the bin, or deletes them where there is none. Throws Error.
    void remove(const Operator& entry);

    /// Empty for what is no block.
    static std::optional<int> rankTakenBy(const Operator& definition);

    /// Empty for an operator of the registry. Throws Error for a file that is no module.
    static std::optional<Model> fragmentFor(const Operator& definition);

signals:
    void changed();

private:
    ModuleLibrary();

    std::vector<Operator> blocks_;
    std::map<std::string, Operator>
        known_; ///< By module name. Those that have gone stay, for whoever holds one.
    std::set<std::string> saved_;
};

/// Adds an unwired node, or a module from the library. It is still to be given its place.
NodeId addToModel(Model& model, const Operator& definition, NodeId scope);

} // namespace ty::ui

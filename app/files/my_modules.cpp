#include "app/files/my_modules.h"

#include "app/files/dialogs.h"
#include "engine/edit/modules.h"
#include "widgets/common/plain_text.h"
#include "widgets/edits/module_edits.h"
#include "widgets/edits/module_library.h"

namespace ty::app {

void saveToMyModules(QWidget& window, ui::Document& document) {
    const NodeId module = ui::selectedModule(document);
    const std::string name = moduleNameOf(document.graph().node(module));
    if (!name.empty() && ui::ModuleLibrary::has(name) &&
        !confirm(window, "My modules", ui::toQt("You have saved a module named " + name + " already."),
                 "Replace"))
        return;
    ui::ModuleLibrary::instance().save(document.model(), module);
    emit document.noticed(ui::toQt(name + " is now in Layers, under My modules."));
}

void removeFromMyModules(QWidget& window, const Operator& entry) {
    if (confirm(
            window, "My modules",
            ui::toQt("Remove " + entry.title + " from your modules? Models that use it keep their copies."),
            "Remove"))
        ui::ModuleLibrary::instance().remove(entry);
}

} // namespace ty::app

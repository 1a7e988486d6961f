#include "widgets/profile/profile_dock.h"

#include "widgets/profile/profile_panel.h"

namespace ty::ui {

ProfileDock::ProfileDock(const Document& document, LiveRun& live)
    : Dock("Profile", {{"Profile", new ProfilePanel(document, live)}}) {
    connect(findChild<ProfilePanel*>(), &ProfilePanel::nodeChosen, this,
            [this](NodeId id) { emit nodesChosen({id}); });
}

} // namespace ty::ui

#include "widgets/profile/profile_dock.h"

#include "widgets/profile/memory_panel.h"
#include "widgets/profile/profile_panel.h"
#include "widgets/profile/roofline_panel.h"
#include "widgets/profile/sizes_panel.h"

namespace ty::ui {

ProfileDock::ProfileDock(const Document& document, LiveRun& live)
    : Dock("Profile", {{"Profile", new ProfilePanel(document, live)},
                       {"Roofline", new RooflinePanel(document, live)},
                       {"Memory", new MemoryPanel(document, live)},
                       {"Sizes", new SizesPanel(document, live)}}) {
    for (const LiveView* view : findChildren<LiveView*>())
        connect(view, &LiveView::nodesChosen, this, &ProfileDock::nodesChosen);
    connect(findChild<ProfilePanel*>(), &ProfilePanel::momentChosen, this, &ProfileDock::momentChosen);
    connect(findChild<SizesPanel*>(), &SizesPanel::dataWanted, this, &ProfileDock::dataWanted);
    connect(findChild<RooflinePanel*>(), &RooflinePanel::ceilingsWanted, &live, &LiveRun::measureCeilings);
}

} // namespace ty::ui

#include "app/menus/data_menu.h"

#include "widgets/common/icons.h"
#include "widgets/common/plain_text.h"
#include "widgets/samples/data_chooser.h"

#include <QToolButton>

namespace ty::app {

DataMenu::DataMenu(const ui::Document& document, ui::LiveRun& live, DataSetFiles& files, QWidget* parent)
    : QMenu("Data", parent), document_(document), live_(live) {
    addAction("Choose a folder…", this, [&files] { files.choose(true); });
    addAction("Choose a file…", this, [&files] { files.choose(false); });
    addAction("Use the Fashion-MNIST sample", this, [&files] { files.use(sampleDataName); });
    const qsizetype choosers = actions().size();
    addSeparator();
    QAction* runs = addAction("Run live on the data", this,
                              [&live] { live.setUsesData(live.settings().data.path.empty()); });
    runs->setCheckable(true);
    QAction* columns = addAction("Columns…", this, [&files] { files.review(); });
    addAction("Fit the model to the data", this, [&files] { files.fitModel(); });
    addAction("Read the data again", this, [&live] { live.reloadData(); });
    addAction("Clear the data", this, [&files] { files.clear(); });
    keepUpToDate(this, [this, choosers, runs, columns, &files] {
        const bool hasData = !document_.model().data.path.empty();
        for (qsizetype index = 0; QAction* action : actions())
            action->setEnabled(!document_.isLocked() && (index++ < choosers || hasData));
        columns->setEnabled(columns->isEnabled() && files.isTable());
        runs->setChecked(!live_.settings().data.path.empty());
    });
}

void DataMenu::keepUpToDate(QObject* context, const std::function<void()>& refresh) {
    connect(&live_, &ui::LiveRun::settingsChanged, context, refresh);
    connect(&document_, &ui::Document::changed, context, refresh);
    connect(&document_, &ui::Document::lockChanged, context, refresh);
    refresh();
}

QToolButton* DataMenu::makeButton() {
    constexpr int maxNamePixels = 150;
    auto* button = new QToolButton;
    button->setObjectName("liveData");
    button->setAccessibleName("Data");
    button->setIcon(ui::icon("table"));
    button->setIconSize({20, 16});
    button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    button->setMenu(this);
    button->setPopupMode(QToolButton::InstantPopup);
    keepUpToDate(button, [this, button] {
        const DataReference& chosen = document_.model().data;
        QString name =
            button->fontMetrics().elidedText(ui::nameOfData(chosen), Qt::ElideMiddle, maxNamePixels);
        const bool isLive = !live_.settings().data.path.empty();
        button->setText(chosen.path.empty() ? "Data"
                                            : "Data: " + name.replace('&', "&&") + (isLive ? "" : " (off)"));
        button->setToolTip(ui::plainToolTip(chosen.path.empty()
                                                ? "Chooses the samples that the model runs and trains on"
                                                : ui::toQt(chosen.path.string())));
    });
    return button;
}

} // namespace ty::app

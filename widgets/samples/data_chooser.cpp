#include "widgets/samples/data_chooser.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"

#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

QString nameOfData(const DataReference& data) {
    return data.path == sampleDataName ? "Fashion-MNIST sample" : toQt(data.path.filename().string());
}

DataSource studiedDataOf(const Document& document) {
    const DataReference& data = document.model().data;
    std::error_code ignored;
    return std::filesystem::exists(resolvedDataPath(data.path), ignored)
               ? DataSource{data.path, {data.columns, 0}}
               : DataSource();
}

DataChooser::DataChooser(const Document& document, const QString& name, const QString& withoutData) {
    QLabel* label = makeSmallLabel(name + "Data", "");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->addWidget(label, 1);
    const auto add = [&](const QString& text, const QString& purpose, const std::function<void()>& choose) {
        QToolButton* button = makeSmallButton(text, purpose);
        button->setObjectName(name + "On" + text);
        connect(button, &QToolButton::clicked, this, choose, Qt::QueuedConnection);
        row->addWidget(button);
    };
    add("Sample", "Use the Fashion-MNIST images that come with the program", [this] { emit sampleWanted(); });
    add("File…", "Use a table, a text or arrays", [this] { emit dialogWanted(false); });
    add("Folder…", "Use a folder of images, sounds, arrays or IDX files",
        [this] { emit dialogWanted(true); });
    const auto refresh = [this, label, withoutData, &document] {
        const DataReference& chosen = document.model().data;
        label->setText(chosen.path.empty() ? withoutData : "Data: " + nameOfData(chosen));
        setEnabled(!document.isLocked());
    };
    connect(&document, &Document::changed, this, refresh);
    connect(&document, &Document::lockChanged, this, refresh);
    refresh();
}

} // namespace ty::ui

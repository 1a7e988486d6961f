<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-tensoryard-document">
    <comment>Tensoryard document</comment>
    <sub-class-of type="application/json"/>
    <icon name="tensoryard"/>
    <glob pattern="*.tyard"/>
  </mime-type>
  <mime-type type="application/x-tensoryard-recording">
    <comment>Tensoryard recording</comment>
    <icon name="tensoryard"/>
    <glob pattern="*.tyrec"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
</mime-info>

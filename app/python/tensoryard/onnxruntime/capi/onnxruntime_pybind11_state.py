"""ONNX Runtime's exceptions. The words after the code are our own."""

# ruff: noqa: N818, since the names are ONNX Runtime's


class StatusError(Exception):
    status = ""

    def __str__(self) -> str:
        return f"[ONNXRuntimeError] : {self.status} : {super().__str__()}"


class Fail(StatusError):
    status = "1 : FAIL"


class InvalidArgument(StatusError):
    status = "2 : INVALID_ARGUMENT"


class NoSuchFile(StatusError):
    status = "3 : NO_SUCHFILE"


class NoModel(StatusError):
    status = "4 : NO_MODEL"


class EngineError(StatusError):
    status = "5 : ENGINE_ERROR"


class RuntimeException(StatusError):
    status = "6 : RUNTIME_EXCEPTION"


class InvalidProtobuf(StatusError):
    status = "7 : INVALID_PROTOBUF"


class ModelLoaded(StatusError):
    status = "8 : MODEL_LOADED"


class NotImplemented(StatusError):
    status = "9 : NOT_IMPLEMENTED"


class InvalidGraph(StatusError):
    status = "10 : INVALID_GRAPH"


class EPFail(StatusError):
    status = "11 : EP_FAIL"

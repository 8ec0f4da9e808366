"""The Open Inference Protocol's messages, and MLflow's."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
Size = Annotated[int, Field(ge=0, lt=2**40)]


class _Sent(BaseModel):
    """Clients add fields of their own, such as kserve's `model_name`, so those are let through."""

    model_config = ConfigDict(strict=True)


class InputParameters(_Sent):
    binary_data_size: Size | None = Field(default=None, description="Its bytes after the JSON.")
    content_type: Literal["np", "pd", "pd_json", "str", "datetime"] | None = Field(
        default=None, description="MLServer's. With `pd_json`, each element is a value as JSON."
    )


class InputTensor(_Sent):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: list[Any] | None = Field(default=None, description="Row by row, flat or nested.")


class OutputParameters(_Sent):
    binary_data: bool | None = None
    content_type: str | None = Field(
        default=None, description="MLServer's. `str` gives each value as text."
    )
    classification: Any = Field(default=None, description="Refused: ask for `predict_proba`.")
    shared_memory_region: Any = Field(default=None, description="Refused.")


class RequestedOutput(_Sent):
    name: str = Field(description="`predict`, `decision_function` or `predict_proba`.")
    parameters: OutputParameters | None = None


class RequestParameters(_Sent):
    binary_data_output: bool | None = None
    content_type: str | None = Field(default=None, description="With `pd`, each input is a column.")


class InferRequest(_Sent):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor] = Field(
        min_length=1, fail_fast=True, description="One matrix under any name, or one a column."
    )
    outputs: Annotated[list[RequestedOutput], Field(max_length=3)] | None = Field(
        default=None, description="If none is given: all, or with any `content_type`, `predict`."
    )

    @property
    def is_from_mlserver(self) -> bool:
        """Its codecs name a content type in all that they encode, and other clients name none."""
        parts: list[Any] = [self, *self.inputs, *(self.outputs or ())]
        return any(part.parameters and part.parameters.content_type for part in parts)


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: dict[str, int | str] | None = Field(
        default=None, description="`binary_data_size`, and for MLServer's codecs `content_type`."
    )
    data: list[Any] | None = Field(
        default=None, description="Flat, row by row. For MLServer's codecs a matrix is nested."
    )


class InferResponse(BaseModel):
    model_name: str
    model_version: str = Field(description="The version that answered.")
    id: str = Field(description="The request's, or else its X-Request-Id.")
    parameters: dict[str, str] = Field(
        description="`warnings` if there are any, and a classifier's `classes`. The protocol has "
        "no lists here, so each is JSON in a string."
    )
    outputs: list[OutputTensor]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str] = Field(description="All of them, or the one that was asked for.")
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: dict[str, str] = Field(
        description="The `version` that is described, and a classifier's `classes` as JSON."
    )


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ServerLive(BaseModel):
    live: bool


class ServerReady(BaseModel):
    ready: bool


class ModelReady(ServerReady):
    name: str
    version: str


class InferenceError(BaseModel):
    error: str = Field(description="What is wrong, where, and what to do.")


class SplitFrame(_Sent):
    """pandas' `to_dict("split")`. Its `index` is not used."""

    columns: Annotated[list[str | int], Field(fail_fast=True)] | None = None
    data: list[Any]


class Invocation(_Sent):
    """Exactly one of these."""

    dataframe_split: SplitFrame | None = None
    dataframe_records: list[Any] | None = Field(default=None, description="An object for each row.")
    instances: list[Any] | dict[str, Any] | None = Field(default=None, description="As `inputs`.")
    inputs: list[Any] | dict[str, Any] | None = Field(
        default=None, description="A list of rows, or an object with a list for each column."
    )

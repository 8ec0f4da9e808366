from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

NumberType = Literal["float32", "float64"]


class ExportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal["native", "libsvm", "onnx"] = "native"
    rows: bool = Field(
        default=False,
        description="Add what inspection needs, for a move between your own services: the support "
        "vectors' rows and numbers, held-out predictions and fingerprints. "
        "ONNX has no place for them.",
    )
    input_type: NumberType = Field(
        default="float32",
        description="Of an ONNX graph's number inputs. It computes in float64 either way.",
    )


class ImportOptions(BaseModel):
    """What a LIBSVM model file leaves unsaid."""

    model_config = ConfigDict(extra="forbid")

    n_features: int | None = Field(
        default=None,
        ge=1,
        lt=2**31 - 1,
        description="A LIBSVM model's width; otherwise the highest index written. A precomputed "
        "kernel needs it, as the number of training rows.",
    )
    index_base: int | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The index of a LIBSVM model's first feature; otherwise 1, unless a support "
        "vector has an index 0.",
    )

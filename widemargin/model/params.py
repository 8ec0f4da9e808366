"""Hyperparameters as users write them, and as the solver takes them."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer

from solver import Kernel, Settings
from solver.cells.layout import AUTO_ROWS, FEWEST_ROWS
from solver.settings import MAX_DEGREE, KernelName, Loss, Multiclass, SolverName, Task
from widemargin.errors import InvalidInput
from widemargin.schemas import Strict

Positive = Annotated[float, Field(gt=0, le=1e300)]
Gamma = Positive | Literal["scale"]
Nu = Annotated[float, Field(gt=0, le=1)]
Epsilon = Annotated[float, Field(ge=0, le=1e30)]
Degree = Annotated[int, Field(ge=0, le=MAX_DEGREE)]
Coef0 = Annotated[float, Field(ge=-1e30, le=1e30)]
ClassWeight = Literal["balanced"] | dict[str, Epsilon]


class KernelParams(Strict):
    kernel: KernelName = "rbf"
    gamma: Gamma = Field(default="scale", description='"scale" is 1 / (features × variance).')
    degree: Degree = Field(default=3, description="Of the `poly` kernel.")
    coef0: Coef0 = Field(default=0, description="Of the `poly` and `sigmoid` kernels.")

    def as_kernel(self) -> Kernel:
        gamma = None if isinstance(self.gamma, str) else self.gamma
        return Kernel(self.kernel, gamma, self.degree, float(self.coef0))


class Params(KernelParams):
    """Only the parameters that were given are written out, so these can always be sent again."""

    model_config = ConfigDict(serialize_by_alias=True)

    margin: Literal["soft", "hard"] = "soft"
    loss: Loss = Field(
        default="hinge", description="`squared_hinge` pays for the square of each slack."
    )
    C: Positive | None = Field(
        default=None,
        description="The price of slack; 1 if not given. With the squared hinge, the scaling "
        "`learned` finds it.",
    )
    lambda_: Positive | None = Field(
        default=None, alias="lambda", description="Instead of C, which is then 1 / (2 lambda)."
    )
    nu: Nu | None = Field(
        default=None,
        description="Selects the nu form: at most this share of rows are margin errors, and at "
        "least this share are support vectors. 0.5 for a textbook novelty job.",
    )
    false_alarms: float | None = Field(
        default=None,
        gt=0,
        le=0.5,
        description="For novelty: move the threshold so that this share of held-out normal rows "
        "is flagged. 0.01 in an automatic job.",
    )
    epsilon: Epsilon | None = Field(
        default=None, description="Half the width of a regression's tube; 0.1 if not given."
    )
    class_weight: ClassWeight | None = Field(
        default=None, description='"balanced", or a factor on C for some labels.'
    )
    multiclass: Multiclass = Field(
        default="ovo",
        description=(
            "A boundary for each pair of classes, or with `ovr` for each class against the rest. "
            "With text, `ovr` if not given."
        ),
    )
    cells: Literal["auto"] | Annotated[int, Field(ge=FEWEST_ROWS, le=10**9)] | None = Field(
        default=None,
        description=(
            "For many rows: cut the space into cells of about so many, each with an exact SVM of "
            f"its own. `auto` is {AUTO_ROWS:,}."
        ),
    )
    probability: bool = Field(default=False, description="Fit probabilities on held-out scores.")
    tol: float = Field(default=1e-3, gt=0, le=1, description="The largest KKT violation accepted.")
    solver: SolverName = Field(default="auto", description="`qp` is cvxopt; `smo` is the fast one.")

    @model_serializer(mode="wrap")
    def _as_given(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return type, pydantic would describe the reply by that type instead of the fields.
        given = {name.rstrip("_") for name in self.model_fields_set}
        return {k: v for k, v in dump(self).items() if k in given and v is not None}

    def changed(self, changes: dict[str, Any]) -> Self:
        replaced = {"C", "lambda"} if {"C", "lambda"} & changes.keys() else set()
        kept = {name: value for name, value in self.model_dump().items() if name not in replaced}
        return self.model_validate(kept | changes)

    def for_text(self, task: Task) -> dict[str, Any]:
        """The defaults that suit many sparse features, where nothing else was asked for."""
        given = self.model_fields_set
        defaults = {} if given & {"kernel", "gamma"} else {"kernel": "linear"}
        many = task == "classification" and "multiclass" not in given
        return defaults | ({"multiclass": "ovr"} if many else {})

    @property
    def penalty(self) -> float:
        if self.margin == "hard":
            return math.inf
        return 1 / (2 * self.lambda_) if self.lambda_ else self.C or 1.0

    def cell_count(self, rows: int) -> int:
        """1 for the exact model."""
        size = AUTO_ROWS if self.cells == "auto" else self.cells
        return max(1, round(rows / size)) if size else 1

    def refuse_conflicts(self, task: Task) -> None:
        has_C, hard = bool(self.C or self.lambda_), self.margin == "hard"
        reason = None
        if self.C and self.lambda_:
            reason = "`C` and `lambda` say the same thing. Give one of them."
        elif hard and (has_C or self.nu):
            reason = "a hard margin has no `C`, `lambda` or `nu`. Remove that, or `margin`."
        elif task != "classification" and (hard or self.class_weight or self.probability):
            name = "margin" if hard else "class_weight" if self.class_weight else "probability"
            reason = f"`{name}` is for classification, not {task}. Remove it."
        elif task == "classification" and has_C and self.nu:
            reason = "`nu` takes the place of `C` in a classifier. Give one of them."
        elif self.loss != "hinge" and (hard or self.nu or task == "novelty"):
            reason = "the squared hinge goes with `C`, and not with `nu` or a hard margin."
        elif task != "novelty" and self.false_alarms:
            reason = f"`false_alarms` is for novelty detection, not {task}. Remove it."
        elif task == "novelty" and has_C:
            reason = "novelty detection has no `C` or `lambda`. Use `nu`."
        elif task == "regression" and self.nu and self.epsilon is not None:
            reason = "with `nu`, regression finds `epsilon` itself. Give one of them."
        elif self.cells and (why := self._why_no_cells(task)):
            reason = f"{why} Remove that, or `cells`."
        if reason:
            raise InvalidInput("conflicting-params", f"params: {reason}")

    def _why_no_cells(self, task: Task) -> str | None:
        if self.kernel == "linear":
            return (
                "a linear kernel's time already grows only in step with the rows, so it needs no "
                "cells."
            )
        if self.kernel == "precomputed":
            return "a precomputed kernel has no space to cut into cells."
        if self.margin == "hard":
            return "cells are for many rows, where one wrong label would make a hard margin fail."
        if self.nu and task == "classification":
            return "`nu` is impossible in a cell that has few rows of a class, unlike `C`."
        return (
            "a cell holds few classes, so it has no use for `ovr`."
            if self.multiclass == "ovr"
            else None
        )

    def unused(self, task: Task) -> list[str]:
        """What was given, but means nothing for this kernel or task."""
        given = [
            name for name in ("gamma", "degree", "coef0", "epsilon") if name in self.model_dump()
        ]
        used = _kernel_parameters(self.as_kernel()) | (
            {"epsilon"} if task == "regression" else set()
        )
        return [name for name in given if name not in used]

    @classmethod
    def used_by(cls, settings: Settings, asked: "Params") -> Self:
        kernel, regression = settings.kernel, settings.task == "regression"
        used: dict[str, Any] = {"kernel": kernel.name}
        used |= {name: getattr(kernel, name) for name in _kernel_parameters(kernel)}
        used |= {
            **({} if settings.loss == "hinge" else {"loss": settings.loss}),
            "cells": asked.cells,
            "nu": settings.nu,
            "false_alarms": settings.false_alarms,
            "tol": settings.tol,
            "solver": settings.solver,
        }
        if not settings.hard and (regression or settings.nu is None):
            used["C"] = settings.C
        if regression and settings.nu is None:
            used["epsilon"] = settings.epsilon
        if settings.task == "classification":
            used["margin"] = "hard" if settings.hard else "soft"
            used |= {"class_weight": asked.class_weight, "probability": settings.probability}
            if "multiclass" in asked.model_fields_set:
                used["multiclass"] = settings.multiclass
        return cls.model_validate(used)


def _kernel_parameters(kernel: Kernel) -> set[str]:
    more = {"poly": {"degree", "coef0"}, "sigmoid": {"coef0"}}.get(kernel.name, set())
    return more | {"gamma"} if kernel.uses_gamma else set()

"""The commands `train` and `predict`. Imports are late, since every command loads this."""

import json
import os
import sys
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import widemargin
from widemargin.errors import InvalidInput

_SET = "A reading option, such as delimiter=tab or types=zip:category"
_LISTS = ("columns", "use", "drop", "text", "forget", "types", "missing")
_NAMES = ("target", "weight", "warm_start", "text_model", "validation.group", "validation.time")


def train(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Rows, in any format.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help=f"{_SET}, or a job's field, such as drop=id or params.C=10. Repeat it.",
        ),
    ] = None,
    rows: Annotated[
        bool, typer.Option("--rows", help="Keep the training rows that inspection needs.")
    ] = False,
) -> None:
    """Train a model on files, with no server."""
    from widemargin.local.running import validated
    from widemargin.training.request import TrainingRequest

    with _plain_messages():
        options, fields = _parsed(settings or [])
        validated(TrainingRequest, fields)  # `train` takes more than JSON, and so checks less
        inputs, validation = [*files], fields.get("validation")
        if isinstance(validation, dict) and isinstance(validation.get("holdout"), str):
            inputs.append(Path(validation["holdout"]))
            validation["holdout"] = widemargin.read(inputs[-1], **options)
        _check_output(out, [*inputs, fields.get("warm_start")])
        datasets = [widemargin.read(file, **options) for file in files]
        model = widemargin.train(datasets, fields.pop("target", target), **fields)
        model.save(out, rows=rows)
        print(*_summary(model.info), f"Saved to {out}.", sep="\n", flush=True)


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A native or LIBSVM model.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows, in any format.")],
    keep: Annotated[
        list[str] | None, typer.Option(help="A column to copy, or * for all. Repeat it.")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(
            help="scores, probabilities, interval, set, reasons, unfamiliar or row. Repeat it."
        ),
    ] = None,
    coverage: Annotated[float, typer.Option(help="Of an interval or a set.")] = 0.9,
    out: Annotated[
        Path | None, typer.Option(help="A .csv or .parquet file, in place of standard output.")
    ] = None,
    ranges: Annotated[Path | None, typer.Option(help="A LIBSVM model's svm-scale file.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help=f"{_SET} or bad_rows=report. Repeat it."),
    ] = None,
) -> None:
    """Write a row of CSV with the prediction for each row of a file."""
    from widemargin.local.running import validated
    from widemargin.tables.options import RowOptions
    from widemargin.tables.writing import as_csv

    with _plain_messages():
        options, others = _parsed(settings or [])
        bad_rows = validated(RowOptions, options | others).bad_rows
        if out and out.suffix.lower() not in (".csv", ".parquet"):
            raise InvalidInput("invalid-request", f"--out {out} must end in .csv or .parquet.")
        if out:
            _check_output(out, [model, file, ranges])
        dataset, loaded = widemargin.read(file, **options), widemargin.load(model, ranges)
        extras: Any = include or ()  # which `batch` checks
        output = loaded.batch(
            dataset, keep=keep or (), include=extras, coverage=coverage, bad_rows=bad_rows
        )
        if out:
            output.download(out)
        else:
            sys.stdout.buffer.writelines(as_csv(output.stored()))
            sys.stdout.buffer.flush()


@contextmanager
def _plain_messages() -> Iterator[None]:
    """A line for each warning, and a refusal for a file that cannot be read or written."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
        try:
            yield
        except BrokenPipeError:
            raise  # typer ends quietly
        except OSError as error:
            detail = f"{error.filename or 'The output'}: {error.strerror}."
            raise InvalidInput("unusable-file", detail) from None


def _parsed(settings: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reading options and the job's fields. A dot leads into a field, and lists add up."""
    from widemargin.tables.options import RowOptions

    found: dict[str, Any] = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        *parents, last = name.split(".", 2 if name.startswith(("params.", "threshold.")) else 1)
        place = found
        for parent in parents:
            place = place.setdefault(parent, {}) if isinstance(place, dict) else place
        if not equals or not isinstance(place, dict):
            detail = f"--set {setting}: write NAME=VALUE, and give each field one value."
            raise InvalidInput("invalid-request", detail)
        value = _json_or_text(text)
        if name in _LISTS and setting != "forget=unused":
            value = [*place.get(last, ()), *(value if isinstance(value, list) else [text])]
        elif name in RowOptions.model_fields or (name in _NAMES and value is not False):
            value = text
        place[last] = value
    options = {name: found.pop(name) for name in RowOptions.model_fields if name in found}
    return options, found


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _check_output(out: Path, inputs: Sequence[Path | str | None]) -> None:
    """Before any work, and with no change to what is there."""
    out = out.expanduser()
    if not out.exists():
        out.touch()
        out.resolve().unlink()
    elif any(each and out.samefile(os.path.expanduser(each)) for each in inputs):
        raise InvalidInput("invalid-request", f"--out {out} is also an input. Name another file.")
    elif not out.is_fifo():  # whose reader would take the closing for the end
        out.open("ab").close()


def _summary(info: dict[str, Any]) -> Iterator[str]:
    params = ", ".join(
        f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in info["params"].items()
        if name in ("kernel", "C", "nu", "gamma", "degree", "coef0", "epsilon", "cells")
    )
    target = f" of {info['target']!r}" if info["target"] else ""
    yield (
        f"{info['task'].capitalize()}{target}: {info['n_rows']:,} rows, {info['n_features']:,} "
        f"features, {info['n_support']:,} support vectors ({params})."
    )
    if info["choices"]:
        yield "Choices, each of which --set can change:"
    for choice in info["choices"]:
        line = "{subject}: {choice}. {reason} {override}".format(**choice)
        yield textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ")
    if held := info["validation"]:
        figures = [f"Held-out {held['metric']}: {held['mean']:.4g}"]
        if held["interval"]:
            figures.append("95% interval {:.4g} to {:.4g}".format(*held["interval"]))
        if held["baseline"] is not None:
            figures.append(f"baseline {held['baseline']:.4g}")
        yield ", ".join(figures) + "."
    else:
        yield "No held-out score. For labelled rows, --set validation.folds=5 gives one."
    proof = info["certificate"]
    scope = " in each cell" if proof["scope"] == "cells" else ""
    gap = "" if proof["relative_gap"] is None else f", duality gap {proof['relative_gap']:.1e}"
    yield f"Certificate: {proof['status']}{scope}{gap}, KKT violation {proof['kkt_violation']:.1e}."

"""Words on a plot."""

from widemargin.insight.plots.subject import Subject
from widemargin.model.inspection import cell_of

_LONGEST = 40


def plain(value: object, longest: int = _LONGEST) -> str:
    """A user's name or label on one short line. XML cannot hold most control characters."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[: longest + 1])
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def settings(subject: Subject) -> str:
    """The line under the title."""
    facts, params = subject.artifact.facts, subject.artifact.facts.params.model_dump()
    parts = [f"{params['kernel']} kernel"]
    parts += ["hard margin"] if params.get("margin") == "hard" else []
    numbers = ("C", "nu", "epsilon", "gamma", "degree")
    parts += [f"{name} = {params[name]:.4g}" for name in numbers if name in params]
    if subject.boundary is not None:
        negative, positive = map(plain, subject.labels)
        parts.append(f"boundary {subject.boundary}: {positive} against {negative}")
    elif len(facts.classes or ()) > 2:
        parts.append(f"{len(subject.classes)} classes")
    if facts.cells:
        cell = cell_of(subject.artifact, subject.boundary or 0)
        parts.append(f"{facts.cells:,} cells" if subject.boundary is None else f"in cell {cell}")
    count = subject.model.vectors.shape[0]
    return ", ".join([*parts, f"{count:,} support vector{'' if count == 1 else 's'}"])


def number(value: object) -> str:
    """Four digits, with no exponent for everyday sizes."""
    return f"{float(f'{value:.4g}'):.12g}"


def class_names(subject: Subject) -> list[str]:
    return [label_name(subject, each) for each in subject.labels]


def label_name(subject: Subject, label: object) -> str:
    """A bare 0 or 1 in a legend says little, so numbers come with their column."""
    return ("" if isinstance(label, str) else f"{target_name(subject)} = ") + plain(label)


def target_name(subject: Subject) -> str:
    return plain(subject.artifact.facts.target or "target")

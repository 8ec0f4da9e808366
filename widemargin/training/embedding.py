"""Embeds each of a job's texts once, for all of its folds and fits."""

from safetensors.numpy import save

from widemargin.tasks import Task, numbered
from widemargin.training.job import EMBEDDED, Job

_TEXTS_IN_A_TASK = 500


class Embed(Task[None]):
    stage, is_one_of_many = "fitting", True

    start: int

    @classmethod
    def all_of(cls, n_texts: int) -> list["Embed"]:
        return [cls(start=start) for start in range(0, n_texts, _TEXTS_IN_A_TASK)]

    def run(self, job: Job) -> None:
        assert job.plan.encoder is not None
        job.report(None)
        vectors = job.plan.encoder.embed(job.texts[self.start : self.start + _TEXTS_IN_A_TASK])
        job.parts.write(numbered(EMBEDDED, self.start), save({EMBEDDED: vectors}))

"""A client for widemargin: `Client(url).train(frame, target="y").predict(frame)`."""

from widemargin_client.client import Client
from widemargin_client.common.answers import Explanation
from widemargin_client.datasets import Dataset
from widemargin_client.errors import JobFailed, NotBetter, Problem, ServiceWarning, Unreachable
from widemargin_client.jobs import Job
from widemargin_client.models import Model

__all__ = [
    "Client",
    "Dataset",
    "Explanation",
    "Job",
    "JobFailed",
    "Model",
    "NotBetter",
    "Problem",
    "ServiceWarning",
    "Unreachable",
]

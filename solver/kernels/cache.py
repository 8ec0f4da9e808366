"""Kernel values that outlive their fit, for the next one that differs only in C or nu."""

from dataclasses import replace

from solver.kernels.matrix import Kept
from solver.settings import Data, Settings


class KernelCache:
    """Several data, such as folds, may take turns. Each is known by its identity."""

    def __init__(self) -> None:
        self._entries: list[tuple[Data, Settings, Kept]] = []

    def open(self, data: Data, settings: Settings, spare: int) -> tuple[Kept, int]:
        """This fit's values, and what the others' leave of the `spare` bytes: at least half."""
        settings, own, left = replace(settings, C=1.0, nu=None), Kept(is_lasting=True), spare
        earlier, self._entries = self._entries, []
        for their_data, their_settings, kept in earlier:
            if their_data is data:
                own = kept if their_settings == settings else own
            elif left - kept.bytes >= spare // 2:
                self._entries.append((their_data, their_settings, kept))
                left -= kept.bytes
        self._entries.append((data, settings, own))
        return own, left

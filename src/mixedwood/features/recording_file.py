"""What is taken from one recording, as its job stores it."""

from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel

from mixedwood.errors import InputError
from mixedwood.io.files import atomic


class Account(BaseModel):
    """What became of a recording's labelled time."""

    file: str
    subject: str
    used: float  # seconds
    left_out: dict[str, float]  # seconds, by cause
    remarks: dict[str, str]  # what else the user should know, and any detail
    annotations: list[str]  # those that could give a state
    states: list[str]  # those with any labelled time
    has_few_trials: bool
    rejected: dict[str, int]  # the segments of too large an amplitude, by state


class Extract(NamedTuple):
    features: np.ndarray  # (segments, features)
    labels: np.ndarray
    blocks: np.ndarray
    onsets: np.ndarray  # seconds
    account: Account

    def save(self, path: Path) -> None:
        account = self.account.model_dump_json()
        with atomic(path) as stream:
            np.savez(
                stream,
                features=self.features,
                labels=self.labels,
                blocks=self.blocks,
                onsets=self.onsets,
                account=account,
            )

    @classmethod
    def load(cls, path: Path) -> "Extract":
        try:
            with np.load(path) as arrays:
                account = Account.model_validate_json(str(arrays["account"]))
                return cls(arrays["features"], arrays["labels"], arrays["blocks"], arrays["onsets"], account)
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged. Delete it and run again.") from error

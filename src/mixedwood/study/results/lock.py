"""One run at a time on a results folder. Snakemake's own lock holds only within one study folder."""

import errno
import os
from pathlib import Path

from mixedwood.errors import InputError
from mixedwood.study.jobs.logs import read_log
from mixedwood.study.jobs.snapshot import runs_folder

LOCK_FILE = ".lock"
TAKEN = (errno.EACCES, errno.EAGAIN)


def lock_results(results: Path) -> None:
    """The system drops the lock when this process ends, however it ends."""
    try:
        results.mkdir(parents=True, exist_ok=True)
        file = os.open(results / LOCK_FILE, os.O_WRONLY | os.O_CREAT, 0o666)
    except OSError:
        return  # a finished study may be read-only, and in any other the first job names the cause
    try:
        os.lockf(file, os.F_TLOCK, 0)
    except OSError as error:
        if error.errno in TAKEN:  # any other error is that of a disk without locks
            raise InputError(f"{results} cannot be locked: another run is writing to it.") from error
    os.utime(file)


def snakemake_holds_lock(results: Path) -> bool:
    """Snakemake holds its lock while it runs, and after it was killed until `snakemake --unlock`."""
    return any(str(runs_folder(results)) in read_log(file) for file in Path(".snakemake/locks").glob("*"))


def running_since(results: Path) -> float | None:
    """When the run that now writes to this folder began, if there is one."""
    try:
        file = (results / LOCK_FILE).open("rb")
    except OSError:
        return None
    with file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except OSError as error:
            if error.errno in TAKEN or snakemake_holds_lock(results):
                return os.fstat(file.fileno()).st_mtime
    return None

"""Fetch what the study lacks of MOABB's data sets."""

import sys
from pathlib import Path

from mixedwood.errors import plain_errors
from mixedwood.study.config import read_config
from mixedwood.study.inputs import moabb_copies

with plain_errors():
    for copy in moabb_copies(read_config([Path(sys.argv[1])])):
        copy.fetch()

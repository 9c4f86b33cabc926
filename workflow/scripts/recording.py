"""Turn one recording into segments."""

import json
import sys
from pathlib import Path

from mixedwood.errors import plain_errors
from mixedwood.features.jobs import run_recording_job

job, output = sys.argv[1:]
with plain_errors():
    run_recording_job(json.loads(Path(job).read_bytes()), Path(output))

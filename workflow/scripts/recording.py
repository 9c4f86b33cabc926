"""Turn some recordings into segments."""

import json
import sys
from pathlib import Path

from mixedwood.study.jobs.process import whole_process

with whole_process():
    from mixedwood.features.jobs import run_recording_jobs

    run_recording_jobs(json.loads(Path(sys.argv[1]).read_bytes())["jobs"])

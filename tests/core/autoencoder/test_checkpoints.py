import os
import subprocess
import sys

import numpy as np

from eigenlens.plugin.core.autoencoder.checkpoints import Checkpoint
from eigenlens.plugin.core.autoencoder.training import STAGE, train_autoencoder
from eigenlens.plugin.core.runtime.progress import silent

TRAIN_HALF_AND_WAIT = """
import dataclasses, pathlib, sys
import numpy as np
from eigenlens.plugin.core.autoencoder import training

def report(stage, done):
    if stage == training.STAGE and done >= 0.5:
        print("half", flush=True)
        sys.stdin.read()

training.CHECKPOINT_SECONDS = 0
training.PRESETS["fast"] = dataclasses.replace(training.PRESETS["fast"], steps=lambda batches: 12)
folder = pathlib.Path(sys.argv[1])
training.train_autoencoder(np.load(folder / "images.npy"), checkpoint_dir=folder, report=report)
"""


def test_a_killed_process_leaves_a_checkpoint_that_resumes(schedule, discs, tmp_path):
    schedule(12)
    np.save(tmp_path / "images.npy", discs(10))
    command = [sys.executable, "-c", TRAIN_HALF_AND_WAIT, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "half\n"
        process.kill()
    reports = []

    train_autoencoder(discs(10), checkpoint_dir=tmp_path, report=lambda *report: reports.append(report))

    assert [done for stage, done in reports if stage == STAGE][1] == 0.5
    assert [path.name for path in tmp_path.iterdir()] == ["images.npy"]


def test_only_abandoned_checkpoints_are_swept_away(discs, tmp_path):
    Checkpoint(tmp_path, discs(3), "old", silent).save({"step": np.array(1)})
    (tmp_path / "autoencoder-notes.npz").touch()
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    recent = Checkpoint(tmp_path, discs(3), "recent", silent)
    recent.save({"step": np.array(2)})

    assert Checkpoint(tmp_path, discs(3), "old", silent).load() is None
    assert recent.load() == {"step": 2}
    assert (tmp_path / "autoencoder-notes.npz").exists()

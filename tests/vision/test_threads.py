import subprocess
import sys

PROGRAM = """
from pathlib import Path
import cv2
cv2.setNumThreads(3)
import arenawatch
from arenawatch_trainer.simulation.rendering import render, write_video
from arenawatch_trainer.simulation.scene import Scene

paths = Scene("swarm", 3, 4, 15, (320, 240), 16).paths()
write_video(Path("clip.mp4"), render(*paths, size=(320, 240)), 15)
assert len(arenawatch.track("clip.mp4")) > 100
print(cv2.getNumThreads())
"""


def test_tracking_leaves_a_programs_opencv_threads_alone(tmp_path):
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["3"], done.stderr

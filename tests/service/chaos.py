"""Kills parts of a running system at random, then compares what subscribers got with the journal."""

import json
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass

from tests.commands import ARENAWATCH
from tests.rtsp import RtspCamera, free_port
from tests.service.running import PROBED, Monitor, wait_until, write_config
from tests.service.samples import journalled

LONGEST_PAUSE_S = 2.0


@dataclass
class Outcome:
    actions: Counter
    journal: list
    received: dict

    @property
    def faults(self):
        found = [
            f"{name} differs from the journal" for name, got in self.received.items() if got != self.journal
        ]
        if [event["seq"] for event in self.journal] != list(range(1, len(self.journal) + 1)):
            found.append("the journal has a gap")
        open_now = {}
        for event in self.journal:
            key = event["camera"], event["kind"], event["details"].get("fault") == "monitor_down"
            if event["reason"] == "probe":
                continue
            if open_now.pop(key, None) != (None if event["state"] == "firing" else event["incident"]):
                found.append(f"event {event['seq']} does not follow from its incident's last")
            if event["state"] != "resolved":
                open_now[key] = event["incident"]
        return found


class Alerts:
    def __init__(self, stack, path, endpoint):
        self._path = path
        with path.open("wb") as output:
            command = [*ARENAWATCH, "alerts", endpoint, "--since", "0"]
            self.process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        stack.callback(self.process.wait)
        stack.callback(self.process.kill)

    def events(self):
        return [json.loads(line) for line in self._path.read_text().split("\n")[:-1]]

    def until_seq(self, seq):
        wait_until(lambda: any(event["seq"] >= seq for event in self.events()[-1:]))


def run_chaos(folder, model, video, *, kills, seed):
    chance, actions = random.Random(seed), Counter()
    with ExitStack() as stack:
        camera = stack.enter_context(RtspCamera(video, folder))
        cameras = {
            "stream": {"source": camera.url, "model": model},
            "file": {"source": video, "model": model, "loop": True, "speed": 6},
        }
        endpoint = f"tcp://127.0.0.1:{free_port()}"
        arguments = ["--config", write_config(folder, cameras), "--zmq", endpoint]
        running = stack.enter_context(Monitor(folder, *arguments, program=PROBED))
        subscribers = {name: Alerts(stack, folder / name, endpoint) for name in ("steady", "sleeper")}
        mishaps = {
            "RTSP restarts": camera.restart,
            "RTSP stalls": camera.stall,
            "subscriber sleeps": lambda: subscribers["sleeper"].process.send_signal(signal.SIGSTOP),
            "subscriber wakes": lambda: subscribers["sleeper"].process.send_signal(signal.SIGCONT),
        }
        for kill in range(kills):
            mishap = list(mishaps)[kill % 4] if kill < 4 else chance.choice(list(mishaps))
            mishaps[mishap]()
            actions[mishap] += 1
            if chance.random() < 0.8:  # or else the kill may land during start-up
                running.until_more_frames(1)
            time.sleep(chance.uniform(0, LONGEST_PAUSE_S))
            if chance.random() < 0.5 and (workers := running.workers):
                chance.choice(workers).kill()
                actions["workers killed"] += 1
            else:
                running.process.kill()
                running.process.wait()
                running = stack.enter_context(Monitor(folder, *arguments, program=PROBED))
                actions["service killed"] += 1
            if kill == kills // 2:
                subscribers["late"] = Alerts(stack, folder / "late", endpoint)

        mishaps["subscriber wakes"]()
        camera.restart()
        for name in cameras:
            running.until_more_frames(camera=name)
        last_seq = running.json("/api/status")["seq"]
        for subscriber in subscribers.values():
            subscriber.until_seq(last_seq)
        running.stop()
        received = {
            name: [e for e in each.events() if e["seq"] <= last_seq] for name, each in subscribers.items()
        }
        return Outcome(actions, journalled(running.state)[:last_seq], received)

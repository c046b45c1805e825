"""Runs activities at the same time until a deadline, and counts what they have done."""
import collections
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from lab import until


def wait_for(condition, what):
    """Asks seldom, because a question about 50,000 jobs is expensive."""
    return until(condition, what, pause=1)


class Run:
    def __init__(self):
        self.counts = collections.Counter()
        self.failures = []
        self._is_over = threading.Event()
        self._lock = threading.Lock()

    def say(self, text):
        print(f"{time.strftime('%T')} {text}", flush=True)

    def count(self, what, amount=1):
        with self._lock:
            self.counts[what] += amount

    def pause(self, seconds):
        """Returns true once the time is over."""
        return self._is_over.wait(seconds)

    def attempt(self, activity):
        """A failure does not end the other activities, so that one long run can show several."""
        try:
            activity()
        except Exception:
            self.failures.append(traceback.format_exc()[-6000:])
            self.say(f"FAILED: {self.failures[-1]}")

    def at_once(self, minutes, activities):
        with ThreadPoolExecutor(len(activities)) as pool:
            for activity in activities:
                pool.submit(self.attempt, lambda activity=activity: activity(self))
            try:
                self.pause(minutes * 60)
            finally:
                self._is_over.set()

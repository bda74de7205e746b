"""Runs every timing, or those named: python benchmark/speed [TOPIC...]."""

import subprocess
import sys
from pathlib import Path

scripts = {
    path.stem: path
    for path in sorted(Path(__file__).parent.glob("*.py"))
    if "def measure(" in path.read_text()
}
del scripts["__main__"]
if unknown := set(sys.argv[1:]) - set(scripts):
    sys.exit(f"No such topic: {', '.join(unknown)}. Choose from: {', '.join(scripts)}.")
failed = []
for topic in sys.argv[1:] or scripts:
    print(f"\n{topic}", flush=True)
    # A process each, so that no timing inherits another's imports, threads or caches.
    if subprocess.run([sys.executable, scripts[topic]]).returncode:
        failed.append(topic)
sys.exit(f"Failed: {', '.join(failed)}" if failed else None)

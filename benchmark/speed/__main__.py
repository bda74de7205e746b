"""Runs every timing, or those named: python -m benchmark.speed [TOPIC...]."""

import subprocess
import sys

TOPICS = {
    "commands": "benchmark.speed.commands.commands",
    "figures": "benchmark.speed.commands.figures",
    "growth": "benchmark.speed.commands.growth",
    "paper": "benchmark.speed.commands.paper_table",
    "tables": "benchmark.speed.commands.tables",
    "verdicts": "benchmark.speed.commands.verdicts",
    "cluster": "benchmark.speed.models.cluster",
    "distortion": "benchmark.speed.models.distortion",
    "encoders": "benchmark.speed.models.encoders",
    "estimators": "benchmark.speed.models.estimators",
    "extraction": "benchmark.speed.models.extraction",
    "finetune": "benchmark.speed.models.finetune",
    "layers": "benchmark.speed.models.layers",
    "ridge": "benchmark.speed.models.ridge",
    "mlp": "benchmark.speed.models.mlp",
    "running": "benchmark.speed.models.running",
    "sequence": "benchmark.speed.models.sequence",
    "suite": "benchmark.speed.models.suite",
    "endpoints": "benchmark.speed.serving.endpoints",
    "pages": "benchmark.speed.serving.pages",
    "rush": "benchmark.speed.serving.rush",
    "gpu": "benchmark.speed.gpu",
}


def main(asked: list[str]) -> None:
    if unknown := [topic for topic in asked if topic not in TOPICS]:
        sys.exit(f"No such topic: {', '.join(unknown)}. Choose from: {', '.join(TOPICS)}.")
    failed = []
    for topic in asked:
        print(f"\n{topic}", flush=True)
        # A process each, so that no timing inherits another's imports, threads or caches.
        if subprocess.run([sys.executable, "-m", TOPICS[topic]]).returncode:
            failed.append(topic)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(TOPICS))

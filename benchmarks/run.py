"""Measure everything in docs/performance.md. Run nothing else meanwhile.

    python3 scripts/run.py --group benchmarks python benchmarks/run.py DATA [PART ...]

DATA holds the folders reviews/, aspects/ and comparatives/, which docs/performance.md describes.
"""

import argparse
from pathlib import Path

import accuracy
import aspects
import commands
import comparatives
import kernels
import methods
import peers
import relations
import report
import scale
import steps

OF_REVIEWS = {
    "kernel": kernels.against_jax,
    "c": kernels.against_c,
    "lda": peers.lda,
    "cornac": peers.hft,
    "enumeration": peers.enumeration,
    "tenfold": scale.tenfold,
    "streamed": scale.streamed,
    "minibatches": scale.minibatches,
    "predictions": commands.predictions,
    "edits": steps.edits,
    "rmse": accuracy.rmse,
    "recovery": accuracy.recovery,
    "fit": commands.against_the_peer,
    "features": commands.features,
    "demo": commands.demo,
    "parity": methods.parity,
    "svi": methods.hotels,
    "rating-intervals": methods.rating_intervals,
    "score-intervals": methods.score_intervals,
    "agreement": methods.agreement,
    "checking": methods.checking,
    "report": report.pages,
}
PARTS = OF_REVIEWS | {
    "topics": aspects.topics,
    "scores": aspects.scores,
    "halves": aspects.halves,
    "tags": aspects.tags,
    "signs": aspects.signs,
    "spar": aspects.speed,
    "korean": comparatives.korean,
    "paper": comparatives.paper,
    "english": comparatives.english,
    "relations": relations.relations,
    "find": comparatives.speed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        print(f"\n## {name}\n")
        for number, row in enumerate(PARTS[name](arguments.data / "reviews" if name in OF_REVIEWS else arguments.data)):
            if not number:
                print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
            print(f"| {' | '.join(map(str, row.values()))} |", flush=True)

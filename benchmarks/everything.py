"""Every timing, as Markdown tables. Name groups to run only those.

    python benchmarks/everything.py [peers] [steps] [jobs]

The peers are no dependencies. In a scratch environment that has glandwise and scikit-image:

    pip install --no-deps mahotas torchstain==1.4.1 histomicstk
    pip install cython setuptools wheel && pip install --no-build-isolation --no-deps pymrmr
"""

import subprocess
import sys
from pathlib import Path

GROUPS = {
    "peers": ["normalizers", "segmenter", "features", "statistics_speed"],
    "steps": ["every_step"],
    "jobs": ["whole_jobs"],
}
RACES = "| Work | Peer | Peer, s | glandwise, s | Ratio | Goal | Peak, MB |\n" + "|---" * 7 + "|"

if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        print(f"\n## {group}\n" + f"\n{RACES}" * (group == "peers"), flush=True)
        for script in GROUPS[group]:
            subprocess.run([sys.executable, Path(__file__).with_name(f"{script}.py")], check=True)
